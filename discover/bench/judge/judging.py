"""Runs a program on a packed problem's cases, and gives each a verdict."""

import json
import math
import os
import re
import statistics
import zipfile
from collections import Counter
from dataclasses import asdict, dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from discover.bench.judge.jail import Jail
from discover.bench.judge.languages import Language
from discover.bench.judge.running import Allowance, Command, Ran
from discover.bench.records import scored
from discover.text import excerpt

MANIFEST, CHECKER = "problem.json", "checker"
CHECKING = Allowance(10, 1024)
ACCEPTED, PARTIAL, WRONG, BROKEN = "accepted", "partly accepted", "wrong answer", "the checker failed"

_OK, _FAIL, _POINTS = 0, 3, 7  # testlib's exit codes
_SHOWN, _DETAIL_CHARS = 12, 300  # cases in the note, and characters of each text


@dataclass(frozen=True)
class Verdict:
    words: str
    ratio: float = 0
    unbounded: float = 0
    detail: str = ""


def judge(program: Path, archive: str) -> list[dict[str, Any]]:
    jail = Jail([Path(archive).parent])
    with zipfile.ZipFile(archive) as files, jail.folder() as built:
        session = _Session(jail, files, built)
        session.language.compile(jail, program, built)
        return [session.judge(number, case) for number, case in enumerate(session.rules["cases"])]


class _Session:
    def __init__(self, jail: Jail, files: zipfile.ZipFile, built: Path) -> None:
        self._jail, self._files, self._built = jail, files, built
        self.rules = json.loads(files.read(MANIFEST))
        self.language = Language(**self.rules["language"])

    def judge(self, number: int, case: dict[str, Any]) -> dict[str, Any]:
        allowance = Allowance(case["seconds"], case["memory_mb"])
        command = self.language.command(self._built, allowance.memory_mb)
        ran, verdict = (self._converse if self.rules["interactive"] else self._batch)(number, command, allowance)
        if ran.fault:  # whatever it or the checker has printed
            verdict = Verdict(ran.fault, detail=verdict.detail)
        errors = f"Standard error: {_short(ran.errors.replace(f'{self._built}/', ''))}" if ran.errors.strip() else ""
        # A program could print a hidden case, and a checker may name the answer, for the next program to hold.
        detail = " ".join(filter(None, [verdict.detail, errors])) if case["revealed"] else ""
        return case | asdict(replace(verdict, detail=detail)) | {"seconds": ran.seconds}

    def _batch(self, number: int, command: Command, allowance: Allowance) -> tuple[Ran, Verdict]:
        if (ran := self._jail.answer(command, allowance, self._files.read(f"{number}.in"))).fault:
            return ran, Verdict(ran.fault)
        if CHECKER not in self._files.namelist():
            return ran, compared(ran.output, self._files.read(f"{number}.ans"), self.rules["tolerance"])
        with self._jail.folder() as folder:
            (folder / "out.txt").write_bytes(ran.output)
            return ran, checked(self._jail.run(self._checker(number, folder), CHECKING, folder))

    def _converse(self, number: int, command: Command, allowance: Allowance) -> tuple[Ran, Verdict]:
        ample = Allowance(4 * allowance.seconds, 4 * allowance.memory_mb)
        with self._jail.folder() as theirs, self._jail.folder() as ours:
            (hears, tell), (listen, says) = os.pipe(), os.pipe()
            interactor = self._jail.start(self._checker(number, ours), ample, ours, listen, tell)
            program = self._jail.start(command, allowance, theirs, hears, says)
            for end in (hears, tell, listen, says):
                os.close(end)
            ran, verdict = program.wait(interactor), checked(interactor.wait())
        return ran, verdict

    def _checker(self, number: int, folder: Path) -> Command:
        """Its words hold no path, since any process may read them."""
        for name, member in (("in.txt", f"{number}.in"), ("ans.txt", f"{number}.ans"), (CHECKER, CHECKER)):
            (folder / name).write_bytes(self._files.read(member))
        (folder / CHECKER).chmod(0o700)
        return Command([f"./{CHECKER}", "in.txt", "out.txt", "ans.txt"])


def checked(ran: Ran) -> Verdict:
    """A message may quote the program. So a rejection earns nothing, and of several ratios the lowest counts."""
    message = f"{ran.output.decode(errors='replace')} {ran.errors}".strip()
    if ran.code not in (_OK, _POINTS):
        return Verdict(BROKEN if ran.code == _FAIL or ran.code < 0 else WRONG, detail=_short(message) or ran.fault)
    ratio = min(_lowest("Ratio", message, float(ran.code == _OK)), 1.0)
    words = ACCEPTED if ratio == 1 else PARTIAL if ratio else WRONG
    return Verdict(words, ratio, _lowest("RatioUnbounded", message, ratio), _short(message))


def _lowest(name: str, message: str, default: float) -> float:
    found = map(float, re.findall(rf"{name}: (-?\d+(?:\.\d+)?(?:e[-+]\d+)?)", message))
    return max(min(filter(math.isfinite, found), default=default), 0.0)


def compared(output: bytes, answer: bytes, tolerance: float) -> Verdict:
    """Word by word, so spacing makes no difference."""
    if all(_same(ours, theirs, tolerance) for ours, theirs in zip_longest(output.split(), answer.split())):
        return Verdict(ACCEPTED, 1, 1)
    expected, printed = (_short(text.decode(errors="replace")) for text in (answer, output))
    return Verdict(WRONG, detail=f"Expected {expected!r}, but it printed {printed!r}.")


def _same(ours: bytes | None, theirs: bytes | None, tolerance: float) -> bool:
    if ours == theirs or not (tolerance and ours and theirs):
        return ours == theirs
    try:
        return math.isclose(float(ours), float(theirs), rel_tol=tolerance, abs_tol=tolerance)
    except ValueError:
        return False


def _short(text: str) -> str:
    return excerpt(text.strip(), _DETAIL_CHARS)


def summary(cases: list[dict[str, Any]], scale: float, name: str, /, **metrics: float) -> dict[str, Any]:
    """What a scorer returns: `scale` times the mean ratio."""
    counted = [case for case in cases if case["scored"]]
    tally = ", ".join(f"{count} {words}" for words, count in Counter(case["words"] for case in cases).most_common())
    lines = [
        f"Case {case['name']}: {case['words']}, ratio {case['ratio']:.4g}, {case['seconds']:.2f} s. {case['detail']}"
        for case in sorted(cases, key=lambda case: not case["detail"])
        if case["ratio"] < 1
    ]
    return scored(
        scale * statistics.fmean(case["ratio"] for case in counted),
        "\n".join([f"Of {len(cases)} cases: {tally}.", *map(str.strip, lines[:_SHOWN])]),
        accepted=sum(case["ratio"] == 1 for case in counted),
        **metrics,
        slowest_seconds=max(case["seconds"] for case in cases),
        workload=name,
        example_scores={case["name"]: case["ratio"] for case in counted},
    )
