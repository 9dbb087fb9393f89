"""A run's state at one point of its journal. It only saves time: without it, a replay gives the same state.

Loading a pickle runs code, so each is sealed with a secret of the user's. One from anybody else is never loaded.
"""

import contextlib
import hmac
import pickle
import secrets
from dataclasses import dataclass
from typing import Any

from discover.caches import cache_folder, keep
from discover.store.folder import RunFolder, replacing
from discover.store.tally import Tally

_TAIL_BYTES = 4096  # of the journal, enough to hold several events with their times
_SECRET_BYTES = 32


@dataclass(frozen=True)
class Snapshot:
    size: int  # of the journal
    ticket: int  # the next
    tally: bytes
    work: bytes
    actors: Any = None

    def thawed_tally(self) -> Tally:
        tally: Tally = pickle.loads(self.tally)
        return tally


def write_snapshot(folder: RunFolder, key: str, snapshot: Snapshot) -> None:
    body = pickle.dumps(snapshot)
    with contextlib.suppress(OSError), replacing(folder.snapshot) as draft:  # a full disk is the journal's to report
        draft.write_bytes(b"%d %s\n" % (snapshot.size, _seal(folder, key, snapshot.size, body)) + body)


def read_snapshot(folder: RunFolder, key: str) -> Snapshot | None:
    """Only if it is whole, and this user made it from this journal under this key."""
    try:
        _secret()  # made before any sandbox is, or that could not hide it
        head, body = folder.snapshot.read_bytes().split(b"\n", 1)
        size, seal = head.split()
        return pickle.loads(body) if hmac.compare_digest(seal, _seal(folder, key, int(size), body)) else None
    except OSError, ValueError:
        return None


def _seal(folder: RunFolder, key: str, size: int, body: bytes) -> bytes:
    with folder.journal.open("rb") as journal:
        start = journal.seek(max(size - _TAIL_BYTES, 0))
        return hmac.digest(_secret(), key.encode() + journal.read(size - start) + body, "sha256").hex().encode()


def _secret() -> bytes:
    """The sandbox hides a folder of this name, wherever the cache is."""
    place = cache_folder(".secrets") / "snapshots"
    if not place.exists() or len(secret := place.read_bytes()) != _SECRET_BYTES:
        keep(place.parent, place, secret := secrets.token_bytes(_SECRET_BYTES))
    return secret
