"""The order in which tickets pass a point of the loop."""

import asyncio


class Queue:
    """If it is strict, a ticket waits until all that joined before it have left. Otherwise none waits."""

    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self._turns: dict[int, asyncio.Event] = {}

    def join(self, ticket: int) -> None:
        self._turns[ticket] = asyncio.Event()
        self._call(ticket if not self._strict else next(iter(self._turns)))

    def is_turn_of(self, ticket: int) -> bool:
        return self._turns[ticket].is_set()

    async def turn_of(self, ticket: int) -> None:
        await self._turns[ticket].wait()

    def leave(self, ticket: int) -> None:
        if self._turns.pop(ticket, None) and self._turns:
            self._call(next(iter(self._turns)))

    def _call(self, ticket: int) -> None:
        self._turns[ticket].set()
