"""Stands in for the islands: the loop's tickets go to an engine's requests, in the order that those come."""

import asyncio
from collections.abc import Awaitable
from dataclasses import asdict, replace
from typing import Any

from aiohttp import web
from pydantic import BaseModel

from discover.engine.orders import Call, Offer
from discover.operators.base import Draft
from discover.records import Message, Program, Reply, Status
from discover.store.events import Cue, Recorded
from discover.store.folder import RunFolder
from discover.store.journal import read_journal
from discover.store.recorder import Recorder
from discover.text import digest


class Wish(BaseModel):
    """For a reply that is to become a program."""

    messages: tuple[Message, ...]
    parent: str
    origin: str
    island: int | None
    model: str | None
    temperature: float | None


class Made(BaseModel):
    """What the engine made of a reply: a program, or else the reason."""

    ticket: int
    program: str | None
    reason: str


class Desk:
    """An engine knows programs by their text, which may differ from the journal's outside the blocks."""

    def __init__(self, recorder: Recorder, start: Program, closed: dict[int, Program]) -> None:
        self._recorder, self.start, self._closed = recorder, start, closed
        self._wishes: asyncio.Queue[tuple[Offer, asyncio.Future[tuple[int, Reply]]]] = asyncio.Queue()
        self._replies: dict[int, asyncio.Future[tuple[int, Reply]]] = {}  # these three by ticket
        self._made: dict[int, asyncio.Future[Made]] = {}
        self._awaited: dict[int, asyncio.Future[Program]] = {}
        self._outcomes: dict[str, asyncio.Future[Program]] = {_key(start.text): _future()}
        self._outcomes[_key(start.text)].set_result(start.without_answer())
        self._lowest = 1.0 if start.score is None else start.score
        self.ready: asyncio.Future[None] = _future()  # done at the engine's first wish
        self._finished: asyncio.Future[None] = _future()

    @property
    def routes(self) -> list[web.RouteDef]:
        return [web.post("/reply", self._wish), web.post("/program", self._hand_in), web.post("/score", self._score)]

    async def offer(self, ticket: int) -> Offer:
        if self._recorder.tally.open[ticket].replied:  # before a resume, for a process that is gone
            return Offer(ticket, None, None)
        offer, self._replies[ticket] = await self._wishes.get()
        return replace(offer, ticket=ticket)

    def made_of(self, ticket: int, reply: Reply) -> Awaitable[Made] | None:
        """Gives the reply to the engine, unless it was an earlier process that asked for it."""
        if ticket not in self._replies:
            return None
        self._replies.pop(ticket).set_result((ticket, reply))
        return self._made.setdefault(ticket, _future())

    def send(self, cue: Cue) -> None:
        if not isinstance(cue, Recorded):
            return
        program = self._closed[cue.program.id] = _bare(cue.program)
        if awaited := self._awaited.pop(program.id, None):
            if program.twin and program.evaluation.status is Status.DUPLICATE:
                program = self._closed[program.twin.id]
            self._lowest = self._lowest if program.score is None else min(self._lowest, program.score)
            awaited.set_result(program)

    async def follow(self, *_: object) -> None:
        await self._finished

    def finish(self) -> None:
        if not self._finished.done():
            self._finished.set_result(None)

    async def _outcome(self, text: str) -> Program:
        return await asyncio.shield(self._outcomes[_key(text)])

    async def _wish(self, request: web.Request) -> web.Response:
        wish = Wish.model_validate_json(await request.read())
        parent = await self._outcome(wish.parent)
        draft = Draft.of(wish.origin, (parent,) * parent.evaluation.status.evaluated, self.start.files)
        call, answer = Call(draft, wish.messages, wish.model, wish.temperature), _future()
        self._wishes.put_nowait((Offer(0, wish.island, call), answer))
        if not self.ready.done():
            self.ready.set_result(None)
        ticket, reply = await asyncio.shield(answer)
        return web.json_response({"ticket": ticket, "text": reply.text, **asdict(reply.usage)})

    async def _hand_in(self, request: web.Request) -> web.Response:
        """It does not wait for the score, so that a ticket closes whatever the engine does next."""
        made = Made.model_validate_json(await request.read())
        if made.program is not None:
            known = self._outcomes.get(key := _key(made.program))
            if not known or (known.done() and not known.result().evaluation.status.evaluated):
                self._outcomes[key] = self._awaited[made.ticket] = _future()
        if not (waiting := self._made.pop(made.ticket)).cancelled():  # else the run has stopped
            waiting.set_result(made)
        return web.json_response({})

    async def _score(self, request: web.Request) -> web.Response:
        """An engine needs a number for a failure too. It gets zero, unless a real score so far is as low."""
        evaluation = (await self._outcome((await request.json())["program"])).evaluation
        failure = 0.0 if self._lowest > 0 else min(2 * self._lowest, self._lowest - 1)
        score = failure if evaluation.score is None else evaluation.score
        return web.json_response(asdict(evaluation) | {"score": score, "metrics": evaluation.numbers})


def outcomes_in(folder: RunFolder) -> dict[int, Program]:
    """By id, and without their text. A duplicate is given its twin's."""
    return {event.program.id: _bare(event.program) for event in read_journal(folder.journal, Recorded)}


def _bare(program: Program) -> Program:
    return replace(program.without_answer(), files={})


def _future() -> "asyncio.Future[Any]":
    return asyncio.get_running_loop().create_future()


def _key(text: str) -> str:
    """Engines pass programs through files, which changes their line endings."""
    return digest(text.strip().splitlines())
