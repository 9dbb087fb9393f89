"""Comparisons of journals with invented scores, and of real runs."""

import csv
import itertools
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from markdown_it import MarkdownIt
from matplotlib.text import Text

from discover import UserError, compare
from discover.cli.main import main
from discover.records import Reply, Seed, Usage
from discover.report.comparing.statistics import curve, interval_rank
from discover.store.events import Recorded, Replied, Started, Steered, Stopped
from discover.store.journal import Journal
from support import program
from support.server import refusal

STARTED = Started("toy", "program.py", "topk", ("toy",), {}, (Seed({"program.py": "x = 0"}),), evaluator="aaaaaa")
STORED = Path(__file__).parents[1] / "store"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """A run in sweep/, whose seed scores `first` and whose children each take a call and a second."""
    monkeypatch.chdir(tmp_path)
    numbers = itertools.count()

    def run(scores, seed=0, config=(), *, first=0, usd=0.5, reused=False, stop="iterations", more=(), **fields):
        started = replace(STARTED, config={"seed": seed, "iterations": 3} | dict(config), **fields)
        events = [started, Recorded(0, program(0, first, origin="seed"))]
        for id, score in enumerate(scores, 1):
            reply = Reply("toy", "", Usage(cost_usd=usd), reused=reused)
            events += [*[Replied(id, id, 0, (), reply)] * bool(started.models), Recorded(id, program(id, score))]
        (folder := Path("sweep", str(next(numbers)))).mkdir(parents=True)
        journal = Journal(folder / "journal.jsonl")
        for event in [*events, *more, *[Stopped(len(scores), stop)] * bool(stop)]:
            journal.append(event)
        journal.close()
        return folder

    return run


def column(rows, name):
    return [row[name] for row in rows]


def warnings():
    return "\n".join(compare("sweep").warnings)


def texts(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def test_seeds_pool_and_the_command_writes_every_file(write, capsys):
    for seed, best in enumerate([5, 2, 9]):
        write([1, best, 1], seed)
        write([1, 1, 1], seed, search="random", models=())
    assert main(["compare", "sweep", "sweep/0", "-o", "out", "--format", "pdf", "--format", "svg", "--log-x"]) == 0
    said = capsys.readouterr().out
    assert "2 to 9 (75%)" in said and "Warning" not in said
    with Path("out/methods.csv").open() as file:
        ours, control = csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC)
    figures = ("runs", "median", "low", "high", "model_calls", "evaluations", "cost_usd", "seconds")
    assert [ours[name] for name in figures] == [3, 5, 2, 9, 3, 4, 1.5, 3]
    assert [control[name] for name in ("method", "median", "model_calls")] == ["random", 1, 0]
    starts = {path.suffix: path.read_bytes()[:4] for path in Path("out").glob("1-toy.*")}
    assert starts == {".png": b"\x89PNG", ".pdf": b"%PDF", ".svg": b"<?xm"}
    assert b"/Type3" not in Path("out/1-toy.pdf").read_bytes()
    assert "(1-toy.png)" in Path("out/comparison.md").read_text()
    assert len(compare("sweep", "out").runs) == 6  # as a shell's * would name them


@pytest.mark.parametrize("count", [2, 3, 5, 6, 9, 20])
def test_the_interval_holds_the_median_as_often_as_it_says(count):
    dropped, stated = interval_rank(count)
    draws = np.sort(np.random.default_rng(0).exponential(size=(40_000, count)))
    held = [np.mean((draws[:, n] < np.log(2)) & (np.log(2) < draws[:, -1 - n])) for n in (dropped, dropped + 1)]
    assert held[0] == pytest.approx(stated, abs=0.01) and (stated >= 0.95) == (count >= 6) and held[1] < 0.95


def test_a_label_shows_only_what_sets_a_method_apart(write):
    for seed, model, size in itertools.product((0, 1), "ab", (2, 4)):
        incidental = {"llm": {"api_base": f"http://127.0.0.1:{seed}", "temperature": [1, 1.0][seed]}, "output": seed}
        write([1], seed, incidental | {"search": {"islands": size, "migrants": 1}}, models=(model,))
    write([1], config={"search": {"islands": 9}}, search="evox", models=())
    rows = compare("sweep").methods
    assert [(row["method"], row["runs"]) for row in rows] == [
        *((f"topk, {model}, islands={size}", 2) for model in "ab" for size in (2, 4)),
        ("evox, no model", 1),
    ]
    assert rows[-1]["low"] is rows[-1]["confidence"] is None


def test_a_swept_server_or_a_long_value_never_pools(write):
    for port, letter in itertools.product((1, 2), "ab"):
        write([1], config={"llm": {"api_base": f"http://x:{port}"}, "prompt": {"task": "x" * 99 + letter + "x" * 99}})
    labels = column(compare("sweep").methods, "method")
    assert len(set(labels)) == 4 and all(len(label) < 90 and "#" not in label for label in labels)


@pytest.mark.parametrize(
    ("other", "warning", "methods"),
    [
        ({"config": {"iterations": 9}}, "budgets differ", ["topk, iterations=3", "topk, iterations=9"]),
        ({"config": {"budget": {"usd": 2}}, "search": "evox"}, "usd=2 (evox)", ["topk", "evox"]),
        ({"evaluator": "bbbbbb"}, "task versions differ", ["topk, version=aaaaaa", "topk, version=bbbbbb"]),
        ({"config": {"bench": {"n": 5}}}, "compared apart: toy; toy, n=5", ["topk", "topk"]),
        ({"seeds": (Seed({"program.py": "y"}),)}, "initial programs differ", None),
        ({"seed": 0}, "repeats seed 0", ["topk"]),
        ({"more": [Steered(1, "Try harder.")]}, "steered by feedback", ["topk"]),
    ],
)
def test_an_unfair_comparison_is_warned_of(write, other, warning, methods):
    write([1])
    write([2], **{"seed": 1} | other)
    assert warning in warnings() and (not methods or column(compare("sweep").methods, "method") == methods)


def test_failed_and_unfinished_runs_count_and_show(write):
    write([1, 2, 3])
    write([4], 1, stop="error")
    with (write([5, 6], 2, stop=None) / "journal.jsonl").open("a") as file:
        file.write('{"at":3,"program":{"id":')
    write([], 3, stop=None)
    comparison = compare("sweep")
    [row] = comparison.methods
    assert (row["runs"], row["median"], row["incomplete"]) == (3, 4, "1 failed, 1 unfinished, 1 not begun")
    assert all(f"is {state}" in warnings() for state in ("failed", "unfinished", "not begun"))
    assert "n=3, 3 incomplete" in texts(comparison.figure())


def test_a_curve_is_solid_only_as_far_as_every_run_went(write):
    write([1, 2, 7, 7])
    write([3], 1)
    write([1, 5, 5, 5, 5], 2)
    comparison = compare("sweep")
    found = curve(comparison.contests[0].runs, "cost_usd")
    assert dict(zip(found.spent, found.median, strict=True)) == {0: 0, 0.5: 1, 1: 3, 1.5: 5, 2: 5, 2.5: 5}
    figure = comparison.figure()
    solid, dotted, _ = figure.axes[0].lines
    assert (solid.get_linestyle(), max(solid.get_xdata()), max(dotted.get_xdata())) == ("-", 1, 5)
    assert dotted.get_linestyle() != "-" and "Dotted: some runs had ended" in texts(figure)


def test_a_method_without_calls_is_a_level_line_and_alone_needs_no_such_panel(write):
    control = write([1, 4], search="random", models=())
    write([1, 2, 3])
    calls, _, evaluations, _ = compare("sweep").figure().axes
    assert [4, 4] in [list(line.get_ydata()) for line in calls.lines]
    assert [0, 1, 4] in [list(line.get_ydata())[-3:] for line in evaluations.lines]
    assert [axes.get_xlabel() for axes in compare(control).figure().axes] == ["Evaluations", "Seconds"]


def test_an_unknown_cost_is_not_zero_and_a_cached_reply_is_not_free(write):
    write([1, 2], usd=None)
    write([1, 2], search="evox", reused=True)
    comparison = compare("sweep")
    assert [(row["model_calls"], row["cost_usd"]) for row in comparison.methods] == [(2, None), (2, 1)]
    assert " unknown |" in comparison.markdown() and "reply cache" in warnings()
    assert "Cost unknown, and not drawn: topk." in texts(comparison.figure())


def test_no_valid_program_ranks_below_every_score(write):
    for seed, score in enumerate([None, -5, -3]):
        write([score], seed, first=None)
    write([None], first=None, search="evox")
    write([], search="single_shot", stop=None)
    comparison = compare("sweep")
    assert [(row["low"], row["median"], row["best"]) for row in comparison.methods] == [
        (None, -5, -3),
        *[(None, None, None)] * 2,
    ]
    assert "without a valid program" in comparison.save("out").read_text()


def test_names_stay_text(write):
    name = "_=1+1|<script>*b*[x](y) $\\nope{$ `c` &amp;\x1b[31m"
    write([-1], first=-2, task="=cmd()/../..", search=name)
    write([-1], first=-2, task="=cmd()/../..", search="@sum")
    report = compare("sweep").save("out")
    page = MarkdownIt().enable("table").render(report.read_text())
    assert "<td>_=1+1|&lt;script&gt;*b*[x](y) $\\nope{$ `c` &amp;amp;</td>" in page
    with Path("out/runs.csv").open() as file:
        row = list(csv.DictReader(file))[1]
    assert (row["task"], row["method"], row["best_score"]) == ("'=cmd()/../..", "'@sum", "-1.0")
    assert "_=1+1|<script>*b*[x](y) $\\nope{$" in texts(compare("sweep").figure())
    assert len(list(Path("out").glob("*.png"))) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent", "absent does not exist"),
        ("sweep empty", "There is no run in empty"),
        ("cut", "no whole first line"),
        ("damaged", "Line 1 of damaged/journal.jsonl is damaged"),
        ("sweep -o cut/journal.jsonl", "Cannot write to cut/journal.jsonl"),
        ("sweep --min-score nan", "finite"),
    ],
)
def test_a_mistake_is_named(write, capsys, words, message):
    write([1])
    Path("empty").mkdir()
    for name, text in {"cut": '{"task":"to', "damaged": "hello\n"}.items():
        Path(name).mkdir()
        Path(name, "journal.jsonl").write_text(text)
    assert main(["compare", *words.split()]) == 2 and message in capsys.readouterr().err


def test_one_damaged_run_is_left_out_and_named(write):
    write([1])
    with (write([2], 1) / "journal.jsonl").open("a") as file:
        file.write("hello\n")
    assert len(compare("sweep").runs) == 1 and "A run is left out. Line 6 of sweep/1" in warnings()
    with pytest.raises(UserError, match="argument of its own"):
        compare(["sweep"])


@pytest.mark.parametrize("name", ["format_1.jsonl", "format_2.jsonl"])
def test_stored_runs_can_be_compared(tmp_path, name):
    shutil.copy(STORED / name, tmp_path / "journal.jsonl")
    [row] = compare(tmp_path).methods
    assert row["task"] == "toy" and row["model_calls"] >= 4 and row["median"] > 1


def test_a_real_run_agrees_with_its_summary_and_still_pools_after_a_resume(search, resume):
    prices = "llm.input_price=1", "llm.output_price=10"
    search("iterations=2", *prices)
    summary = resume("iterations=3").summary
    Path("out").rename("resumed")
    search("iterations=3", "seed=1", *prices)
    comparison = compare("resumed", "out")
    assert column(comparison.methods, "runs") == [2] and not comparison.warnings
    for name in ("best_score", "seed_score", "iterations", "model_calls", "evaluations", "cost_usd", "seconds"):
        assert comparison.runs[0][name] == summary[name]
    last = pq.read_table("resumed/programs.parquet").to_pylist()[-1]
    assert (last["model_calls"], last["unpriced_calls"]) == (3, 0)


def test_a_job_that_failed_as_it_started_is_named(toy, server, shared_ray):
    server.default = lambda call: refusal(401) if call.body["model"] == "b" else "No idea."
    words = f"-m search=topk +bench=circle_packing llm.model=a,b llm.api_base={server.url} iterations=1 output=sweep"
    assert main([*words.split(), "wandb.mode=disabled"]) == 2
    assert "sweep/1,llm.model=b failed as it started" in warnings()


def test_one_panel_fits_a_column(write):
    write([1])
    comparison = compare("sweep")
    figure = comparison.figure(against="evaluations")
    assert [axes.get_xlabel() for axes in figure.axes] == ["Evaluations"] and figure.get_figwidth() == 3.4
    with pytest.raises(UserError, match="evaluations"):
        comparison.figure(against=["evaluation"])
