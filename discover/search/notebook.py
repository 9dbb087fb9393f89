"""A short memory of the edits that did not pay, so that the model does not make them again."""

from dataclasses import dataclass

from discover.prompts.changes import diff_files
from discover.records import Program
from discover.text import excerpt

CHANGE_CHARS = 240


@dataclass(frozen=True)
class Tried:
    intent: str
    change: str  # the lines that it added and removed
    gain: float | None
    cause: str  # if it failed


class Notebook:
    def __init__(self, size: int) -> None:
        self._size, self._pages = size, dict[int, Tried]()

    def add(self, parent: Program, child: Program) -> None:
        lines = diff_files(parent.files, child.files or parent.files).split("\n")
        change = "\n".join(f"{line[0]} {line[1:].strip()}" for line in lines if line[1:].strip() and line[0] in "+-")
        cause = excerpt(child.evaluation.cause, CHANGE_CHARS)
        self._pages[child.id] = Tried(child.intent, excerpt(change, CHANGE_CHARS), child.gain, cause)
        while len(self._pages) > self._size:
            del self._pages[next(iter(self._pages))]

    def strike(self, id: int) -> None:
        """It has paid after all, and is part of the program."""
        self._pages.pop(id, None)

    @property
    def tried(self) -> list[Tried]:
        return list(self._pages.values())
