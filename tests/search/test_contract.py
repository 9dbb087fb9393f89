"""What every algorithm in conf/search must do."""

import gc
import random
from collections import Counter
from types import FunctionType, ModuleType

import pytest

from discover.cli.compose import options
from discover.records import Question
from support.simulation import Simulation, draft_of, measured

ENGINES = {"gepa", "openevolve", "shinkaevolve"}  # they have no policy: see tests/interop/test_engines.py
pytestmark = pytest.mark.parametrize("name", sorted({*options("search")} - ENGINES))


def mixed(seed):
    """Failures, ties, and scores of both signs and any size."""
    rng = random.Random(seed)
    return lambda offer, parent: rng.choice([None, 0.0, -1e300, 1e300, *(rng.uniform(-9, 9) for _ in range(6))])


@pytest.mark.parametrize("in_flight", [1, 16])
def test_results_come_in_any_order_and_a_failure_is_never_built_on(name, in_flight):
    run = Simulation(name, seed=-100, judge=mixed(in_flight), in_flight=in_flight).run(200)
    children = [child for child in run.children if child.origin != "repair"]
    assert all(run.programs[parent].score is not None for child in children for parent in child.parents)
    assert all(len(set(child.parents)) == len(child.parents) > 0 for child in run.children)
    assert sum("Failed (" in prompt for prompt in run.prompts()) == sum("which failed as" in p for p in run.prompts())


@pytest.mark.parametrize("seed", [1.0, None])
def test_failures_only(name, seed):
    run = Simulation(name, seed=seed, judge=lambda *_: None, in_flight=4).run(80)
    assert {child.parents[0] for child in run.children if child.origin != "repair"} == {0} or seed is None
    assert all(child.parents for child in run.children)


def test_it_starts_from_nothing(name):
    if name == "random":
        pytest.skip("has no model to write a first program")
    run = Simulation(name, seed="none", in_flight=4).run(60)
    assert run.children[0].parents == () and run.children[-1].parents


def test_it_climbs_through_negative_scores(name):
    rng = random.Random(0)
    run = Simulation(name, seed=-1000, judge=lambda _, parent: parent.score + rng.gauss(0, 1), answers={}).run(300)
    assert max(child.score for child in run.children) > -995  # no single step gets that far


def test_new_actors_that_hear_the_journal_go_on_as_the_old_ones_would(name):
    straight, broken = (Simulation(name, judge=mixed(0), in_flight=6) for _ in range(2))
    straight.run(150)
    for _ in range(3):
        broken.run(50).restart()
    assert (broken.offers, broken.moves, broken.notes) == (straight.offers, straight.moves, straight.notes)


@pytest.mark.parametrize("model", ["toy", "none"])
def test_actors_go_on_from_a_snapshot_as_the_old_ones_would(name, model):
    if (name, model) == ("single_shot", "none"):
        pytest.skip("needs a model")
    straight, broken = (Simulation(name, f"llm.model={model}", judge=mixed(0), in_flight=6) for _ in range(2))
    straight.run(160)
    for _ in range(4):
        broken.run(40).thaw()
    assert (broken.offers, broken.moves, broken.notes) == (straight.offers, straight.moves, straight.notes)


def reachable(*roots):
    """A count of the objects, and of the entries that they hold."""
    seen, pending, size = set(), list(roots), 0
    while pending:
        if id(item := pending.pop()) not in seen and not isinstance(item, type | ModuleType | FunctionType):
            seen.add(id(item))
            pending += (found := gc.get_referents(item))
            size += 1 + max(len(found), len(item) if isinstance(item, dict | set) else 0)
    return size


def test_memory_is_bounded(name):
    small = {"openevolve_native": ["search.population_size=50"], "evox": ["search.population_size=20"]}
    small |= {
        "evox_adaevolve": ["search.population_size=20", "search.first.population_size=4"],
        "beam_search": ["search.width=2"],
    }
    run = Simulation(name, *small.get(name, ()), "prompt.attempts=1", judge=mixed(0), in_flight=4)
    sizes = []
    for _ in range(2):
        run.run(1200 if name == "beam_search" else 500)
        sizes.append(reachable(run.migration, *(island.policy for island in run.islands)))
    assert sizes[1] - sizes[0] < 600


def test_every_island_grows_and_migrants_are_never_copied(name):
    run = Simulation(name, in_flight=8).run(600)
    assert set(Counter(child.island for child in run.children[-300:])) == set(range(len(run.islands)))
    arrivals = [(move.island, migrant.id) for move in run.moves for migrant in move.programs]
    assert len(set(arrivals)) == len(arrivals)
    assert all(migrant.island == move.source != move.island for move in run.moves for migrant in move.programs)


def test_a_useless_guide_holds_up_no_proposal(name):
    run = Simulation(name, judge=lambda *_: -1, answers={}, in_flight=8).run(200)
    questions = [offer for offer in run.offers if isinstance(offer.proposal, Question)]
    unusable = [note for note in run.notes if note.topic == "unusable"]
    assert len(questions) < 80 and len(unusable) == len([offer for offer in questions if offer.ticket not in run.open])


def test_objectives_reach_the_prompts(name):
    rng = random.Random(0)
    run = Simulation(
        name,
        "objectives={speed:max,size:min}",
        seed=measured(0, speed=0, size=0),
        judge=lambda *_: measured(rng.random(), speed=rng.random(), size=rng.random()),
        in_flight=4,
    ).run(100)
    assert all("raise speed, lower size." in prompt for prompt in run.prompts()) and (run.prompts() or name == "random")


def test_without_a_model_it_asks_none(name):
    if name == "single_shot":
        pytest.skip("needs a model")
    run = Simulation(name, "llm.model=none", in_flight=4).run(100)
    assert {draft_of(offer).origin for offer in run.offers} <= {"tune", "mutate", "crossover"}
