"""ShinkaEvolve's scratchpad: now and then, the guide model turns the latest results into recommendations."""

import random
from collections import deque

from discover.edits.replies import json_in
from discover.records import Program, Question
from discover.search.base import Note, Scope
from discover.text import excerpt

RECOMMENDATIONS = 5


class Scratchpad:
    def __init__(self, scope: Scope, interval: int) -> None:
        self._prompts, self._interval = scope.prompts, interval if scope.models else 0
        self._unread: deque[Program] = deque(maxlen=self._interval)
        self._insights, self._asking = "", False
        self._recommendations: list[str] = []

    def tell(self, child: Program) -> None:
        if child.evaluation.status.evaluated:
            self._unread.append(child)

    def question(self, best: Program | None) -> Question | None:
        if self._asking or not best or not 0 < self._interval == len(self._unread):
            return None
        programs, self._asking = list(self._unread), True
        self._unread.clear()
        notes = {"insights": self._insights, "recommendations": self._recommendations}
        return self._prompts.question("scratchpad", best=best, programs=programs, count=RECOMMENDATIONS, **notes)

    def answered(self, text: str) -> Note:
        self._asking = False
        match json_in(text):
            case {"recommendations": [_, *_] as given} as found:
                self._insights = excerpt(str(found.get("insights", self._insights)), 4000)
                self._recommendations = [excerpt(str(item), 1000) for item in given[:RECOMMENDATIONS]]
                return Note("scratchpad", "New recommendations: " + " | ".join(self._recommendations))
        return Note("unusable", "The guide's reply held no recommendations, so the old ones stay.")

    def recommendation(self, rng: random.Random) -> str:
        return rng.choice(self._recommendations or [""])
