"""Which W&B run a folder logs to, and how far it has got, so that a resume goes on from there."""

import contextlib
import json
from pathlib import Path

from discover.store.folder import replacing
from discover.text import digest


class Bookmark:
    """It holds only for one folder and one destination. A copy of the run must not write into the original's curve."""

    def __init__(self, folder: Path, destination: object) -> None:
        self._file, self._key = folder / "wandb" / "bookmark.json", digest([folder.resolve(), destination])
        self.id: str | None = None
        self.gains = 0  # those that are logged
        with contextlib.suppress(OSError, ValueError):
            match json.loads(self._file.read_bytes()):
                case {"key": self._key, "id": str(id), "gains": int(gains)}:
                    self.id, self.gains = id, gains

    def keep(self, id: str, gains: int) -> None:
        with contextlib.suppress(OSError), replacing(self._file) as draft:  # a full disk is the journal's to report
            draft.write_text(json.dumps({"key": self._key, "id": id, "gains": gains}), encoding="utf-8")
