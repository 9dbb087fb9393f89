"""What a reader must know before trusting a comparison."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from discover.report.comparing.identity import under
from discover.report.comparing.methods import Contest, Method, grouped, one_line, settings_text
from discover.report.comparing.traces import Trace

NAMED_RUNS = 3

_COUNTED = "and counted at the last score"
_STATES = {
    "failed": f"failed, {_COUNTED}",
    "interrupted": f"interrupted, {_COUNTED}",
    "unfinished": f"unfinished (running or killed), {_COUNTED}",
}
_EARLY = {"exhausted": "out of new programs before the limit", "unpriced": "stopped early by a reply with no price"}


def caveats(contests: Sequence[Contest]) -> list[str]:
    found = [f"{contest.label}: {text}" for contest in contests for text in _differences(contest)]
    for namesakes in grouped(contests, lambda contest: contest.runs[0].started.task):
        if len(namesakes) > 1:
            found.append(f"Task versions differ, so these are compared apart: {_list(c.label for c in namesakes)}.")
    return found + _about_runs([run for contest in contests for run in contest.runs])


def _differences(contest: Contest) -> Iterator[str]:
    if budgets := _sides(contest, _budget):
        yield f"budgets differ, so read the curves at equal spending, not the final scores: {budgets}."
    if versions := _sides(contest, lambda method: method.traits.get("version", "unknown")):
        yield f"task versions differ (the evaluator or its scoring), so scores may not be comparable: {versions}."
    if starts := _sides(contest, lambda method: method.traits["start"]):
        yield f"initial programs differ: {starts}."
    for method in contest.methods:
        seeds = Counter(run.started.config.get("seed") for run in method.begun)
        if repeated := [str(seed) for seed, count in seeds.items() if count > 1]:
            yield f"{method.label} repeats seed {', '.join(repeated)}, so its interval may be too narrow."


def _budget(method: Method) -> str:
    return " ".join(settings_text(method.traits, [key for key in method.traits if under(key, ("budget",))]))


def _sides(contest: Contest, describe: Callable[[Method], str]) -> str:
    """Which searches have which value, if there is more than one."""
    sides = grouped(contest.methods, describe)
    texts = (f"{describe(side[0])} ({', '.join(dict.fromkeys(m.search for m in side))})" for side in sides)
    return _list(texts) if len(sides) > 1 else ""


def _about_runs(runs: Sequence[Trace]) -> list[str]:
    affected = defaultdict(list)
    for run in runs:
        state = _STATES.get(run.state) if run.begun else f"{run.state}, with no results, and left out"
        unpriced = run.end.cost_usd is None and "of unknown cost, since calls had no price, and not drawn by dollars"
        barren = run.begun and run.end.best_score is None and "without a valid program, which ranks below every score"
        for remark in filter(None, [state, unpriced, barren, _EARLY.get(run.stop_reason or ""), *run.remarks]):
            affected[remark].append(str(run.path))
    return [
        f"{len(paths)} of {len(runs)} runs {'is' if len(paths) == 1 else 'are'} {remark}: {_list(paths[:NAMED_RUNS])}"
        + (f", and {len(paths) - NAMED_RUNS} more." if len(paths) > NAMED_RUNS else ".")
        for remark, paths in affected.items()
    ]


def _list(texts: Iterable[str]) -> str:
    return "; ".join(map(one_line, texts))
