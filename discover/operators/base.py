"""What an operator is, and what it can ask the driver to do."""

import random
from abc import ABC, abstractmethod
from dataclasses import dataclass

from discover.edits.syntax import parse_python
from discover.records import Files, Job, Program

TRIES = 8  # at a random change that parses


@dataclass(frozen=True)
class Draft:
    """A finished child, to evaluate."""

    origin: str
    parents: tuple[int, ...]
    parent_score: float | None
    files: Files
    timeout: float | None = None
    again: bool = False  # it is to be measured even if it has been before
    luck: float = 0  # a gain over its parent of up to this much may be noise

    @staticmethod
    def of(origin: str, parents: tuple[Program, ...], files: Files, timeout: float | None = None) -> Draft:
        best = max((parent.score for parent in parents if parent.score is not None), default=None)
        return Draft(origin, tuple(parent.id for parent in parents), best, files, timeout)


@dataclass(frozen=True)
class Request:
    """A job for the model. `form` is "diff", "rewrite" or "merge"."""

    form: str
    job: Job
    origin: str = ""  # for the child, if not the form


class Operator(ABC):
    """Like a policy, it may depend only on its generator and on what it is told."""

    def __init__(self, entry: str, rng: random.Random) -> None:
        self.entry, self.rng = entry, rng

    @abstractmethod
    def propose(self, ticket: int, job: Job) -> Draft | Request | None:
        """None if it has nothing to offer for this job."""

    def tell(self, child: Program) -> None:  # noqa: B027
        """The outcome of one of its proposals, whose ticket is the child's id. They come in any order."""


class BlindEdit(Operator):
    """A random change to the text, with no model and no memory."""

    origin: str

    @abstractmethod
    def parents(self, job: Job) -> tuple[Program, ...]: ...

    @abstractmethod
    def change(self, *programs: str) -> str | None: ...

    def propose(self, ticket: int, job: Job) -> Draft | None:
        parents = self.parents(job)
        texts = [parent.files[self.entry] for parent in parents]
        for _ in range(TRIES if parents else 0):
            child = self.change(*texts)
            if child and child not in texts and (not self.entry.endswith(".py") or parse_python(child)):
                return blind_draft(self.origin, parents, {self.entry: child})
        return None


def blind_draft(origin: str, parents: tuple[Program, ...], changed: Files) -> Draft:
    """A blind change far slower than its parents is usually an endless loop, so it gets a short time limit."""
    timeout = 2 + 10 * max(parent.evaluation.seconds for parent in parents)
    return Draft.of(origin, parents, parents[0].files | changed, timeout)
