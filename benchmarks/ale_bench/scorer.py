"""An AtCoder heuristic problem, through ALE-Bench's toolkit, or a model-written one of that kind, judged here."""

import math
import random
import statistics
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from discover.bench.judge import ale
from discover.bench.judge.jail import Jail
from discover.bench.judge.languages import CPP, source_of
from discover.bench.judge.running import Allowance, Ran
from discover.bench.records import scored
from discover.evaluate.result import Invalid
from discover.text import excerpt

ADDRESSES, CALLS, ALLOWANCE = 200, 100, Allowance(1, 256)
FIRST_PRIVATE_SEED = 1_000_000
CPP20 = replace(CPP, build=CPP.build.replace("++17", "++20"))


def run_file(program: Path, name: str, cases: int, private: bool, toolkit: Any = None) -> Any:
    """With the toolkit, no program runs in this sandbox, which can reach Docker."""
    if toolkit:
        return source_of(program)
    jail, lengths = Jail(), []
    with jail.folder() as built:
        CPP20.compile(jail, program, built)
        for case in range(cases):
            rng = random.Random(case + private * FIRST_PRIVATE_SEED)
            points = [(rng.randrange(1000), rng.randrange(1000)) for _ in range(ADDRESSES)]
            given = "".join(f"{x} {y}\n" for x, y in points).encode()
            lengths.append(_length(jail.answer(CPP20.command(built, ALLOWANCE.memory_mb), ALLOWANCE, given), points))
    return lengths


def _length(ran: Ran, points: list[tuple[int, int]]) -> int:
    if ran.fault:
        raise Invalid(f"A case was rejected: {ran.fault}.")
    by_number, words = {str(number).encode(): point for number, point in enumerate(points)}, ran.output.split()
    if len(words) != CALLS or len(by_number.keys() & words) != CALLS:
        raise Invalid(f"The output must be {CALLS} different numbers from 0 to {ADDRESSES - 1}.")
    return round(sum(math.dist(by_number[words[call - 1]], by_number[words[call]]) for call in range(CALLS)))


def score(answer: Any, name: str, cases: int, private: bool, toolkit: Any = None) -> dict[str, Any]:
    """The toolkit is called here, where a failure of Docker stops the run and is not held against the program."""
    if not toolkit:
        return _mean(answer, -1, name)
    try:
        with ale.session(**toolkit) as session:
            return _private(session, answer, name) if private else _public(session, answer, name, cases)
    except UnicodeDecodeError:
        raise Invalid("It printed bytes that are not UTF-8 text.") from None


def _public(session: Any, source: str, name: str, cases: int) -> dict[str, Any]:
    inputs = session.case_gen(list(range(cases)))
    result = session.case_eval(inputs, source, ale.LANGUAGE, ale.VERSION, skip_local_visualization=True)
    sign = 1 if session.problem.metadata.score_type == "maximize" else -1
    rejected, note = _rejections(result)
    if rejected == cases or (rejected and sign < 0):  # a rejected case's 0 would be the best of scores
        raise Invalid(note)
    scores = [case.absolute_score * (case.judge_result == "ACCEPTED") for case in result.case_results]
    return _mean(scores, sign, name, note, slowest_seconds=max(case.execution_time for case in result.case_results))


def _private(session: Any, source: str, name: str) -> dict[str, Any]:
    result, rank, performance = session.private_eval(source, ale.LANGUAGE, ale.VERSION)
    rejected, note = _rejections(result)
    metrics = {"performance": performance, "rank": rank, "absolute_score": result.overall_absolute_score}
    return scored(performance, note, **metrics, rejected=rejected, workload=name)


def _rejections(result: Any) -> tuple[int, str]:
    rejected = [case for case in result.case_results if case.judge_result != "ACCEPTED"]
    verdicts = Counter(case.judge_result.value.lower().replace("_", " ") for case in rejected)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    first = excerpt(rejected[0].message, 4000) if rejected else ""
    return len(rejected), tally and f"Of {len(result.case_results)} cases: {tally}. {first}".strip()


def _mean(scores: list[int], sign: int, name: str, note: str = "", **metrics: float) -> dict[str, Any]:
    mean, examples = statistics.fmean(scores), [sign * score for score in scores]
    return scored(sign * mean, note, absolute_score=mean, **metrics, workload=name, example_scores=examples)
