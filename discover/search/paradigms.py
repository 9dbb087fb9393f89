"""AdaEvolve's paradigm breakthroughs: when the best stops rising, the guide model proposes new approaches."""

import math
from collections import deque
from dataclasses import dataclass

from discover.edits.replies import json_in
from discover.records import Program, Question
from discover.search.base import Note, Scope
from discover.text import excerpt

TRIED = 10  # ideas that the guide is reminded of
_FIELDS = ("idea", "description", "approach", "target", "cautions")


@dataclass
class Idea:
    fields: dict[str, str]
    uses_left: int
    gain: float | None = None  # its best child's, over the best of the time; None if none was valid


class Paradigms:
    def __init__(self, scope: Scope, window: int, threshold: float, count: int, uses: int) -> None:
        self._scope, self._threshold, self._count, self._uses = scope, threshold, count, uses
        self._gains: deque[bool] = deque(maxlen=window)  # since the last batch was used up
        self._ideas: deque[Idea] = deque()  # with uses left
        self._tried: deque[Idea] = deque(maxlen=TRIED)
        self._open: dict[int, Idea] = {}
        self._asking = False

    def question(self, best: Program) -> Question | None:
        gains = self._gains
        if self._asking or self._ideas or len(gains) != gains.maxlen or sum(gains) / len(gains) >= self._threshold:
            return None
        self._asking = True
        return self._scope.prompts.question("paradigms", best=best, tried=self._tried, count=self._count)

    def answered(self, text: str) -> Note:
        self._asking = False
        self._gains.clear()
        found = json_in(text)
        entries = found.get("ideas", [found]) if isinstance(found, dict) else found
        usable = [e for e in entries if isinstance(e, dict) and e.get("idea")] if isinstance(entries, list) else []
        for entry in usable[: self._count]:
            self._ideas.append(Idea({n: excerpt(str(entry[n]), 1000) for n in _FIELDS if entry.get(n)}, self._uses))
        if not self._ideas:
            return Note("unusable", "The guide's reply held no ideas, so the search goes on without.")
        return Note("paradigms", "New ideas: " + "; ".join(idea.fields["idea"] for idea in self._ideas))

    def take(self, ticket: int) -> dict[str, str] | None:
        """The ideas rotate."""
        if not self._ideas:
            return None
        idea = self._open[ticket] = self._ideas.popleft()
        if idea.uses_left == self._uses and idea not in self._tried:
            self._tried.append(idea)
        idea.uses_left -= 1
        if idea.uses_left:
            self._ideas.append(idea)
        return idea.fields

    def withdraw(self, ticket: int) -> None:
        """No child comes of it, so the idea gets that use back."""
        if idea := self._open.pop(ticket, None):
            if not idea.uses_left:
                self._ideas.appendleft(idea)
            idea.uses_left += 1

    def tell(self, child: Program, improved: bool) -> None:
        if (idea := self._open.pop(child.id, None)) and child.gain is not None:
            idea.gain = max(child.gain, -math.inf if idea.gain is None else idea.gain)
        self._gains.append(improved)
        if self._ideas or self._open:  # so that batches cannot chain, with the parent stuck on the best
            self._gains.clear()
