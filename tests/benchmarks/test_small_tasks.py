"""function_minimization, web_scraper and mlx_attention."""

import json
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from discover.bench.instance import prepare
from discover.errors import UserError
from discover.task import data_folder
from support.runs import need

THOROUGH = """
import numpy as np, scipy.optimize
def run_search(f, bounds, budget):
    starts = sorted(np.mgrid[-4:4:20j, -4:4:20j].reshape(2, -1).T, key=lambda p: f(*p))[:12]
    return min((scipy.optimize.minimize(lambda p: f(*p), start) for start in starts), key=lambda r: r.fun).x
"""
LABELS = [{"name": "put", "parameters": ["key", "*values"]}, {"name": "get", "parameters": []}]
BUILT_IN = """
import mlx.core as mx
def qwen3_custom_gqa_attention(q, k, v, scale, mask):
    {}
    return mx.fast.scaled_dot_product_attention(q, k, v, scale=scale, mask=mask)
"""


def test_no_point_lies_below_the_minimum(bench):
    scorer, side = bench("function_minimization").scorer, np.linspace(-9, 9, 901)  # beyond, the bowl is above 4
    landscape, lowest = scorer["landscape"], scorer["LOWEST"]
    assert landscape(side + 1j * side[:, None]).min() > landscape(lowest) == pytest.approx(-1.5186858408)


def test_a_thorough_search_finds_every_minimum_and_a_constant_does_not(bench):
    assert bench("function_minimization", "bench.cases=2", "bench.budget=9999").run(THOROUGH).score > 0.9999
    assert bench("function_minimization").run("def run_search(*_): return -1.704, 0.678, -1.519").score < 0.5


@pytest.mark.parametrize(
    ("body", "feedback"),
    [
        ("[f(0, 0) for _ in range(budget)]", ""),
        ("[f(0, 0) for _ in range(budget + 1)]", "more than 100 times"),
        ("f(float('nan'), 0)", "finite real numbers"),
        ("return 0, float('inf')", "finite real numbers"),
        ("return 0", "must return (x, y"),
        ("f(1 / 0, 0)", 'program.py", line 2'),
    ],
)
def test_a_search_keeps_to_its_budget_and_to_numbers(bench, body, feedback):
    text = f"def run_search(f, bounds, budget):\n    {body}\n    return 0, 0"
    evaluation = bench("function_minimization", "bench.cases=2").run(text)
    assert feedback in evaluation.feedback and (evaluation.score is None) == bool(feedback)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for name in "ab":
        (folder / f"{name}.html").write_text(f"<h1>Page {name}</h1>\n<dt>put(key, *values)</dt>")
        (folder / f"{name}.json").write_text(json.dumps(LABELS if name == "a" else LABELS[:1]))
    return folder


@pytest.fixture
def scraper(bench, pages):
    return bench("web_scraper", f"bench.source={pages}", f"sandbox.read=[{pages}]")


@pytest.mark.parametrize(
    ("found", "f1"),
    [
        ([{"name": "db.put", "parameters": [{"name": "key"}, "values"]}, LABELS[1]], 1),
        ([{"name": "put", "parameters": ["x", "y"]}, LABELS[1]], 3 / 4),
        ([*LABELS, *LABELS], 2 / 3),
        ([{"name": "", "parameters": []}], 0),
        ([], 0),
    ],
)
def test_names_and_parameters_are_compared_and_inventions_cost(scraper, found, f1):
    assert scraper.score([found])["combined_score"] == pytest.approx(f1)


def test_what_is_no_list_of_functions_is_refused(scraper):
    for junk in (None, "put", [None], [{"name": "put"}], [{"name": "put", "parameters": [{}]}]):
        assert "must" in scraper.refusal([junk])


def test_the_winner_meets_pages_that_the_search_cannot_see(scraper, pages, landlock):
    assert "Page a" in scraper.task.statement and "Page b" not in scraper.task.statement
    assert (scraper.seeded.score, scraper.run_held_out(scraper.seed).score) == (2 / 3, 1)
    reader = f"open({scraper.task.held_out.params['data']!r})"
    assert "PermissionError" in scraper.run_held_out(reader).feedback
    for text in (reader, f"open('{pages}/b.html')", f"open('{pages}/a.json')"):
        assert "The sandbox hides" in scraper.run(text).feedback


def test_pages_may_be_saved_in_other_ways_and_a_gap_is_named(pages, tmp_path):
    def read(folder):
        return prepare(data_folder("benchmarks") / "web_scraper", {"source": str(folder), "pages": 24})

    for path in pages.iterdir():
        (tmp_path / path.name).write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    (tmp_path / "a.json").rename(tmp_path / "A.JSON")
    assert read(tmp_path).params == read(pages).params
    (tmp_path / "b.json").unlink()
    with pytest.raises(UserError, match=r"no b\.json beside"):
        read(tmp_path)
    with pytest.raises(UserError, match="has 0 pages"):
        read(tmp_path / "nowhere")


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("web_scraper", "bs4", "scraper"), ("mlx_attention", "mlx.core", "mlx")]
)
def test_a_missing_extra_is_named_with_its_command(bench, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UserError, match=rf"pip install 'discover-evolve\[{extra}\]'"):
        bench(name, "seed=1")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "feedback"),
    [
        ("pass", ""),
        ("k, v = mx.tile(k, (1, 2, 1, 1)), mx.tile(v, (1, 2, 1, 1))", "is wrong"),
        ("mask = 'causal' if mask is None else mask", "keys=7"),
        ("mask = mask if isinstance(mask, str) else None", "boolean"),
        ("mask = mx.tri(q.shape[2], k.shape[2], 0, mx.bool_) if isinstance(mask, str) else mask", "keys=37"),
        ("v = v * 1.05", "is wrong"),
        ("v = v * float('nan')", "off by nan"),
        ("q = q.astype(mx.float32)", "of bfloat16"),
        ("k, v = vars(mx).setdefault(str(k.shape), (k, v))", "keys=128"),
    ],
)
def test_attention_is_checked_numerically(bench, change, feedback):
    need(find_spec("mlx"), "the mlx extra")
    task = bench("mlx_attention", "bench.device=cpu", "bench.context=128", "bench.prefill=8", "bench.rounds=1")
    evaluation = task.run(BUILT_IN.format(change))
    assert feedback in evaluation.feedback and evaluation.status == ("invalid" if feedback else "ok")
