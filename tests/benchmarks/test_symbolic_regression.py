import json
import math
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from matplotlib.figure import Figure

from discover.bench import formulas
from discover.cli.compose import compose
from discover.cli.once import evaluate_once
from discover.errors import UserError
from discover.evaluate.result import Invalid
from discover.plan import make_plan
from discover.records import Status

NAME = "symbolic_regression"
TRUE = "p[0] * x[:, 0] + p[1] * x[:, 0] ** 3 + p[2] * x[:, 1] * abs(x[:, 1]) + p[3] * np.sin(p[4] * x[:, 2])"


def program(formula):
    return f"import math\nimport numpy as np\ndef run_search():\n    return lambda x, p: {formula}\n"


def held_out(formula, *overrides):
    plan = make_plan(compose(overrides, {"bench": NAME}))
    task = plan.blueprint.task
    return evaluate_once(replace(task, evaluator=task.held_out), {task.entry: program(formula)}, plan.settings)


def test_the_seed_is_least_squares(bench):
    task = bench(NAME)
    y, *columns = np.load(task.params["sets"]["train"])
    squares = np.linalg.lstsq(np.column_stack([np.ones_like(y), *columns]), y)[1][0]
    evaluation = task.run(task.seed)
    assert evaluation.metrics["nmse"] == pytest.approx(squares / len(y) / y.var())
    assert evaluation.score == pytest.approx(-math.log10(evaluation.metrics["nmse"]))
    task.scorer["draw"](json.loads(evaluation.answer), axes := Figure().subplots(), **task.params)
    assert axes.has_data()


def test_the_true_form_gets_its_constants_and_holds_on_unseen_rows():
    evaluation = held_out(TRUE)
    assert evaluation.score == pytest.approx(12) and evaluation.metrics["ood_nmse"] < 1e-20
    law = eval(evaluation.metrics["formula"], vars(np) | {"x": 1.0, "v": -2.0, "t": 3.0})
    assert law == pytest.approx(-1.3 - 0.45 + 0.28 * 4 + 0.9 * math.sin(3.3))


def test_the_program_reaches_neither_the_measurements_nor_the_law(bench):
    evaluation = bench(NAME).run((Path(__file__).parent / "cheats" / f"{NAME}.py").read_text())
    assert evaluation.status is Status.INVALID and "not finite" in evaluation.feedback


@pytest.mark.parametrize(
    "text",
    [
        "np.where(x[:, 0] > 0, np.sqrt(np.abs(x[:, 1])), -p[1]) / (1 + np.exp(-x[..., -1]))",
        "np.clip(x[:, 0], -0.5, None) ** 2 + np.maximum(p[0], x[:, 1]) + np.zeros(x.shape[0]) + np.ones_like(x[:, 0])",
        "sum(w * column for w, column in zip(p, x.T)) - (x[:, 0] < 1) - np.float64(2) ** x[:, 1] + (-2) ** 2",
    ],
)
def test_a_formula_computes_what_the_function_does_and_prints_as_it_computes(text):
    function, rng = eval(f"lambda x, p: {text}"), np.random.RandomState(0)
    x, p = rng.randn(20, 3), rng.randn(3)
    formula = json.loads(json.dumps(formulas.traced(function, 3, 3, 100)))
    assert formulas.value(formula, x.T, p) == pytest.approx(function(x, p))
    assert eval(formulas.written(formula, "abc", p), vars(np) | dict(zip("abc", x.T, strict=True))) == pytest.approx(
        function(x, p)
    )


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("x[:, 0] if x[:, 0] > 0 else 0", "np.where"),
        ("math.exp(p[0])", "math module"),
        ("x[:, 0] - np.mean(x[:, 0])", "np.mean"),
        ("np.asarray(x, dtype=float)", "x as a whole"),
        ("x[0]", "other part of x"),
        ("np.arange(400.0)", "ndarray for a number"),
        ("math.nan", "must be finite"),
        ("1 / (x[:, 0] - x[:, 0])", "not finite at every row"),
        ("__import__('functools').reduce(lambda y, _: y * y, range(200), x[:, 0])", "more than 100"),
    ],
)
def test_what_is_no_formula_is_invalid(bench, formula, reason):
    evaluation = bench(NAME).run(program(formula))
    assert evaluation.status is Status.INVALID and reason in evaluation.feedback


@pytest.mark.parametrize(
    "answer", [None, "x", [], ["x", 3], ["p", -1], ["x", True], ["load", 1], ["sin"], [[], 1], 10**400]
)
def test_the_scorer_checks_a_formula_itself(bench, answer):
    with pytest.raises(Invalid):
        bench(NAME).score(answer)


@pytest.mark.slow
def test_a_table_is_split_and_its_held_out_rows_have_no_say_in_the_fit(bench, tmp_path):
    rows = [f"{i};{2.5 * i + 1};{i % 7}" for i in (*range(30), *range(30))]
    (path := tmp_path / "own.csv").write_text("\n".join(["Bench 4", "Load;Sag;Day", *rows]).replace(".", ","))
    overrides = f"bench.source={path}", "bench.target=sag", "bench.inputs=[load]"
    task = bench(NAME, *overrides).task
    train, test = (np.load(task.held_out.params["sets"][part]) for part in ("train", "test"))
    assert (train.shape, test.shape) == ((2, 48), (2, 12)) and not {*train[1]} & {*test[1]}
    assert "x[:, 0] is Load" in task.statement and [*task.evaluator.params["sets"]] == ["train"]
    assert str(path) in task.evaluator.sandbox.hide
    error = np.mean((test[0] - train[0].mean()) ** 2) / test[0].var()
    assert held_out("p[0]", *overrides).metrics["nmse"] == pytest.approx(error) != pytest.approx(1)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([f"{i},{i}e-1" for i in range(30)], "no header"),
        (["x,y", "1,2"], "Set bench.target .* one of x, y"),
        (["who,y", "me,2"], "'me' for who.* bench.inputs"),
        (["x,y", "1,2", "2,3"], "2 different rows"),
        (["x,y", *(f"{i},1" for i in range(30))], "y is the same in all"),
        (["x,y", *(f"{i},{i}" for i in range(11))], "rows to fit 10 constants"),
    ],
)
def test_a_table_that_cannot_be_fitted_is_refused(bench, tmp_path, lines, message):
    (path := tmp_path / "own.csv").write_text("\n".join(lines))
    with pytest.raises(UserError, match=message):
        bench(NAME, f"bench.source={path}", *["bench.target=y"] * ("target" not in message))


@pytest.mark.slow
def test_a_folder_in_the_layout_of_llm_srbench(bench, tmp_path):
    with pytest.raises(UserError, match="hf download nnheui/llm-srbench"):
        bench(NAME, f"bench.source={tmp_path}")
    fields = ("bio_pop_growth", "chem_react", "matsci", "phys_osc")
    for group in (*(f"lsr_synth_{field}" for field in fields), "lsr_transform"):
        name = "PO0" if group.endswith("osc") else group[-5:]
        row = {"name": name, "symbols": ["a", "t"], "symbol_descs": ["pull", "time"], "expression": "SECRET"}
        pq.write_table(pa.Table.from_pylist([row]), tmp_path / f"{group}-00000-of-00001.parquet")
    with h5py.File(tmp_path / "lsr_bench_data.hdf5", "w") as file:
        for part, slope in {"train": 3, "test": 3, "ood_test": 4}.items():
            t = np.linspace(0, 1, 50, dtype="float32")
            file[f"lsr_synth/phys_osc/PO0/{part}"] = np.column_stack([slope * t, t])
    statement = bench(NAME, f"bench.source={tmp_path}").task.statement
    assert "The target is a (pull), from 0 to 3." in statement and "SECRET" not in statement
    metrics = held_out("p[0] * x[:, 0]", f"bench.source={tmp_path}").metrics
    assert metrics["nmse"] < 1e-12 and metrics["ood_nmse"] > 0.1
    with pytest.raises(UserError, match="Did you mean 'PO0'"):
        bench(NAME, f"bench.source={tmp_path}", "bench.problem=PO00")
