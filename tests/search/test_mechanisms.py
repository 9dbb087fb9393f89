"""Each mechanism changes what its algorithm does. The outcomes are made up."""

import itertools
import random
from collections import Counter

import pytest

from discover.records import Question
from support.simulation import ANSWERS, STRATEGY, WORST, Simulation, draft_of, measured

QUIET = ("search.paradigms=0", "search.max_islands=2", "prompt.attempts=1")


def flat(offer, parent):
    return -offer.ticket / 1000


def rising(offer, parent):
    return 1.1**offer.ticket


def share(text, prompts):
    return sum(text in prompt for prompt in prompts) / len(prompts)


@pytest.mark.parametrize(("ucb", "low", "high"), [("true", 0.7, 0.95), ("false", 0.5, 0.5)])
def test_ucb_favours_the_productive_island(ucb, low, high):
    def judge(offer, parent):
        return 1.5**offer.ticket if offer.island == 1 else None

    run = Simulation("adaevolve", *QUIET, f"search.ucb={ucb}", seed=1, judge=judge).run(200)
    assert low <= sum(child.island for child in run.children) / 200 <= high


def test_calls_in_flight_spread_over_the_islands():
    run = Simulation("adaevolve", in_flight=32).run(1)
    assert Counter(offer.island for offer in run.offers) == {0: 16, 1: 16}


def test_an_island_explores_while_it_stagnates_and_exploits_while_it_gains():
    stuck, gaining = (Simulation("adaevolve", *QUIET, seed=1, judge=judge).run(300) for judge in (flat, rising))
    assert share("Explore.", stuck.prompts()) > 0.4 and share("Explore.", gaining.prompts()) < 0.25
    gaining.judge = flat
    assert share("Explore.", gaining.run(600).prompts()[-200:]) > 0.4
    assert share("changed its score by", stuck.prompts()) > 0.5


def test_stagnation_spawns_islands_with_the_best_programs_and_unused_presets():
    assert len(Simulation("adaevolve", seed=1, judge=rising).run(150).islands) == 2
    run = Simulation("adaevolve", judge=flat).run(150)
    assert len(run.islands) == 5 and len({note.text.split()[-2] for note in run.notes if note.topic == "spawn"}) == 3
    assert all(island.policy.archive.standings.members[0].id == 0 for island in run.islands)
    assert all(island.policy._settings.blend.novelty > 0 for island in run.islands[2:])


def test_ideas_come_on_stagnation_rotate_on_the_best_and_do_not_chain():
    assert not Simulation("adaevolve", seed=1, judge=rising).run(50).prompts("paradigms")
    run = Simulation("adaevolve", judge=flat).run(27)
    used = [next((name for name in "ABC" if f"Idea {name}" in prompt), "-") for prompt in run.prompts()]
    assert "".join(used) == "-" * 10 + "ABCABC" + "-" * 9 + "AB"
    assert {child.parents for child in run.children[10:16]} == {(0,)} and "Mind the edge" in run.prompts()[10]
    assert "Idea A (its best program scored -0.012 against" in run.prompts("paradigms")[1]


@pytest.mark.parametrize("name", ["adaevolve", "evox_adaevolve"])
def test_a_turn_that_is_spent_on_advice_neither_uses_up_an_idea_nor_stops_the_next(name):
    ideas = {"paradigms": ANSWERS["paradigms"]}
    run = Simulation(name, "llm.guide=toy", "prompt.advice_after=2", judge=flat, answers=ideas).run(50)
    used = [idea for prompt in run.prompts() for idea in "ABC" if f"Idea {idea}" in prompt]
    assert run.prompts("advice") and len(run.prompts("paradigms")) >= 3 and sorted(used[:6]) == [*"AABBCC"]


def test_the_evaluators_source_is_shown_only_on_request():
    asked = [Simulation("adaevolve", *words, judge=flat).run(11) for words in ([], ["prompt.show_evaluator=true"])]
    assert ["def score(" in run.prompts("paradigms")[0] for run in asked] == [False, True]


@pytest.mark.parametrize("name", ["adaevolve", "evox", "gepa_native"])
def test_objectives_keep_a_low_scoring_specialist_in_use(name):
    def judge(offer, parent):
        return measured(-5, size=1) if offer.ticket == 1 else measured(offer.ticket / 1000, size=9)

    words = [] if name != "adaevolve" else ["search.islands=1", "search.max_islands=1"]
    words += ["search.gate=false"] * (name == "gepa_native")
    runs = [
        Simulation(name, *words, *more, seed=measured(0, size=9), judge=judge, answers={}).run(400)
        for more in ([], ["objectives={combined_score:max,size:min}"])
    ]
    plain, pareto = (sum(child.parents[0] == 1 for child in run.children[300:]) for run in runs)
    assert pareto > plain + 10


def test_a_swapped_strategy_picks_the_parents_from_the_whole_population():
    run = Simulation("evox", judge=flat).run(19)
    assert [note.topic for note in run.notes] == ["strategy"]
    assert all(child.parents == (before.id,) for before, child in itertools.pairwise(run.children[9:]))
    assert ["Try a lattice." in prompt for prompt in run.prompts()] == [False] * 10 + [True] * 9


def test_slow_steady_gains_are_no_stall():
    assert not Simulation("evox", seed=1, judge=lambda offer, _: 1.002**offer.ticket).run(100).prompts("strategy")


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("x = 1", "class named Strategy"),
        (STRATEGY.format(pick="self.programs[0]"), "must return"),
        (STRATEGY.format(pick='self.programs[1], "", []'), "IndexError"),
        (STRATEGY.format(pick='self.programs[0], "wander", []'), "label must be"),
        (STRATEGY.format(pick='self.programs[0], "", self.programs'), "10 context programs"),
        (STRATEGY.format(pick='self.programs[int(1 / self.programs[0].score) * 0], "", []'), "ZeroDivisionError"),
    ],
)
def test_a_bad_strategy_is_refused_with_its_reason_three_times_and_changes_nothing(code, reason):
    run = Simulation("evox", seed=1, judge=flat, answers=ANSWERS | {"strategy": f"```python\n{code}\n```"}).run(19)
    assert [prompt.count(reason) for prompt in run.prompts("strategy")] == [0, 1, 2]
    assert run.migration.coordinator.active.number == 0


def test_a_strategy_that_fails_later_gives_way_to_the_one_before():
    brittle = STRATEGY.format(pick='self.programs[0] if len(self.programs) < 25 else None, "refine", []')
    replies = iter(f"```python\n{code}```" for code in (WORST, brittle))
    run = Simulation("evox", judge=flat, answers=ANSWERS | {"strategy": lambda: next(replies, "")}).run(29)
    assert [note.topic for note in run.notes] == ["strategy", "strategy", "fallback"]
    assert "Tighten it." in run.prompts()[21] and "Try a lattice." in run.prompts()[-1]


def test_the_best_strategy_so_far_is_the_one_rewritten():
    def judge(offer, parent):
        return 5.0 if "lattice" in offer.proposal.messages[1].content else -1.0

    prompts = Simulation("evox", judge=judge).run(25).prompts("strategy")
    assert "class Uniform" in prompts[0].split("# The strategy to rewrite")[1]
    assert WORST in prompts[1].split("# The strategy to rewrite")[1]


def test_proposals_go_on_while_a_strategy_is_written():
    run = Simulation("evox", judge=flat, in_flight=32).run(400)
    assert sum(offer.island is None for offer in run.offers) < 60 and run.migration.coordinator.active.number > 0


def test_evox_adaevolve_is_adaevolve_until_it_swaps():
    run = Simulation("evox_adaevolve", "search.window=40", judge=flat).run(60)
    assert {"paradigms", "spawn", "strategy"} <= {note.topic for note in run.notes}
    assert "Explore." in "".join(run.prompts()[:40]) and all("Diverge" in prompt for prompt in run.prompts()[40:])
    assert "class Adaptive" in run.prompts("strategy")[0]


def test_without_a_model_evox_says_that_it_keeps_its_strategy():
    [note] = Simulation("evox", "llm.model=none", judge=flat).run(30).notes
    assert note.loud and "keeps its first strategy" in note.text


def test_map_elites_keeps_breeding_from_a_weak_cell_and_sends_elites_both_ways():
    def judge(offer, parent):
        return measured(-99 if offer.ticket == 1 else offer.ticket, speed=offer.ticket == 1)

    words = ("search.feature_dimensions=[speed]", "search.population_size=15", "search.migration_interval=10")
    run = Simulation("openevolve_native", *words, seed=measured(0, speed=0), judge=judge).run(600)
    assert any(child.parents == (1,) for child in run.children[300:]) and "has speed = False" in run.prompts()[-1]
    assert {(move.island - move.source) % 5 for move in run.moves} == {1, 4}


@pytest.mark.parametrize("gate", [True, False])
def test_the_gate_keeps_only_children_that_beat_their_parents(gate):
    run = Simulation("gepa_native", f"search.gate={gate}", "search.merges=0", judge=lambda *_: 0.0).run(20)
    assert len(run.islands[0].policy.pool) == (1 if gate else 21)
    assert run.prompts()[-1].count("turned down") == 5 * gate


def test_gepa_draws_the_leader_of_an_example_and_merges_each_pair_once():
    scores = iter([measured(2, {"a": 1, "b": 0}), measured(3, {"a": 0, "b": 1})])

    def judge(offer, parent):
        return next(scores, -1) if draft_of(offer).origin == "diff" else -1

    run = Simulation("gepa_native", "search.epsilon=0", judge=judge).run(200)
    merges = [frozenset(child.parents) for child in run.children if child.origin == "merge"]
    drawn = Counter(run.programs[child.parents[0]].score for child in run.children[10:] if child.origin == "diff")
    assert drawn.keys() == {2, 3} and 1.5 < drawn[3] / drawn[2] < 2.7
    assert len(merges) == len(set(merges)) == 3
    assert any("merge with is the better on: example a" in prompt for prompt in run.prompts())
    assert any("weakest examples: b (0), a (1)" in prompt for prompt in run.prompts())


def test_shinka_mixes_its_patch_types_styles_and_temperatures():
    run = Simulation("shinka_native").run(600)
    origins = Counter(child.origin for child in run.children)
    assert [origins[name] / 600 for name in ("diff", "rewrite", "merge")] == pytest.approx([0.6, 0.3, 0.1], abs=0.05)
    calls = [offer.proposal for offer in run.offers if not isinstance(offer.proposal, Question)]
    assert {call.temperature for call in calls} == {0, 0.5, 1} and share("Restructure", run.prompts()) > 0.02
    assert "No program has passed" in Simulation("shinka_native", seed=None).run(1).prompts()[0]


@pytest.mark.parametrize(("models", "winner"), [("weak,strong", "strong"), ("dear,cheap", "cheap")])
def test_the_bandit_favours_gains_and_then_thrift(models, winner):
    def judge(offer, parent):
        return parent.score + (offer.proposal.model == "strong")

    run = Simulation("shinka_native", f"llm.model='{models}'", judge=judge, in_flight=4).run(300)
    assert Counter(child.model for child in run.children)[winner] > 210


def test_the_scratchpad_reads_ten_programs_and_advises_all_but_crossovers():
    run = Simulation("shinka_native").run(100)
    assert len(run.prompts("scratchpad")) == 9 and "Bigger is better." in run.prompts("scratchpad")[1]
    advised = ["Add one." in prompt for prompt in run.prompts()]
    assert advised == [i >= 10 and child.origin != "merge" for i, child in enumerate(run.children)]


def test_best_of_n_counts_proposals_as_they_are_made():
    run = Simulation("best_of_n", judge=rising, in_flight=3).run(60)
    parents = [draft_of(offer).parents[0] for offer in run.offers[:60]]
    assert [len(list(group)) for _, group in itertools.groupby(parents)] == [5] * 12


@pytest.mark.parametrize(("selection", "count"), [("best", 1), ("round_robin", 5), ("diversity_weighted", 5)])
def test_the_beams_selections(selection, count):
    rng = random.Random(0)
    run = Simulation("beam_search", f"search.selection={selection}", judge=lambda *_: rng.random()).run(20)
    run.judge = lambda *_: None
    assert len({child.parents for child in run.run(150).children[20:]}) == count


def test_zero_sends_one_prompt_at_each_temperature_after_its_local_children():
    run = Simulation("zero", "search.islands=1").run(16)
    assert [child.model for child in run.children] == ([None] * 5 + ["toy"] * 3) * 2
    calls = [offer.proposal for offer in run.offers[5:8]]
    assert [call.temperature for call in calls] == [0.4, 0.8, 1] and len({call.messages for call in calls}) == 1


def test_the_random_control_ignores_a_model():
    assert {child.origin for child in Simulation("random").run(200).children} == {"mutate", "crossover"}
