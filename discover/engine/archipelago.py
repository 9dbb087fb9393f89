"""One run's actors. They follow the journal, so new ones that hear it again are as the old ones were."""

import asyncio
import contextlib
import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

import ray

from discover.engine.actors import Actors
from discover.engine.blueprint import Blueprint
from discover.engine.budget import Budget
from discover.engine.island import Island
from discover.engine.migration import MigrationActor
from discover.engine.orders import Found, Offer, Order, Receive
from discover.errors import UserError
from discover.search.base import Note
from discover.store.events import Cue, Migrated, Noted, Recorded
from discover.store.recorder import Recorder

REPLAY_BATCH = 500
SETTLE_SECONDS = 0.5  # a signal that has stopped Ray may be on its way to this process
GATHER_SECONDS = 0.05
MAX_DEATHS = 5  # in a row, with no ticket closed in between

log = logging.getLogger(__name__)


class Archipelago:
    """Ray runs one caller's calls to an actor in the order that they were made, so no island waits for another."""

    def __init__(self, blueprint: Blueprint, actors: Actors) -> None:
        for name in blueprint.own_modules:
            ray.cloudpickle.register_pickle_by_value(sys.modules[name])
        self._blueprint, self._pool = blueprint, actors
        self._cues: list[Cue] = []
        self._offers: dict[int, asyncio.Future[Offer]] = {}
        self._made: dict[int, Offer] = {}  # to the tickets that the actors take to be open
        self._collecting: set[asyncio.Task[None]] = set()
        self._news, self._finished, self._sent = asyncio.Event(), False, 0.0
        self._summon()

    def _summon(self) -> None:
        blueprint = self._blueprint
        self._islands = [self._pool.take(Island, blueprint, i) for i in range(blueprint.search.island_count())]
        self._migration = self._pool.take(MigrationActor, blueprint)
        self._announcements = 0

    async def ready(self) -> None:
        """Once every actor runs, or has died: `follow` deals with that."""
        await asyncio.gather(*(actor.__ray_ready__.remote() for actor in self._actors()), return_exceptions=True)

    def offer(self, ticket: int) -> asyncio.Future[Offer]:
        self._offers[ticket] = asyncio.get_running_loop().create_future()
        return self._offers[ticket]

    def send(self, cue: Cue) -> None:
        """A cue that has just entered the journal."""
        self._cues.append(cue)
        self._news.set()

    def finish(self) -> None:
        """No more cues will come."""
        self._finished = True
        self._news.set()

    async def follow(self, recorder: Recorder, budget: Budget, freeze_work: Callable[[], bytes]) -> None:
        """Returns once the actors have heard every cue. If one of them dies, all are replaced."""
        self._recorder, self._budget, self._freeze_work = recorder, budget, freeze_work
        deaths, progress = 0, None
        while death := await self._serve():
            deaths, progress = (deaths + 1 if progress == self._progress() else 1), self._progress()
            if deaths >= MAX_DEATHS:
                raise UserError(f"The search's actors keep dying. Check the nodes' memory. Ray says: {death}")
            await asyncio.sleep(SETTLE_SECONDS)
            log.warning("An actor of the search has died. Rebuilding it from the journal.")
            await asyncio.to_thread(self.close)  # it hangs if the head is gone, and replies must still be written
            self._summon()

    def _progress(self) -> int:
        return self._recorder.tally.next_ticket

    async def _serve(self) -> Exception | None:
        """Returns the death of an actor."""
        self._cues, history = [], self._recorder.history(Cue)
        try:
            async with asyncio.TaskGroup() as calls:
                if self._recorder.snapshot:
                    await self._thaw(*self._recorder.snapshot.actors)
                for batch in batched(history, REPLAY_BATCH, strict=False):
                    await self._dispatch(batch, calls)
                    await asyncio.gather(*self._collecting)
                while cues := await self._next_cues():
                    snapshot = self._recorder.begin_snapshot(self._freeze_work)
                    await self._dispatch(cues, calls)
                    if snapshot:
                        self._recorder.keep(replace(snapshot, actors=await self._freeze()))
        except ExceptionGroup as group:
            error = group.exceptions[0]
            if isinstance(error, ray.exceptions.RayActorError) and not error.actor_init_failed:
                return error
            raise (cause if isinstance(cause := getattr(error, "cause", None), UserError) else error) from None
        return None

    async def _freeze(self) -> tuple[list[bytes], int, list[Offer]]:
        await asyncio.gather(*self._collecting)
        states = await asyncio.gather(*(actor.freeze.remote() for actor in self._actors()))
        return states, self._announcements, list(self._made.values())

    async def _thaw(self, states: list[bytes], announcements: int, offers: list[Offer]) -> None:
        while len(self._actors()) < len(states):
            self._islands.append(self._pool.take(Island, self._blueprint, len(self._islands)))
        await asyncio.gather(*(actor.thaw.remote(state) for actor, state in zip(self._actors(), states, strict=True)))
        self._announcements = announcements
        for offer in offers:
            self._deliver(offer)

    async def _next_cues(self) -> list[Cue]:
        """A call costs much the same for one cue as for many, so in a rush they wait for up to half of the tickets."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout_at(self._sent + GATHER_SECONDS):
                await self._until(lambda: 2 * len(self._offers) >= len(self._recorder.tally.open))
        await self._until(lambda: True)
        batch, self._cues, self._sent = self._cues, [], asyncio.get_running_loop().time()
        return batch

    async def _until(self, enough: Callable[[], bool]) -> None:
        while not (self._finished or (self._cues and enough())):
            self._news.clear()
            await self._news.wait()

    async def _dispatch(self, cues: Sequence[Cue], calls: asyncio.TaskGroup) -> None:
        for cue in cues:
            self._made.pop(cue.program.id if isinstance(cue, Recorded) else cue.ticket, None)
        by_island: dict[int, list[Order]] = defaultdict(list)
        first_open = min(self._offers, default=self._recorder.tally.next_ticket)
        for output in await self._migration.apply.remote(cues, first_open):
            match output:
                case Offer():
                    self._deliver(output)
                    continue
                case Note(topic, text, loud):
                    if self._announce(Noted(self._budget.elapsed, topic, text)):
                        log.log(logging.WARNING if loud else logging.INFO, "%s", text)
                    continue
                case Found(island):
                    self._islands.append(self._pool.take(Island, self._blueprint, island))
                case Receive(island, programs, int(source)):
                    self._announce(Migrated(self._budget.elapsed, source, island, tuple(p.id for p in programs)))
            by_island[output.island].append(output)
        for index, orders in by_island.items():
            task = calls.create_task(self._collect(self._islands[index].apply.remote(orders, first_open)))
            self._collecting.add(task)
            task.add_done_callback(self._collecting.discard)

    async def _collect(self, offers: Any) -> None:
        for offer in await offers:
            self._deliver(offer)

    def _deliver(self, offer: Offer) -> None:
        if offer.ticket in self._recorder.tally.open:
            self._made[offer.ticket] = offer
        if (wanted := self._offers.pop(offer.ticket, None)) and not wanted.cancelled():
            wanted.set_result(offer)

    def _announce(self, event: Migrated | Noted) -> bool:
        """Unless it is one that the journal has already."""
        self._announcements += 1
        if is_new := self._announcements > self._recorder.tally.announcements:
            self._recorder.record(event)
        return is_new

    def _actors(self) -> list[Any]:
        return [*self._islands, *filter(None, [self._migration])]

    def release(self) -> None:
        """After a search that has ended well."""
        self._pool.give_back(Island, self._islands)
        self._pool.give_back(MigrationActor, [self._migration])
        self._islands, self._migration = [], None

    def close(self) -> None:
        if actors := self._actors():
            self._pool.dismiss(actors)
