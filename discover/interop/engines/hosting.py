"""Runs an engine under the one loop. It writes the prompts and applies the edits, and the rest is as for any search."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from discover.edits.blocks import BadEdit, confine, layout
from discover.edits.syntax import fence_labels
from discover.engine.background import aside
from discover.engine.blueprint import Blueprint
from discover.engine.budget import Stop
from discover.engine.meter import Meter
from discover.engine.work import Work
from discover.interop.engines.child import Child, running
from discover.interop.engines.desk import Desk, Made, outcomes_in
from discover.interop.engines.searches import Engine
from discover.llm.models import Pools
from discover.llm.server import serving
from discover.records import Files, Reply, Seed
from discover.store.folder import RunFolder
from discover.store.recorder import Recorder
from discover.task import MAX_PROGRAM_CHARS


class EngineWork(Work):
    def __init__(self, desk: Desk, *parts: Any) -> None:
        super().__init__(*parts)
        self._desk = desk

    async def _made_of(self, ticket: int, reply: Reply, files: Files) -> Files:
        if not (made := self._desk.made_of(ticket, reply)):
            return await super()._made_of(ticket, reply, files or self._desk.start.files)
        return {self._entry: _admitted(await made, self._desk.start.text, reply)}


def _admitted(made: Made, start: str, reply: Reply) -> str:
    """The fixed text is taken from the first program, since the engine may have built on one that was refused."""
    if not (made.program and made.program.strip()):
        raise BadEdit(reply.fault or made.reason or "The engine made no program of the reply.")
    if len(made.program) > MAX_PROGRAM_CHARS:
        raise BadEdit(f"The program is over the limit of {MAX_PROGRAM_CHARS:,} characters.")
    return confine(start, made.program, may_omit=True)


@dataclass(frozen=True)
class Hosted:
    desk: Desk
    child: Child
    meter: Meter

    def work(self, *parts: Any) -> Work:
        return EngineWork(self.desk, *parts)

    async def search(self, loop: Awaitable[str]) -> str:
        """Returns the reason for stopping."""
        try:
            return await self.during(loop)
        except Stop as stop:
            return str(stop)

    async def during[T](self, work: Awaitable[T]) -> T:
        """Drops the work if the engine ends or its other calls cannot be made, and raises why."""
        tasks: list[asyncio.Future[Any]] = [*map(asyncio.ensure_future, (work, self.meter.guard(self.child.watch())))]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            result: T = next(task for task in tasks if task.done()).result()
            return result
        finally:
            for each in tasks:
                each.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


@contextlib.asynccontextmanager
async def hosting(
    blueprint: Blueprint, in_flight: int, pools: Pools, run: Path, recorder: Recorder, meter: Meter
) -> AsyncIterator[Hosted]:
    """Yields once the engine has loaded, which is set-up and not search."""
    engine = blueprint.search
    assert isinstance(engine, Engine)
    start = recorder.tally.best or (recorder.program(0) if recorder.tally.seeds else None)
    engine.check_seeds([Seed(start.files)] if start else [], blueprint.task.entry)  # a later phase may have none
    assert start
    desk = Desk(recorder, start, await aside(outcomes_in, RunFolder(run)))
    brief = _brief(engine, blueprint, start.text, in_flight, recorder.tally.iterations)
    guide = (pools.guides or pools.writers)[0].name
    async with (
        serving(lambda chat: meter.answer(chat.model_copy(update={"model": guide})), routes=desk.routes) as address,
        running(engine.interpreter, engine.adapter, brief, run, address) as child,
    ):
        hosted = Hosted(desk, child, meter)
        await hosted.during(desk.ready)
        yield hosted


def _brief(engine: Engine, blueprint: Blueprint, program: str, in_flight: int, done: int) -> dict[str, Any]:
    task = blueprint.task
    return {
        "search": asdict(engine),
        "statement": task.statement.strip(),
        "program": program,
        "marked": layout(program).marked,
        "suffix": Path(task.entry).suffix,
        "languages": fence_labels(task.entry),
        "max_chars": MAX_PROGRAM_CHARS,
        "objectives": task.evaluator.scoring.objectives,
        "models": blueprint.models,
        "diffs": "diff" in blueprint.weights,
        "in_flight": in_flight,
        "seed": blueprint.rng("engine", str(done)).getrandbits(31),  # so that a resume does not repeat the first draws
    }
