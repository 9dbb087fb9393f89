"""frugal on the real loop, Ray, sandbox and LiteLLM, and its choices in simulation. The replies are scripted."""

import itertools
import shutil
import time
from collections import Counter
from dataclasses import replace

import pytest

from discover.engine.orders import Call
from discover.engine.slack import Slack
from discover.records import Evaluation, Program, Reply, Status
from discover.search.base import Thrift
from discover.store.events import Answered, Asked, Recorded, Replied, Started
from discover.store.tally import Tally
from discover.task import Confinement, Evaluator
from support import edit
from support.simulation import Simulation, draft_of

CURVE = "def solve():\n    x = 1.0  # 7.5\n    total = 9 - (x - 2.5) ** 2\n    return total\n"
SCORER = """\
import runpy
def evaluate(path):
    return {"combined_score": -abs(runpy.run_path(path)["solve"]() - 100)}
"""


def line(text):
    return f"Add {text}.\n" + edit("    return total", f"    {text}\n    return total")


@pytest.fixture
def frugal(search, toy, server):
    (toy / "seed.py").write_text(CURVE)
    (toy / "evaluator.py").write_text(SCORER)
    names = itertools.count()
    server.default = lambda call: line(f"unused_{next(names)} = total")

    def run(*words):
        shutil.rmtree(toy / "out", ignore_errors=True)
        return search("-s", "frugal", *words)

    return run


def test_numbers_are_tuned_between_calls_and_count_as_evaluations(frugal, server):
    server.script = [lambda call: time.sleep(0.5) or line("total += 0.5 * x")]
    run = frugal("iterations=4")
    origins = Counter(program.origin for program in run.programs)
    assert run.summary["iterations"] == len(server.calls) == 4 and origins["tune"] > 8
    assert run.summary["evaluations"] == sum(p.evaluation.status.evaluated for p in run.programs) <= 1 + 4 * 9
    best = (run.folder / "best/best_program.py").read_text()
    assert run.summary["best_score"] > -80 and "# 7.5" in best
    graft = next(program for program in run.programs if program.origin == "graft")
    assert "total += 0.5 * x" in graft.text and not graft.text.startswith(CURVE[:-18])  # it has the tuned numbers
    assert frugal("iterations=4", "budget.evaluations=6").summary["evaluations"] == 6


def test_a_gain_that_may_be_noise_does_not_make_a_tuned_program_the_winner(frugal, toy):
    (toy / "evaluator.py").write_text("import time\ndef evaluate(path):\n    return time.time()\n")  # always a gain
    run = frugal("iterations=1")
    recheck = next(program for program in run.programs if program.origin == "recheck")
    assert recheck.lucky and recheck.gain > 0
    tally = Tally(run.events[0])
    for program in (run.programs[0], recheck):
        tally.add(Recorded(0, program))
    assert tally.best.id == 0 and tally.best_child_score is None


def test_no_waste_and_a_memory(frugal, server):
    server.script = [*map(line, ["# a", "# b", "total = (", "total -= x"])]
    run = frugal("iterations=5", "search.spare_evaluations=0")
    assert run.statuses == ["ok", "duplicate", "rejected", "ok", "ok"]  # the first shows that comments do not count
    assert run.summary["evaluations"] == 4 and "tuned automatically" not in server.calls[0].prompt
    assert "Add total -= x.\n```diff\n+ total -= x\n```\nIt changed the score by -1." in server.calls[4].prompt
    assert "'(' was never closed" in server.calls[3].prompt


def test_comments_count_if_the_evaluator_reads_them(frugal, server, toy):
    (toy / "evaluator.py").write_text("def evaluate(path):\n    return {'combined_score': len(open(path).read())}\n")
    server.script = [*map(line, ["# a", "# b", "# c"])]
    assert frugal("iterations=3", "search.spare_evaluations=0").statuses == ["ok"] * 3


def test_a_deterministic_run_repeats_with_its_tuning_and_can_be_resumed(frugal, server, resume):
    server.default = lambda call: line(f"total += 0.{len(call.prompt)}")
    words = ("deterministic=true", "llm.cache=false", "in_flight=2", "iterations=3")
    first = frugal(*words).course
    assert frugal(*words).course == first and len(first) > 10
    longer = resume("iterations=5")
    assert longer.course[: len(first)] == first and longer.summary["iterations"] == 5


def test_paid_evaluations_are_never_tuned():
    thrift, free = Thrift(8, True, True), Evaluator("", "", 1)
    paid = [replace(free, calls_model=True), replace(free, sandbox=Confinement(network=True))]
    assert [thrift.suited_to(evaluator).spare_per_call for evaluator in (free, *paid)] == [8, 0, 0]


def tally_with(calls, seconds=1.0, call_seconds=60.0):
    """The first call has been answered and scored."""
    tally = Tally(Started("", "", "", ("m",), {}))
    program = Program(1, {}, Evaluation(Status.OK, 1, seconds=seconds), "diff", model="m")
    for event in (Asked(0, 1), Replied(0, 1, 0, (), Reply("m", "", seconds=call_seconds)), Recorded(0, program)):
        tally.add(event)
    for _ in range(calls):
        tally.add(Asked(0, tally.next_ticket))
    return tally


def opened(slack, tally, now=0):
    while slack.has_room(tally, now):
        tally.add(Asked(0, tally.next_ticket, spare=True))
    return tally.spare.open


@pytest.mark.parametrize(
    ("workers", "calls", "seconds", "spare"),
    [(4, 2, 1, 3), (1, 2, 1, 1), (1, 2, 30, 0), (64, 1, 1, 16), (64, 0, 1, 8), (4, 0, 1, 4), (4, 0, 30, 0)],
)
def test_a_worker_is_kept_free_for_the_model_and_slow_tuning_does_not_prolong_a_run(workers, calls, seconds, spare):
    assert opened(Slack(8, workers, False), tally_with(calls, seconds)) == spare


def test_after_a_refusal_it_waits_for_news():
    slack, tally = Slack(8, 2, False), tally_with(2)
    assert opened(slack, tally) == 1
    tally.add(Answered(0, 4, ""))
    assert opened(slack, tally) == 0
    tally.add(Recorded(0, Program(2, {}, Evaluation(Status.ERROR), "diff", model="m")))
    assert opened(slack, tally) == 1


POOL = ("llm.model=null", "llm.models=[{name:toy},{name:dear}]")


def models(run, origin):
    return Counter(child.model for child in run.children if child.origin == origin)


def test_edits_go_to_the_cheap_model_unless_only_the_dear_one_gains():
    equal = Simulation("frugal", *POOL, judge=lambda _, parent: parent.score + 1).run(200)
    assert models(equal, "diff")["toy"] > 180 and set(models(equal, "redesign")) <= {"dear", "toy"}
    assert models(equal, "redesign").most_common(1)[0][0] == "dear"
    skilled = Simulation("frugal", *POOL, judge=lambda offer, parent: parent.score + (offer.proposal.model == "dear"))
    assert models(skilled.run(700), "diff")["dear"] > 50  # it costs a hundred times as much


def test_models_with_unequal_weights_are_left_to_those():
    run = Simulation("frugal", "llm.model=null", "llm.models=[{name:toy},{name:dear,weight:0.2}]").run(40)
    assert {offer.proposal.model for offer in run.offers} == {None}


def test_a_dear_models_near_miss_gets_one_cheap_repair():
    run = Simulation("frugal", *POOL, judge=lambda *_: None).run(120)
    repaired = [run.programs[child.parents[0]] for child in run.children if child.origin == "repair"]
    assert repaired and all(p.origin == "redesign" or (p.origin, p.model) == ("diff", "dear") for p in repaired)
    assert set(models(run, "repair")) == {"toy"}
    assert not models(Simulation("frugal", *POOL, "search.repair=false", judge=lambda *_: None).run(60), "repair")


@pytest.mark.parametrize(("words", "escapes"), [((), True), (("search.restarts=false",), False)])
def test_a_stalled_search_restarts_and_follows_the_lineage_that_climbs(words, escapes):
    fertile = set()

    def judge(offer, parent):
        if draft_of(offer).origin == "redesign" or parent.id in fertile:
            fertile.add(offer.ticket)
            return parent.score + 1 if parent.id in fertile else 2
        return min(parent.score + 1, 5)

    run = Simulation("frugal", "search.starts=0", *words, judge=judge).run(100)
    assert (max(child.score for child in run.children) > 30) == escapes


def test_the_first_programs_are_asked_for_in_different_ways():
    run = Simulation("frugal", in_flight=8).run(1)
    starts = [offer.proposal for offer in run.offers if draft_of(offer).origin == "redesign"]
    assert len({call.messages for call in starts if isinstance(call, Call)}) == 3
