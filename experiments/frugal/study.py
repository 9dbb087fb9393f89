"""The simulations behind docs/frugal.md: python experiments/frugal/study.py {compare,ablate,sift,concurrency} [SEEDS]

Every interval is a 95% t interval over seeds. Differences are paired, since a seed gives all methods one landscape.
"""

import sys
from statistics import mean

from problems import HELD_OUT, KINDS, TUNING
from scipy import stats
from simulate import simulate

CALLS = 100
OTHERS = (
    "islands topk best_of_n beam_search adaevolve evox evox_adaevolve openevolve_native gepa_native shinka_native zero"
)
PARTS = [
    f"{part}=false" for part in ("tune", "graft", "pick_lineages", "pick_models", "restarts", "skip_waste", "repair")
]
PARTS += ["starts=0", "lineages=2", "memory=0"]


def interval(values, sign=""):
    return f"{mean(values):{sign}.3f} ± {stats.sem(values) * stats.t.ppf(0.975, len(values) - 1):.3f}"


def difference(runs, others):
    return interval([a.score - b.score for a, b in zip(runs, others, strict=True)], "+")


def spending(runs):
    calls, evaluations, usd = (mean(getattr(run, name) for run in runs) for name in ("calls", "evaluations", "usd"))
    return f"{calls:.0f}", f"{evaluations:.0f}", f"{usd:.2f}"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare(seeds):
    """The best of the others is chosen after the fact, on these same seeds, which favours it."""
    row("Problem", "Method", "Score", "Less the best other's", "Calls", "Evaluations", "Dollars")
    for name in HELD_OUT:
        runs = {search: [simulate(name, seed, search, calls=CALLS) for seed in seeds] for search in OTHERS.split()}
        best = max(runs.values(), key=lambda outcomes: mean(run.score for run in outcomes))
        for calls in (CALLS // 2, 3 * CALLS // 4, CALLS):
            runs[f"frugal, {calls} calls"] = [simulate(name, seed, "frugal", calls=calls) for seed in seeds]
        usd = mean(run.usd for run in best) / 2
        runs["frugal, half the dollars"] = [simulate(name, seed, "frugal", usd=usd) for seed in seeds]
        for method, outcomes in runs.items():
            row(
                name, method, interval([run.score for run in outcomes]), difference(outcomes, best), *spending(outcomes)
            )


def ablate(seeds):
    row("Setting", *HELD_OUT, "All", "Calls", "Evaluations", "Dollars")
    whole = {name: [simulate(name, seed, "frugal", calls=CALLS) for seed in seeds] for name in HELD_OUT}
    for part in ["tune=true", *PARTS]:
        runs = whole
        if part != "tune=true":
            runs = {n: [simulate(n, seed, "frugal", f"search.{part}", calls=CALLS) for seed in seeds] for n in HELD_OUT}
        pooled, reference = ([run for name in HELD_OUT for run in table[name]] for table in (runs, whole))
        row(part, *(difference(runs[n], whole[n]) for n in HELD_OUT), difference(pooled, reference), *spending(pooled))


def sift(seeds):
    """The small parts, on all eight problems. Without the tuner a run is quick, so more seeds can be afforded."""
    row("Setting", "Score", "Less the whole's")
    whole = None
    for part in ("graft=true", "starts=0", "memory=0", "repair=false", "restarts=false", "lineages=2"):
        words = ("search.tune=false", f"search.{part}")
        runs = [simulate(name, 100 + seed, "frugal", *words, calls=CALLS) for name in KINDS for seed in seeds]
        whole = whole or runs
        row(part, interval([run.score for run in runs]), difference(runs, whole))


def concurrency(seeds):
    """On the tuning problems, since a default is set from it."""
    row("Method", "in_flight", "Score", "Less that of 1", "Minutes")
    for search in ("frugal", "topk"):
        serial = None
        for width in (1, 2, 4, 8, 16, 32):
            runs = [simulate(name, seed, search, calls=CALLS, in_flight=width) for name in TUNING for seed in seeds]
            serial, minutes = serial or runs, mean(run.seconds for run in runs) / 60
            row(search, width, interval([run.score for run in runs]), difference(runs, serial), f"{minutes:.1f}")


if __name__ == "__main__":
    study = {"compare": compare, "ablate": ablate, "sift": sift, "concurrency": concurrency}[sys.argv[1]]
    study(range(int(sys.argv[2]) if sys.argv[2:] else 20))
