"""Someone else's judge, which is reached through the user's hook."""

import contextlib
import fcntl
import time
from collections.abc import Iterator
from pathlib import Path

from discover.evaluate.harness import load_module


def submit(source: str, suffix: str, hook: list[str], turns: str, pause: float) -> tuple[int, int, str]:
    """`hook` is a path and its text. All runs that name the file `turns` wait for one another."""
    send = load_module("hook", *hook).submit
    with _turn(Path(turns), pause):
        reply = send(source, suffix)
    match reply:
        case (int(passed), int(total), str(message)) if 0 <= passed <= total > 0:
            return passed, total, message
    raise ValueError(f"submit() in {hook[0]} must return (passed, total, message), not {reply!r}.")


@contextlib.contextmanager
def _turn(path: Path, pause: float) -> Iterator[None]:
    """The file's date is that of the last submission. It is also set beforehand, in case this process is killed."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if (last := path.stat()).st_size:
            time.sleep(min(max(last.st_mtime + pause - time.time(), 0), pause))
        path.write_text("used")
        try:
            yield
        finally:
            path.touch()
