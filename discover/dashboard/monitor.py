"""A live run's dashboard. It has a process of its own, so that it takes no time from the driver's loop."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from discover.dashboard.address import open_door

# `python -m` imports from the working folder, which might be a run from someone else. So children start here.
HOME = Path(__file__).resolve().parents[2]
PARTING_SECONDS = 10


@contextlib.contextmanager
def monitoring(runs: Sequence[Path], host: str, port: int) -> Iterator[None]:
    """The process ends when its standard input closes, as that does if the driver dies."""
    door = open_door(host, port)
    with door.listener:
        process = subprocess.Popen(
            [sys.executable, "-m", "discover.dashboard", str(door.listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[door.listener.fileno()],
            cwd=HOME,
            start_new_session=True,
        )
    assert process.stdin
    try:
        process.stdin.write(json.dumps([door.token, [str(run.absolute()) for run in runs]]).encode() + b"\n")
        process.stdin.flush()
        yield
    finally:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=PARTING_SECONDS)
        process.kill()
        process.wait()
