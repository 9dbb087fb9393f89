"""From a job, or a question, to the messages that a model is sent."""

import random
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from discover.edits.blocks import layout
from discover.edits.syntax import fence_labels
from discover.errors import UserError
from discover.prompts.changes import diff_files
from discover.prompts.library import Library, fence
from discover.records import Evaluation, Files, Job, Message, Question
from discover.task import FOLDER, Task
from discover.text import excerpt

MAX_CHANGE_CHARS = 8_000  # of a failed attempt's diff
_PROSE = (".txt", ".md", ".rst")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Wording:
    artifact_chars: int
    templates: dict[str, str] = field(default_factory=dict)  # the user's, by name
    variations: dict[str, list[str]] = field(default_factory=dict)
    show_evaluator: bool = False
    timings: bool = True  # which would make a deterministic run's prompts vary


@dataclass(frozen=True)
class _Shown:
    text: str
    evaluation: Evaluation
    files: Files


class PromptBuilder:
    """To write prompts in another way, subclass this and override `build`."""

    def __init__(self, task: Task, wording: Wording) -> None:
        self.task, self.wording, entry = task, wording, task.entry
        self.is_prose = entry.endswith(_PROSE)
        shared = {
            "entry": entry,
            "language": fence_labels(entry)[0],
            "folder": entry == FOLDER,
            "prose": self.is_prose,
            "timeout": task.evaluator.timeout,
            "timings": wording.timings,
            "objectives": task.evaluator.scoring.objectives,
            "evaluator": task.evaluator.source if wording.show_evaluator else "",
        }
        filters: dict[str, Any] = {
            "clip": self._clip,
            "listing": self._listing,
            "change_to": lambda a, b: diff_files(a.files, b.files),
        }
        self._library = Library(wording.templates, shared, filters)

    def _listing(self, files: Files) -> str:
        name = "FILE: {}\n" if self.task.entry == FOLDER else ""
        return "\n".join(name.format(path) + fence(text, fence_labels(path)[0]) for path, text in files.items())

    def passage(self, name: str, /, **values: Any) -> str:
        """From hints/NAME.j2."""
        return self._library.render(f"hints/{name}", values).strip()

    def _clip(self, text: str, limit: int | None = None) -> str:
        return excerpt(text, limit or self.wording.artifact_chars)

    def check(self) -> None:
        used = {"request", *self._library.variables(), *_PLACEHOLDER.findall(self.task.statement)}
        if unused := self.wording.variations.keys() - used:
            name = min(unused)
            raise UserError(f"Nothing uses prompt.variations.{name}. Write {{{name}}} in prompt.task, or remove it.")

    def build(self, job: Job, form: str, rng: random.Random) -> tuple[Message, ...]:
        """`form` names the template that says how to answer. The system message is the same from call to call."""
        varied = {name: rng.choice(options) for name, options in self.wording.variations.items()}
        common = varied | {"form": form, "statement": self._statement(varied)}
        current = job.parent.files if job.parent else {}
        hints = (self.passage(hint.name, **varied | hint.values) for hint in job.hints)
        shown = self._others(job, current) | {"parent": job.parent, "mate": job.mate if form == "merge" else None}
        system = self._library.render(
            "system", common | {"marked": any(layout(text).marked for text in current.values())}
        )
        asked = {"hints": [*filter(None, hints)], "advice": job.advice, "directed": bool(job.origin)}
        user = self._library.render("user", common | shown | asked)
        return Message("system", system), Message("user", user)

    def _others(self, job: Job, current: Files) -> dict[str, Any]:
        """A context program is shown as a diff where that is shorter."""
        whole, diffs = [], []
        for other in job.context:
            text, change = other.text, diff_files(current, other.files)
            if len(change) < len(text):
                diffs.append(_Shown(change, other.evaluation, other.files))
            else:
                whole.append(_Shown(text, other.evaluation, other.files))
        changes = (excerpt(diff_files(current, failure.files or current), MAX_CHANGE_CHARS) for failure in job.failures)
        failures = [{"reason": f.reason, "change": change} for f, change in zip(job.failures, changes, strict=True)]
        return {"whole": whole, "diffs": diffs, "failures": failures}

    def question(self, topic: str, **values: Any) -> Question:
        """From questions/TOPIC.j2. It takes the first of each variation."""
        plain = {name: options[0] for name, options in self.wording.variations.items()}
        values = plain | {"statement": self._statement(plain)} | values
        system, user = (self._library.render(f"questions/{name}", values).strip() for name in ("system", topic))
        return Question(topic, (Message("system", system), Message("user", user)))

    def _statement(self, varied: Mapping[str, str]) -> str:
        return _PLACEHOLDER.sub(lambda found: varied.get(found[1], found[0]), self.task.statement.strip())
