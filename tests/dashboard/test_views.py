"""What the server makes of a journal, and whom it answers."""

import contextlib
import json
import shutil
import socket
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from dashboard.shows import append, family, showing, write_run

from discover.cli.main import main
from discover.dashboard import easel
from discover.dashboard.address import open_door
from discover.dashboard.course import MAX_POINTS
from discover.dashboard.lineage import MAX_NODES
from discover.store.events import Recorded
from discover.store.folder import RunFolder
from discover.task import data_folder
from support import program

VIEWS = ("progress", "lineage", "islands", "grid", "front", "notes", "questions", "spending")


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    with showing(family(tmp_path_factory.mktemp("run"), "size")) as client:
        yield client


def test_progress(ask):
    state, data = ask("state"), ask("progress")
    assert (state["best_id"], state["cost"], state["live"], state["record"]["score"]) == (4, "$1.00", False, 6)
    assert (data["best"]["id"], data["best"]["x"], data["failed"]["id"]) == ([0, 1, 2, 4], [0, 1, 1, 3], [3])
    assert [(mark["topic"], mark["x"]) for mark in data["marks"]] == [("strategy", 1)]
    assert ask("progress", hidden=["tune"], island=0)["scored"]["id"] == [1, 0]
    assert ask("progress", axis="dollars")["best"]["x"] == [0, 0.25, 0.25, 1]


@pytest.mark.parametrize(("hidden", "descent"), [([], [4, 2, 1, 0]), (["tune"], [4, 1, 0])])
def test_a_descent_goes_on_through_hidden_origins(ask, hidden, descent):
    tree = ask("lineage", id=4, hidden=hidden)
    assert [tree["id"][i] for i in tree["line"]] == descent
    assert tree["id"][tree["mate"][tree["id"].index(5)]] == 1
    assert len(set(zip(tree["x"], tree["y"], strict=True))) == len(descent) + 2


def test_islands_front_and_grid(ask):
    islands = ask("islands")
    assert [(each["programs"], each["best"]["id"]) for each in islands["islands"]] == [(2, [1, 2]), (3, [4])]
    assert islands["arrows"] == [{"x": 1, "source": 0, "target": 1, "programs": [2]}]
    front = ask("front", x="size", x_sign=-1)
    assert front["front"]["id"] == front["kept"]["id"] == [1, 2, 4]
    assert ask("front", x="size")["front"]["id"] == [0, 4]
    grid = ask("grid", x="size", y="complexity")
    assert (grid["id"], grid["column"]) == ([1, 5, 2, 4, 0], [0, 2, 5, 7, 9])
    assert ask("grid", x="complexity", y="complexity")["id"] == [4]
    assert ask("grid", x="absent")["measured"] == 0


def test_spending_and_failures(ask):
    data = ask("spending")
    assert [(each["name"], each["cost"]) for each in data["purposes"]] == [("programs", "$0.75"), ("size", "$0.25")]
    assert data["causes"] == [["error", "Error #: size", 1, 3]]
    [call] = ask("questions")["items"]
    assert ask("event", place=call["place"])["messages"] == [{"role": "user", "content": "Asked size"}]


def test_a_program_of_several_files(ask):
    found = ask("program", id=4)
    assert {path: "".join(text for _, text in tokens) for path, tokens in found["files"]} == {
        "program.py": "x = 4\n# size\n",
        "lib/size.txt": "size",
    }
    [(parent, [(path, lines)])] = found["diffs"]
    assert (parent, path, lines[1:3]) == (2, "program.py", ["-x = 2", "+x = 4"])
    assert [call["reply"]["text"] for call in found["calls"]] == ["Said size"]


def test_bad_requests(ask):
    assert "no program 99" in ask.refusal("program", id=99)
    assert "No note or call" in ask.refusal("event", place=5)
    assert "Cannot take" in ask.refusal("progress", axis="place")
    assert "under way" in ask.refusal("feedback", text="Too late.")
    assert "--model" in ask.refusal("summary", id=4)
    assert [ask.request("POST", path, "{}")[0] for path in ("/api/1/state", "/api/0/absent")] == [404, 404]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": None}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "rebound.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),  # a tunnel
    ],
)
def test_only_its_own_page_is_answered(ask, headers, status):
    found, _, sent = ask.request("POST", "/api/0/state", "{}", **headers)
    assert found == status
    assert "script-src 'self';" in sent["Content-Security-Policy"] and "Access-Control-Allow-Origin" not in sent


def test_a_large_run_is_thinned_and_zooming_finds_the_rest(tmp_path):
    rng, made = np.random.default_rng(0), [program(0, 0.5, origin="seed")]
    for id in range(1, 5000):
        made.append(program(id, rng.random(), origin="diff" if id == 2500 else "tune", parents=[made[id // 2]]))
    with showing(write_run(tmp_path, [Recorded(0, each) for each in made])) as ask:
        drawn = ask("progress", axis="program")["scored"]["id"]
        assert len(drawn) <= MAX_POINTS and {2500, ask("state")["best_id"]} <= {*drawn}
        assert sorted(ask("progress", axis="program", x_range=[100, 599])["scored"]["id"]) == [*range(100, 600)]
        tree = ask("lineage", id=4096)
        assert len(tree["id"]) <= MAX_NODES and len(tree["line"]) == 14


@pytest.mark.parametrize("scores", [[], [None], [1e308, -1e308, 0.0]])
def test_runs_with_little_or_odd_in_them(tmp_path, scores):
    events = [Recorded(0, program(id, score, metrics={"big": 10**400})) for id, score in enumerate(scores)]
    with showing(write_run(tmp_path, events)) as ask:
        assert all(ask(view) for view in VIEWS) and ask("grid", y="diversity")["total"] == len({*scores} - {None})


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_stored_journals(tmp_path, name):
    shutil.copy(Path(__file__).parents[1] / f"store/{name}.jsonl", tmp_path / "journal.jsonl")
    with showing(folder := RunFolder(tmp_path)) as ask:
        assert all(ask(view) for view in VIEWS)
        assert ask("program", id=ask("state")["best_id"])["evaluation"]["score"] == folder.tally().best.score


def test_a_journal_that_is_half_written_grows_is_damaged_and_is_replaced(tmp_path):
    folder = write_run(tmp_path, [Recorded(0, program(0, 1.0)), Recorded(0, program(1, 2.0))])
    whole = folder.journal.read_bytes()
    folder.journal.write_bytes(whole[:-20])
    with showing(folder) as ask:
        assert (ask.state()["programs"], ask.state()["live"]) == (1, False)
        folder.journal.write_bytes(whole)
        with contextlib.closing(folder.lock()):
            assert (ask.state()["programs"], ask.state()["live"]) == (2, True)
        folder.journal.write_bytes(whole + b"nonsense\n")
        assert "Line 4" in ask.state()["damage"] and ask("progress")["best"]["id"] == [0, 1]
        folder.journal.unlink()
        assert "No such file" in ask.state()["damage"]
        write_run(tmp_path, [Recorded(0, program(id, 1.0)) for id in range(3)], task="next")
        assert [ask.state()[name] for name in ("task", "programs", "damage")] == ["next", 3, ""]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["."], "There is no run in"),
        (["absent"], "There is no run in"),
        (["other"], "Line 1 of"),
        (["run", "seed=1"], "no effect on a view"),
        (["run", "--port", "70000"], "monitor.port"),
        (["run", "--api-base", "http://localhost:1"], "no model"),
    ],
)
def test_mistakes(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    if words != ["."]:
        family("run")
        Path("other").mkdir()
        Path("other/journal.jsonl").write_text("a diary\n")
    assert main(["view", *words]) == 2
    assert message in capsys.readouterr().err


def test_a_port_in_use(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        door = open_door("127.0.0.1", port := taken.getsockname()[1])
    with door.listener:
        assert f":{port}/" not in door.url and f"(port {port} is in use): {door.url}" in capsys.readouterr().err


def test_a_lucky_gain_is_no_new_best_of_its_origin(tmp_path):
    children = [replace(program(1, 3.0), origin="tune", lucky=True), replace(program(2, 2.0), origin="diff")]
    with showing(write_run(tmp_path, [Recorded(0, each) for each in (program(0, 1.0), *children)])) as ask:
        ask("state")
        assert ["tune", 1, 0, 0] in ask("spending")["origins"]


def test_a_strangers_scorer_is_run_only_on_trust(tmp_path):
    (scorer := tmp_path / "own/scorer.py").parent.mkdir()
    scorer.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nprint('noise')\ndef draw(a, axes): axes.plot(1 / a, 1)")
    config = {"bench": {"folder": str(scorer.parent), "function": "solve"}}
    answers = [Recorded(0, program(id, 1.0, answer=answer)) for id, answer in enumerate(("1", None, "0"))]
    folder = write_run(tmp_path / "run", answers, config=config)
    with showing(folder) as ask:
        assert "--trust" in ask.refusal("picture", id=0) and not (tmp_path / "ran").exists()
    with showing(folder, trusted=True) as ask:
        assert "ZeroDivisionError" in ask.refusal("picture", id=2)
        assert "No answer was kept" in ask.refusal("picture", id=1)
        assert ask("picture", id=0).startswith(b"\x89PNG")


def test_a_strangers_run_has_no_data_loaded_for_a_benchmark_without_pictures(monkeypatch):
    monkeypatch.setattr(easel, "prepare", lambda *_: pytest.fail("it could download"))
    folder, params = data_folder("benchmarks") / "prompt_optimization", {"source": "generated", "corpus": "published"}
    assert easel.draw(str(folder), params, "[]", trusted=False) == ("", "This benchmark draws no picture.")


def test_a_shipped_benchmark_draws_each_answer(tmp_path):
    config = {"bench": {"folder": "circle_packing", "function": "run_packing", "n": 1}}
    folder = write_run(tmp_path, [], config=config)
    for id, radius in enumerate((0.1, 0.5)):
        append(folder, Recorded(0, program(id, radius, answer=json.dumps([[[0.5, 0.5]], [radius]]))))
    with showing(folder) as ask:
        assert ask("picture", id=0) != ask("picture", id=1)
