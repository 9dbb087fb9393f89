"""What the migration actor has the islands do, and what they offer in return."""

from dataclasses import dataclass
from typing import Any

from discover.operators.base import Draft
from discover.records import Message, Program, Question, Script
from discover.search.base import Search


@dataclass(frozen=True)
class Ask:
    island: int
    ticket: int
    brief: Any = None
    retry_of: int | None = None  # a failed ticket, whose parent is to be tried again


@dataclass(frozen=True)
class Tell:
    island: int
    ticket: int
    outcome: Program | str  # a child, or the answer to a question
    retry: bool = False  # an Ask will name this ticket


@dataclass(frozen=True)
class Receive:
    island: int
    programs: tuple[Program, ...]
    source: int | None = None  # None for seeds


@dataclass(frozen=True)
class Found:
    """The first order to an island that the run did not start with."""

    island: int
    search: Search


Order = Ask | Tell | Receive | Found


@dataclass(frozen=True)
class Call:
    """A prompt whose reply edits the files of `draft`."""

    draft: Draft
    messages: tuple[Message, ...]
    model: str | None = None
    temperature: float | None = None


@dataclass(frozen=True)
class Offer:
    ticket: int
    island: int | None  # None if it is the coordinator's own
    proposal: Draft | Call | Question | Script | None  # None if the operators can change nothing
