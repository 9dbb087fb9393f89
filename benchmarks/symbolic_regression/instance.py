import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np

from discover.bench.data import GENERATED, PUBLISHED, Published, cached, require, workload_name
from discover.bench.instance import Instance, between
from discover.bench.judge.jail import warn_of_gaps
from discover.bench.tables import Decimal, numbers, read_rows
from discover.errors import UserError, unknown
from discover.evaluate.answers import MAX_SIZE
from discover.text import digest

SYNTHETIC = ("bio_pop_growth", "chem_react", "matsci", "phys_osc")
GROUPS = {f"lsr_synth_{field}": f"lsr_synth/{field}" for field in SYNTHETIC} | {"lsr_transform": "lsr_transform"}
LISTS = tuple(f"data/{name}-00000-of-00001.parquet" for name in GROUPS)
SRBENCH = Published("nnheui/llm-srbench", (*LISTS, "lsr_bench_data.hdf5"))
MIN_ROWS, HELD_OUT_SHARE = 10, 0.2


@dataclass(frozen=True)
class Problem:
    """The target comes first, among the names and among each set's rows."""

    names: list[str]
    meanings: list[str]
    sets: dict[str, np.ndarray]
    origin: tuple[Path, ...]  # which gives away the law, or the held-out rows


def prepare(
    source: str,
    problem: str,
    target: str | None,
    inputs: list[str] | None,
    decimal: Decimal,
    constants: Annotated[int, between(0, 50)],
    max_size: Annotated[int, between(1, 300)],
) -> Instance:
    """`source` may also be a table of the user's own."""
    root = Path(source).expanduser()
    if source == GENERATED:
        found = _spring()
    elif source == PUBLISHED or root.is_dir():
        found = _srbench(source, problem)
    else:
        found = _own(root, target, inputs, decimal)
    _check(found, source, constants)
    files = {part: _saved(rows) for part, rows in found.sets.items()}
    name = GENERATED if source == GENERATED else workload_name(source, digest([file.stem for file in files.values()]))
    name = f"{problem}, {name}" if source == PUBLISHED else name
    sets, train = {part: str(file) for part, file in files.items()}, files.pop("train")
    limits = {"constants": constants, "max_size": max_size}
    params = {"name": name, "sets": {"train": str(train)}, "names": found.names, **limits}
    warn_of_gaps()
    return Instance(
        workload=name,
        params=params,
        read=(train,),
        hide=found.origin,
        statement=_statement(found),
        held_out=Instance(params=params | {"sets": sets}, read=tuple(files.values())),
    )


def _saved(rows: np.ndarray) -> Path:
    np.save(file := io.BytesIO(), np.ascontiguousarray(rows, float))
    return cached(file.getvalue(), ".npy")


def _check(found: Problem, source: str, constants: int) -> None:
    if (rows := found.sets["train"].shape[1]) <= constants:
        raise UserError(
            f"{source} leaves {rows} rows to fit {constants} constants. Add rows, or lower bench.constants."
        )
    for part in ("train", "test"):
        if not (np.abs(found.sets[part], dtype=float) <= MAX_SIZE).all():
            raise UserError(f"{source} holds a number that is not finite, or is beyond {MAX_SIZE:g}. Correct it.")
        if not np.ptp(found.sets[part][0]):
            raise UserError(f"{found.names[0]} is the same in all {part} rows of {source}. Check bench.target.")


def _statement(found: Problem) -> str:
    places = ["The target", *(f"x[:, {i}]" for i in range(len(found.names) - 1))]
    columns = zip(places, found.names, found.meanings, found.sets["train"], strict=True)
    return "\n".join(
        f"{place} is {name}{meaning and f' ({meaning})'}, from {values.min():.4g} to {values.max():.4g}."
        for place, name, meaning, values in columns
    )


def _spring() -> Problem:
    """Model-written: a driven, stiffening spring with quadratic drag. Later times are out of distribution."""
    rng = np.random.RandomState(0)

    def measured(count: int, times: tuple[float, float]) -> np.ndarray:
        x, v, t = rng.uniform(-2, 2, count), rng.uniform(-3, 3, count), rng.uniform(*times, count)
        return np.array([-1.3 * x - 0.45 * x**3 - 0.28 * v * abs(v) + 0.9 * np.sin(1.1 * t), x, v, t])

    sets = {"train": measured(400, (0, 8)), "test": measured(200, (0, 8)), "ood": measured(200, (8, 12))}
    meanings = ["acceleration of a mass on a driven spring", "position", "velocity", "time"]
    return Problem(["a", "x", "v", "t"], meanings, sets, (Path(__file__),))


def _own(path: Path, target: str | None, inputs: list[str] | None, decimal: Decimal) -> Problem:
    """A column without a name is taken to number the rows. A row that comes twice stays on one side."""
    table = read_rows(path)
    if all(re.fullmatch(r"[-+\d., ]*(\d[eE][-+]?\d+)?", name) for name in table.header):
        raise UserError(f"{path} has no header. Put a line with the columns' names first.")
    if not target:
        raise UserError(f"Set bench.target to the column of {path} to predict: one of {', '.join(table.header)}.")
    target = table.header[table.place(target)]
    names = [table.header[table.place(name)] for name in inputs or table.header if name]
    if (inputs and target in names) or not (names := [name for name in names if name != target]):
        raise UserError(f"{target} is the target, and {path} needs other columns as inputs. Check bench.inputs.")
    try:
        data = np.array(numbers(table, [target, *names], decimal))
    except UserError as error:
        raise UserError(f"{error} bench.inputs can name the columns to use.") from None
    distinct, kinds = np.unique(data, axis=1, return_inverse=True)
    if (count := distinct.shape[1]) < MIN_ROWS:
        raise UserError(f"{path} has {count} different rows. Give it at least {MIN_ROWS}: a fifth are held out.")
    held = np.random.RandomState(0).permutation(count)[kinds.ravel()] < HELD_OUT_SHARE * count
    return Problem([target, *names], [""] * len(data), {"train": data[:, ~held], "test": data[:, held]}, (path,))


def _srbench(source: str, problem: str) -> Problem:
    """The true expression is never read."""
    require("h5py", "srbench")
    import h5py
    import pyarrow as pa
    import pyarrow.parquet as pq

    *lists, samples = SRBENCH.find(source)
    try:
        tables = [pq.read_table(path, columns=["name", "symbols", "symbol_descs"]).to_pylist() for path in lists]
        known = {row["name"]: (group, row) for group, rows in zip(GROUPS.values(), tables, strict=True) for row in rows}
        if problem not in known:
            raise unknown("problem", problem, known)
        group, row = known[problem]
        with h5py.File(samples) as file:
            sets = {part.removesuffix("_test"): rows[...].T for part, rows in file[f"{group}/{problem}"].items()}
        shapes = {len(row["symbols"]), len(row["symbol_descs"]), len(sets["train"]), len(sets["test"])}
    except (pa.ArrowException, OSError, KeyError) as error:
        raise UserError(f"The files of {source} are not LLM-SRBench's ({error}). Get them again.") from None
    if len(shapes) > 1:
        raise UserError(f"In {source}, the columns of {problem} do not match its symbols. Get the files again.")
    return Problem(row["symbols"], row["symbol_descs"], sets, (*lists, samples))
