"""A program's picture, drawn from the answer that was scored by its benchmark's `draw`."""

import asyncio
import base64
import json
import sys
from pathlib import Path
from typing import Any

from discover.dashboard.monitor import HOME
from discover.dashboard.viewed import Viewed
from discover.errors import UserError
from discover.records import Program
from discover.task import data_folder

DRAW_SECONDS, MAX_PICTURE_BYTES = 60, 64 * 2**20
_NOT_KEPT = (
    "No answer was kept for this program, so there is no picture. A run keeps the answer of each new best, "
    "and the small answers of programs that a model wrote."
)


class Painter:
    """It draws in a process of its own, which can be stopped if a drawing never ends."""

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def picture(self, run: Viewed, program: Program) -> bytes:
        try:
            order = _order(run, program)
            async with self._turn:
                return await self._draw(order)
        except UserError:
            tally, drawn = run.index.tally, run.folder.best / "answer.png"
            is_final = tally.stop_reason and tally.best and tally.best.id == program.id
            if is_final and drawn.is_file() and drawn.stat().st_size < MAX_PICTURE_BYTES:
                return drawn.read_bytes()
            raise

    async def _draw(self, order: dict[str, Any]) -> bytes:
        process = self._process = self._process or await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "discover.dashboard.easel"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=2 * MAX_PICTURE_BYTES,
            cwd=HOME,
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps(order).encode() + b"\n")
        try:
            picture, reason = json.loads(await asyncio.wait_for(process.stdout.readline(), DRAW_SECONDS))
        except TimeoutError, ValueError:
            await self.close()
            raise UserError(f"The benchmark's draw() died, or took over {DRAW_SECONDS} seconds.") from None
        if reason:
            raise UserError(reason)
        return base64.b64decode(picture)

    async def close(self) -> None:
        process, self._process = self._process, None
        if process and process.returncode is None:
            process.kill()
            await process.wait()


def _order(run: Viewed, program: Program) -> dict[str, Any]:
    if not (isinstance(name := run.setting("bench", "folder"), str) and run.setting("bench", "function")):
        raise UserError("This task has no pictures. They come from the draw() of a benchmark's scorer.")
    if not program.evaluation.answer:
        raise UserError(_NOT_KEPT)
    started, shipped = run.index.tally.started, data_folder("benchmarks")
    if name in (path.parent.relative_to(shipped).as_posix() for path in shipped.rglob("scorer.py")):
        folder = shipped / name
    elif run.trusted:
        folder = Path(started.workdir, name)
    else:
        raise UserError(f"Drawing would run {name}/scorer.py. If you trust it, pass --trust to `discover view`.")
    params = {key: value for key, value in started.config["bench"].items() if key not in ("folder", "function")}
    return {"folder": str(folder), "params": params, "answer": program.evaluation.answer, "trusted": run.trusted}
