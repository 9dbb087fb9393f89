"""One container, which is used once and is gone after its block."""

import contextlib
import io
import json
import os
import tarfile
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from discover.evaluate.containers.calls import ENGINE_SECONDS, OnWait, Outcome, call, kept
from discover.evaluate.containers.engine import Engine

MAX_READ_BYTES = 1_000_000


class EngineFault(Exception):
    """The engine failed, through no known fault of the candidate."""


@dataclass(frozen=True)
class Container:
    engine: Engine
    name: str
    on_wait: OnWait

    def put(self, files: Mapping[str, str], folders: Sequence[str]) -> None:
        """By absolute path, and open to whichever user the image has. Missing parents are made."""
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
            for path, text in (dict.fromkeys(folders, "") | dict(files)).items():
                member, data = tarfile.TarInfo(path.lstrip("/")), text.encode(errors="replace")
                member.type = tarfile.REGTYPE if path in files else tarfile.DIRTYPE
                member.size, member.mode = len(data), 0o777
                member.mtime = int(time.time())  # or make and cargo would keep what the image had built
                archive.addfile(member, io.BytesIO(data))
        self._ask("cp", "-", f"{self.name}:/", feed=buffer.getvalue())

    def run(self, seconds: float, merge: bool) -> Outcome:
        start = [self.engine.program, "start", "--attach", self.name]
        # Podman's monitor writes a file named oom in its working folder, which must not be the user's.
        outcome = call(start, self.on_wait, seconds, merge=merge, cwd=tempfile.gettempdir())
        if outcome.code:  # the engine's own failures have exit codes too
            state = json.loads(self._ask("inspect", "--format", "{{json .State}}", self.name))
            if state.get("Error") or state["Status"] not in ("exited", "stopped"):
                raise EngineFault(outcome.complaint)
        return outcome

    def read(self, path: str) -> bytes | None:
        """The start of a file, or None if it is no file."""
        outcome = call([self.engine.program, "cp", f"{self.name}:{path}", "-"], self.on_wait)
        if outcome.code is None and not outcome.flooded:
            raise EngineFault(outcome.complaint)
        if outcome.code or not outcome.out:
            return None
        with tarfile.open(fileobj=io.BytesIO(outcome.out), mode="r:") as archive:
            file = archive.extractfile(member) if (member := archive.next()) and member.isfile() else None
            return file.read(MAX_READ_BYTES) if file else None

    def copy_out(self, path: str, target: str) -> None:
        self._ask("cp", f"{self.name}:{path}", target)

    def _ask(self, *words: str, feed: bytes = b"") -> bytes:
        if (outcome := call([self.engine.program, *words], self.on_wait, feed=feed)).code != 0:
            raise EngineFault(outcome.complaint)
        return outcome.out


@contextlib.contextmanager
def created(engine: Engine, words: Sequence[str], env: Mapping[str, str], on_wait: OnWait) -> Iterator[Container]:
    """`words` follow `create`, and `env` is added to the engine's own variables."""
    name = f"discover-{uuid.uuid4().hex}"
    create = [engine.program, "create", f"--name={name}", "--pull=never", "--stop-timeout=0", "--log-driver=none"]
    remove = [engine.program, "rm", "--force", "--volumes", name]
    with kept([*create, *words], remove, on_wait, ENGINE_SECONDS, env={**os.environ, **env}) as outcome:
        if outcome.code != 0:
            raise EngineFault(outcome.complaint)
        yield Container(engine, name, on_wait)
