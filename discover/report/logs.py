"""Where messages go: to the console, and to the log of the job that they are about."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from tqdm import tqdm

log = logging.getLogger("discover")

_job: ContextVar[tuple[Path | None, str]] = ContextVar("job", default=(None, ""))  # its log, and its label
_LINE = logging.Formatter("%(asctime)s %(levelname)s %(message)s")


class _Console(logging.Handler):
    """Writes above the bar."""

    def emit(self, record: logging.LogRecord) -> None:
        if not getattr(record, "said", False):
            _show(self.format(record))


class _JobLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if path := _job.get()[0]:
            # The journal meets a full disk too, and reports it.
            with contextlib.suppress(OSError), path.open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(_LINE.format(record) + "\n")


def say(message: str) -> None:
    """Shown at any log level, and logged."""
    log.info("%s", message, extra={"said": True})
    _show(message)


def labelled(message: str) -> str:
    return f"[{label}] {message}" if (label := _job.get()[1]) else message


def _show(message: str) -> None:
    with contextlib.suppress(OSError):  # a terminal that has hung up must not cost the run its results
        tqdm.write(labelled(message), file=sys.stderr)


def enter_job(path: Path, label: str) -> None:
    """For the rest of this asyncio task, and for those that it starts."""
    _job.set((path, label))


@contextlib.contextmanager
def console(level: str) -> Iterator[None]:
    handlers = _Console(level), _JobLog()
    log.setLevel(min(handlers[0].level, logging.INFO))
    log.propagate = False
    with contextlib.ExitStack() as stack:
        for handler in handlers:
            log.addHandler(handler)
            stack.callback(log.removeHandler, handler)
        yield
