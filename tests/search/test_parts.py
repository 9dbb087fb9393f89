import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover.search.population import Population, tournament
from discover.search.ring import Ring
from discover.search.topk import TopK
from support import program


@given(st.lists(st.none() | st.floats(-9, 9), min_size=1), st.integers(1, 5))
def test_a_population_keeps_the_fittest_once_each(scores, size):
    population = Population(size)
    for i, score in [*enumerate(scores)] * 2:
        population.add(program(i, score))
    fittest = sorted((score for score in scores if score is not None), reverse=True)[:size]
    assert [member.score for member in population.members] == (fittest or [None])


def test_a_tournament_of_two_among_three_picks_them_5_to_3_to_1():
    population, rng = Population(3), random.Random(0)
    for score in (-1, 0, 1):
        population.add(program(score, score))
    wins = Counter(tournament(population.members, 2, rng).score for _ in range(9000))
    assert [wins[1], wins[0], wins[-1]] == pytest.approx([5000, 3000, 1000], abs=150)


def test_topk_builds_on_the_best_with_the_next_as_context():
    policy = TopK(context_programs=2).policy(None)
    for i, score in enumerate([3, 9, 1, 7]):
        policy.tell(program(i, score))
    job = policy.ask(None)
    assert [member.score for member in (job.parent, *job.context)] == [9, 7, 3]


def test_an_elite_goes_to_the_next_island_once():
    ring = Ring(islands=3, interval=2, migrants=1)
    moves = [ring.tell(program(i, score, island=2)) for i, score in enumerate([5, 1, 2, None, 8, 3])]
    assert [[(move.target, move.programs[0].score) for move in step] for step in moves] == [
        [],
        [(0, 5)],
        [],
        [],
        [],
        [(0, 8)],
    ]
