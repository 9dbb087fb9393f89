"""Each against values worked out by hand."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from discover.search import distances, pareto
from discover.search.adaptive import relative_gain
from discover.search.archive import Blend, Standings, UnifiedArchive
from discover.search.bandits import IslandUCB, ModelBandit
from discover.search.gepa_native import leads
from discover.search.grid import Grid, unlikeness
from discover.search.shinka_native import parent_weights
from discover.search.strategies import Strategy
from support import program
from support.simulation import blueprint, text

points = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=12)


def policy(name, *overrides):
    plan = blueprint(name, *overrides)
    return plan.search.policy(plan.scope(0, "policy"))


def test_relative_gain():
    cases = [(-8, -10, -10), (5, 1, 1), (1, 2, 2), (3, 2, 4), (None, 1, 1), (1, None, None)]
    assert [relative_gain(*case) for case in cases] == approx([0.2, 1, 0, 0.25, 0, 0])


@pytest.mark.parametrize(("scale", "expected"), [(1, [0.49996, 0.45222, 0.45435]), (0.01, [0.49653, 0.17082, 0.17188])])
def test_intensity(scale, expected):
    """G is 0, then 0.1 * 0.5**2, and then 0.9 of that. A scale of 1 gives the paper's formula."""
    island, seen = policy("adaevolve", f"search.gain_scale={scale}"), []
    island.receive(program(0, 2))
    for child in (program(1, 3), program(2, None), program(3, 0)):
        seen.append(island.intensity)
        island.tell(child)
    assert seen == approx(expected, abs=1e-5)


def test_island_ucb():
    ucb = IslandUCB(0.9, 1.41, 3)
    for island, reward in [(0, 0.5), (0, 0), (1, 0.1)]:
        ucb.visit(island)
        ucb.reward(island, reward)
    assert [ucb.value(0), ucb.value(1)] == approx([0.45 / 1.9 + 1.17390, 0.1 + 1.66015], abs=1e-5)


def test_model_bandit():
    """After the two updates, a has S = 0.82418 and D = 0.9025, and M is floored at their ratio."""
    bandit = ModelBandit(0.5)
    for model, gain, cost in [("a", math.log(2), 2.0), ("b", 0, 1.0)]:
        bandit.submit(model)
        bandit.reward(model, gain, cost)
    bonus = 1.177410  # sqrt(2 ln 2)
    thrift = (1 - 0.1 * bonus) / (2 - 0.1 * bonus)
    assert bandit.values(["a", "b"]) == approx({"a": (1 + bonus + thrift) / 2, "b": (bonus + 1) / 2})


def test_parent_weights():
    """The median is 2, and its absolute deviation 1."""
    assert parent_weights([4, 2, 1], [3, 0, 0], 1) == approx([0.880797 / 4, 0.5, 0.268941], abs=1e-6)
    assert parent_weights([1e300, 0, 0], [0, 0, 1], 10) == [1, 0.5, 0.25]


def test_a_strategys_score_is_over_its_own_tenure():
    strategy = Strategy(1, "")
    strategy.take_over(2.0)
    for score in (1, None, 2.6, 2.5):
        strategy.credit(program(1, score))
    assert strategy.score == approx(0.6 * 2.098612 / 2)
    strategy.take_over(100.0)
    assert strategy.end - strategy.start == approx(0.6)


def test_distances():
    """They share 3 of 7 tokens, and 1 of 3 marks of structure. Their lengths are 28 and 32."""
    a = program(1, 0, "import os\nos.walk(aa + 10)\n\n", metrics={"x": 0, "y": 5})
    b = program(2, 0, "import os\nos.stat(aa + 20)\n" + "\n" * 5, metrics={"x": 4, "y": 5})
    assert distances.code_distance(a, b) == approx(0.5 * 4 / 7 + 0.3 * 2 / 3 + 0.2 * 4 / 32)
    assert distances.text_distance(a, b) == approx(0.7 * 4 / 7 + 0.3 * 4 / 32)
    assert distances.matrix("metric", [a, b]) == [[0, approx(0.5**0.5)], [approx(0.5**0.5), 0]]
    assert distances.matrix("hybrid", [a, b])[0][1] == approx((0.510714 + 0.707107) / 2)
    assert distances.trigram_distance(program(1, 0, "abcd"), program(2, 0, "bcde")) == approx(2 / 3)
    assert unlikeness(program(1, 0, "ab\n"), program(2, 0, "ac\nd\n")) == approx(0.2 + 10 + 1.5)


def test_crowding():
    assert pareto.crowding([(0, 10), (1, 6), (3, 4), (4, 0)]) == approx([math.inf, 0.75 + 0.6, 0.75 + 0.6, math.inf])


@given(points)
def test_layers_peel_off_the_undominated(values):
    left = set(range(len(values)))
    for layer in pareto.layers(values):
        beaten = {
            i
            for i in left
            for j in left
            if values[i] != values[j] and min(map(int.__sub__, values[j], values[i], strict=False)) >= 0
        }
        assert set(layer) == left - beaten
        left = beaten
    assert not left


def test_a_missing_objective_is_the_worst_even_when_it_is_lowered():
    front = pareto.Front({"time": -1}, 5)
    assert [front.add(program(i, 0, metrics=m)) for i, m in enumerate([{}, {"time": 9}, {}])] == [True, True, False]


def test_elite_scores():
    """By fitness they stand at 1, 0.5 and 0. The third is the most novel, and the first the least."""
    members = [program(i, -i, metrics={"x": x}) for i, x in enumerate([1, 0, 4])]
    standings = Standings(members, Blend(0.4, 1, 0.3, 0.2), "metric", {})
    assert standings.novelty == approx([0.5, 0.625, 0.875])
    assert standings.elite_scores == approx([1.4, 0.7 + 0.1, 0.2])


def test_a_newcomer_replaces_its_nearest_and_not_the_worst():
    archive = UnifiedArchive(3, Blend(0.4, 1, 0, 0), "metric", {})
    for i, (score, x) in enumerate([(9, 0), (5, 5), (1, 10), (6, 5.5), (4, 6)]):
        archive.add(program(i, score, metrics={"x": x}))
    assert [member.score for member in archive.standings.members] == [9, 6, 1]


@given(
    st.lists(st.tuples(st.floats(-9, 9), st.integers(0, 4), st.integers(0, 4)), min_size=1),
    st.integers(1, 8),
    st.booleans(),
)
def test_the_archive_keeps_its_size_its_fittest_and_its_front(rows, size, many):
    objectives = {"x": 1, "y": -1} if many else {}
    archive = UnifiedArchive(size, Blend(0.2, 0.3, 0.5, 0.2), "code", objectives)
    for i, (score, x, y) in enumerate(rows):
        before = archive.standings.members
        archive.add(new := program(i, score, text(i), metrics={"x": x, "y": y}))
        both = Standings([*before, new], Blend(0.2, 0.3, 0.5, 0.2), "code", objectives)
        if len(both.protected()) <= size:
            assert all(both.members[i] in archive.standings.members for i in both.protected())
    members = archive.standings.members
    assert len(members) == min(size, len(rows)) and members[0].score == max(rows)[0]


def test_cells_move_with_the_range_and_long_programs_spread_out():
    grid = Grid({"complexity": 4, "speed": 2}, 10)
    for i, (length, speed) in enumerate([(5000, 0.1), (5100, 0.2), (5400, 0.3)]):
        grid.add(program(i, -i, "x" * length, metrics={"speed": speed}))
    assert grid.cells == {0: (0, 0), 1: (1, 1), 2: (3, 1)}
    grid.add(program(3, -3, "x" * 9000, metrics={"speed": 0.9}))
    assert grid.cells == {0: (0, 0), 1: (0, 0), 2: (0, 0), 3: (3, 1)} and grid.owners[0, 0].id == 0


def test_a_full_grid_keeps_a_weak_sole_owner_and_a_fitter_child_expels_an_owner():
    grid = Grid({"x": 2}, 3)
    for i, (score, x) in enumerate([(-50, 1), (9, 0), (8, 0), (7, 0)]):
        grid.add(program(i, score, metrics={"x": x}))
    assert [member.score for member in grid.members] == [9, 7, -50]
    grid.add(program(4, -40, metrics={"x": 1}))
    assert [member.score for member in grid.members] == [9, 7, -40]


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=50), st.integers(2, 8))
def test_the_grid_keeps_its_size_and_its_best(scores, size):
    grid = Grid({"complexity": 3, "diversity": 3}, size)
    for i, score in enumerate(scores):
        grid.add(program(i, score, text(i)))
    assert len(grid.members) <= size and grid.members[0].score == max(scores)
    assert grid.cells.keys() == {member.id for member in grid.members}
    assert all(grid.owners[grid.cells[member.id]].score >= member.score for member in grid.members)


def test_bins():
    def bins(*words):
        return list(blueprint("openevolve_native", *words).search.bins().values())

    assert [bins(), bins("search.archive_size=400"), bins("search.feature_bins=3")] == [[10, 10], [20, 20], [3, 3]]
    assert bins("search.feature_bins.diversity=4") == [10, 4]


def test_leaders_by_example_and_by_objective():
    """The second only ties where the first leads, and an undeclared metric wins nothing."""
    rows = [(3, {"a": 1, "b": 1, "c": 0}, 5), (2, {"a": 1, "b": 0, "c": 0}, 9), (1, {"c": 1}, 5), (0, {}, 1)]
    programs = [program(i, score, examples=scores, metrics={"time": t}) for i, (score, scores, t) in enumerate(rows)]
    assert {id: len(held) for id, held in leads(programs, {}).items()} == {0: 3, 2: 1}
    assert leads(programs, {"time": -1})[3] == [("metric", "time")]


def test_beam_merits_and_pruning():
    beam = policy("beam_search", "search.width=3", "search.depth_penalty=0.5")
    beam.receive(root := program(0, -30, "aaaa"))
    beam.tell(child := program(1, -20, "bbbb", parents=[root]))
    beam.tell(program(2, -10, "cccc", parents=[child]))
    assert beam.merits() == approx([math.exp(-1), 0.5 * math.exp(-0.5), 0])
    beam.tell(program(3, -11, "ccccc", parents=[child]))  # fit, but with the very trigrams of the best
    assert [member.id for member in beam.beam] == [2, 1, 0]


def test_the_bandit_takes_huge_gains_and_unknown_prices():
    bandit, rng = ModelBandit(0.5), random.Random(0)
    for _ in range(3000):
        bandit.submit(model := bandit.choose(["a", "b"], rng))
        bandit.reward(model, 1e9 * (model == "a"), None)
    assert bandit.values(["a", "b"])["a"] > bandit.values(["a", "b"])["b"]
