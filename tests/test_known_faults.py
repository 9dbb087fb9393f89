"""Faults that other tools of this kind have had, and that no test of a single part would catch."""

import json
import random
import subprocess
import sys
from importlib.util import find_spec

import pytest

from support.runs import need
from support.server import assign
from support.simulation import Simulation

WITH_ISLANDS = ["islands", "adaevolve", "openevolve_native", "shinka_native"]
COMPARISON = """\
import types, torch
from unittest import mock
from discover.kernels import compare
from discover.kernels.expected import Expected

output = torch.ones(10_000)
subject = types.SimpleNamespace(ask=lambda _, index, start: ({}, [compare.to_bytes(output[start:][:4000] + 1e-6)]))
with mock.patch.object(compare, "CHUNK", 4000), mock.patch.object(compare, "excess", wraps=compare.excess) as excess:
    Expected(None, [], [output], None, 1e-4, 0).check_whole(subject)
print([call.args[0].numel() for call in excess.call_args_list])
"""


@pytest.mark.parametrize("name", WITH_ISLANDS)
def test_a_parent_is_of_its_childs_island_or_has_migrated_there(name):
    run = Simulation(name, in_flight=4).run(40)
    arrived = {(move.island, migrant.id) for move in run.moves for migrant in move.programs}
    pairs = [(child.island, run.programs[child.parents[0]]) for child in run.children]
    assert len({island for island, parent in pairs if not parent.is_seed}) > 1
    assert all(parent.is_seed or parent.island == island or (island, parent.id) in arrived for island, parent in pairs)


@pytest.mark.parametrize("name", WITH_ISLANDS)
def test_a_search_neither_uses_nor_seeds_the_global_generator(name):
    state = random.getstate()
    Simulation(name, in_flight=4).run(20)
    assert random.getstate() == state


@pytest.mark.slow
def test_failures_rank_below_a_negative_score_and_leave_valid_json(search, server, toy):
    (toy / "seed.py").write_text((toy / "seed.py").read_text().replace("return guess()", "return -guess()"))
    server.script = [assign("float('inf')"), assign("None"), assign("5")]
    run = search("iterations=3")
    assert [program.score for program in run.programs] == [-1, None, None, -5] and run.summary["best_score"] == -1
    for text in [(toy / "out/summary.json").read_text(), *(toy / "out/journal.jsonl").read_text().splitlines()]:
        json.loads(text, parse_constant=pytest.fail)


@pytest.mark.slow
def test_a_bandit_takes_in_a_model_that_is_added_on_resume(search, resume, server):
    search("-s", "shinka_native", "iterations=3", "llm.models=[first,second]")
    run = resume("iterations=6", "llm.models=[added,second,first]")
    assert run.folder.name == "out" and run.summary["iterations"] == 6
    assert [call.body["model"] for call in server.calls][3] == "added"


@pytest.mark.slow
def test_a_kernels_output_is_never_compared_whole():
    need(find_spec("torch"), "the kernels extra")
    assert json.loads(subprocess.check_output([sys.executable, "-c", COMPARISON])) == [4000, 4000, 2000]
