"""Evaluates candidates through a warm parent, and replaces that when it dies or is spoilt."""

import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from discover.evaluate.link import IMPORT_SECONDS, Link
from discover.evaluate.preload import libraries_in, steers_imports
from discover.evaluate.relay import TooManyCalls
from discover.evaluate.scratch import disk_space, require_room
from discover.evaluate.verdicts import Finished
from discover.records import Evaluation, Files, Status
from discover.task import FOLDER, Evaluator
from discover.text import excerpt

_GRACE_SECONDS = 10
_STARTS = 3
_OWN_FOLDER = "program/"  # apart from whatever the evaluator puts in its working folder


class WarmEvaluator:
    """Evaluates one candidate at a time."""

    def __init__(self, evaluator: Evaluator, on_wait: Callable[[], None] = lambda: None) -> None:
        """`on_wait` is called now and then during a long evaluation, and ends it by raising."""
        self._evaluator, self._on_wait = evaluator, on_wait
        self._link: Link | None = None
        within_functions = "\n".join(line for line in evaluator.source.splitlines() if line[:1].isspace())
        self._may_preload = not (evaluator.staged or steers_imports({"": within_functions}))
        self._lazy = set(libraries_in(evaluator.source))
        self.gaps: tuple[str, ...] = ()  # what the sandbox cannot enforce on this machine; known after `start`

    def start(self) -> Link:
        """Import the evaluator, unless that is done. Raises UserError if it does not import."""
        if not (self._link and self._link.is_open):
            self._link, self._tried, self._preloaded = Link(self._evaluator, self._on_wait), set[str](), False
            self.gaps = tuple(self._link.mechanisms.gaps(self._evaluator.sandbox.network))
        return self._link

    def evaluate(self, files: Files, entry: str, timeout: float | None = None) -> Evaluation:
        """`timeout` can shorten the evaluator's own limit."""
        limit = self._evaluator.timeout
        for _ in range(_STARTS):
            link = self._ready_for(files)
            dead_already = link.has_died
            try:
                evaluation = None if dead_already else self._evaluate(link, files, entry, min(timeout or limit, limit))
            except TooManyCalls as breach:
                return Evaluation(Status.INVALID, feedback=str(breach))
            except (EOFError, OSError):
                if link.is_open:
                    raise
                status = Status.LOST if link.mechanisms.shield_parent else Status.ERROR
                return Evaluation(status, feedback="The process that supervised it was killed or stopped.")
            if evaluation:
                return _advised(evaluation, link)
            link.close()
        return Evaluation(Status.LOST, feedback="Its sandbox was spoilt each time that it was set up.")

    def _ready_for(self, files: Files) -> Link:
        link = self.start()
        if self._may_preload and steers_imports(files):
            self._may_preload = False
            if self._preloaded:
                link.close()
        python = (text for name, text in files.items() if name.endswith(".py") and self._may_preload)
        names = {name for text in python for name in libraries_in(text)} | self._lazy
        if self._may_preload and not link.has_died and (new := names - self._tried):
            self._tried |= new
            try:
                self._preloaded |= link.ask(("preload", sorted(new)), IMPORT_SECONDS)
            except (EOFError, OSError):  # a broken library, which can take only a candidate down from now on
                self._may_preload = False
        return self.start()

    def _evaluate(self, link: Link, files: Files, entry: str, timeout: float) -> Evaluation | None:
        home = _OWN_FOLDER if entry == FOLDER else ""
        started, folder = time.perf_counter(), _written({home + name: text for name, text in files.items()}, link)
        stages = self._evaluator.stages
        if not (
            reply := link.ask(("run", folder, f"{folder}/{home}{entry}", timeout), timeout * stages + self._patience)
        ):
            return None
        ran, intact = Finished.of(reply[0]), reply[1]
        evaluation = self._verdict(link, ran, intact)
        if evaluation.status is not Status.OK and link.is_open:
            require_room(link.order.scratch)  # the candidate's own files are gone by now
        if not intact:
            link.close()
        printed = {"output": self._relative(excerpt(ran.output), folder)} if ran.output.strip() else {}
        return replace(
            evaluation,
            artifacts=printed | evaluation.artifacts,
            feedback=evaluation.feedback and self._relative(evaluation.feedback, folder),
            seconds=time.perf_counter() - started,
        )

    @property
    def _patience(self) -> float:
        return self._evaluator.timeout + _GRACE_SECONDS

    def _verdict(self, link: Link, ran: Finished, intact: bool) -> Evaluation:
        if self._evaluator.staged:
            return ran.stage_verdict()
        if self._evaluator.function is None:
            return ran.verdict(self._evaluator.scoring)
        match ran.message:
            case {"answer": _} if not intact:
                return Evaluation(Status.INVALID, feedback="It changed files that the scorer relies on.")
            case {"answer": answer}:
                return self._score(link, answer)
            case {"bug": str(trace)} if intact and not ran.lapped:
                self._blame_scorer(link, trace)
        return ran.failure()

    def _score(self, link: Link, answer: Any) -> Evaluation:
        remains, intact = link.ask(("score", text := json.dumps(answer)), self._patience)
        evaluation = Finished.of(remains).verdict(self._evaluator.scoring)
        if evaluation.status is Status.ERROR:
            self._blame_scorer(link, evaluation.feedback)
        if not intact:
            link.close()
        return replace(evaluation, answer=text)

    def _blame_scorer(self, link: Link, trace: str) -> NoReturn:
        require_room(link.order.scratch)
        raise RuntimeError(f"The scorer {self._evaluator.path} failed:\n{trace}")

    def _relative(self, text: str, folder: str) -> str:
        """These folders mean nothing to a model, and one of them names the user."""
        return (
            text.replace(f"{folder}/{_OWN_FOLDER}", "")
            .replace(f"{folder}/", "")
            .replace(f'File "{Path(self._evaluator.path).parent}/', 'File "')
        )

    def close(self) -> None:
        if self._link:
            self._link.close()


def _written(files: Files, link: Link) -> str:
    with disk_space():
        folder = tempfile.mkdtemp(dir=link.order.scratch)
        for name, text in files.items():
            if "/" in name:
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(text.encode())
        link.loans.furnish(folder)
    return folder


def _advised(evaluation: Evaluation, link: Link) -> Evaluation:
    """An evaluator may have caught the error, and put it among its metrics or artifacts."""
    texts = {name: text for name, text in (evaluation.metrics | evaluation.artifacts).items() if type(text) is str}
    if not (texts or evaluation.feedback):
        return evaluation
    errors = [evaluation.feedback, *(text for name, text in texts.items() if "err" in name.lower())]
    lines = link.advice("\n".join(errors), texts.get("output", ""))
    return replace(evaluation, feedback="\n".join([evaluation.feedback, *map(excerpt, lines)]).lstrip("\n"))
