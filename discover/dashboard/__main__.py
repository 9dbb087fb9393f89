"""The process that `monitoring` starts."""

import asyncio
import json
import os
import socket
import sys
import time
from pathlib import Path

from discover.dashboard.address import Door
from discover.dashboard.server import serving
from discover.dashboard.viewed import Viewed
from discover.store.folder import RunFolder

LINGER_SECONDS, DRAWING_SECONDS = 7, 1.5  # for an open page to learn how the run ended, and to show that


async def _linger(runs: list[Viewed]) -> None:
    ended = time.monotonic()
    while ended - LINGER_SECONDS < (seen := max(run.last_seen for run in runs)):
        if seen > ended or time.monotonic() > ended + LINGER_SECONDS:
            return await asyncio.sleep(DRAWING_SECONDS)
        await asyncio.sleep(0.1)
    return None


async def main() -> None:
    token, paths = json.loads(sys.stdin.readline())
    runs = [Viewed(RunFolder(Path(path)), trusted=True) for path in paths]
    async with serving(runs, Door(socket.socket(fileno=int(sys.argv[1])), token)):
        await asyncio.to_thread(sys.stdin.read)
        await _linger(runs)


if __name__ == "__main__":
    os.nice(5)  # the cores are for evaluations
    asyncio.run(main())
