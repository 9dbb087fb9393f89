"""A generic sort in Rust, timed against the standard library's on arrays with patterns."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from discover.bench.data import GENERATED
from discover.bench.judge.jail import Jail
from discover.bench.judge.languages import RUST
from discover.bench.judge.running import Allowance, Command
from discover.bench.records import scored
from discover.evaluate.harness import Crashed
from discover.evaluate.result import Invalid
from discover.text import excerpt

PATTERNS, LENGTHS = ("random", "nearly_sorted", "reversed", "duplicates", "partly_sorted"), (1_000, 10_000)
EDGES = (*range(40), 63, 64, 65, 255, 256, 257)  # lengths that are checked, and not timed
ALLOWANCE = Allowance(10, 1024)
# Without unsafe code, the library cannot look inside an element, nor run while the standard sort is being timed.
CRATE = replace(RUST, source="sort.rs", build="cargo build --release --offline -q", run="{folder}/target/release/judge")
FILES = {
    "Cargo.toml": """\
package = { name = "sort", version = "0.0.0", edition = "2021" }
lib = { path = "lib.rs" }
bin = [{ name = "judge", path = "judge.rs" }]
profile.release = { codegen-units = 1, panic = "abort" }
[workspace]
""",
    "lib.rs": "#![forbid(unsafe_code)]\n#![allow(unused)]\nmod sort;\n"
    "pub fn run<T: Ord + Clone>(items: &mut [T]) { sort::adaptive_sort(items) }\n",
    "judge.rs": (Path(__file__).parent / "judge.rs").read_text(),
}


def make_array(pattern: str, length: int, rng: np.random.Generator) -> np.ndarray:
    array = rng.integers(16 if pattern == "duplicates" else 2**32, size=length, dtype=np.uint32)
    if pattern == "partly_sorted":
        array[: 3 * length // 10].sort()
    if pattern in ("nearly_sorted", "reversed"):
        array.sort()
    if pattern == "nearly_sorted":
        moved = rng.choice(length, length // 20, replace=False)
        array[moved] = array[rng.permutation(moved)]
    return array[::-1] if pattern == "reversed" else array


def run_file(program: Path, elements: int, rounds: int) -> dict[str, list[float]]:
    """The least CPU time for each pattern, of the program and of the standard sort. The kernel keeps that clock."""
    jail, rng = Jail(), np.random.default_rng()
    lengths = [length for length in LENGTHS for _ in range(elements // len(LENGTHS) // length)]
    with jail.folder() as built:
        CRATE.compile(jail, program, built, FILES)
        ours = replace(CRATE.command(built, ALLOWANCE.memory_mb), reopens=False)
        both = ours, replace(ours, words=[*ours.words, "standard"])
        list(_timed(jail, [ours], [make_array(name, n, rng) for name in PATTERNS for n in EDGES], "short"))
        times = {}
        for name in PATTERNS:
            seconds = list(_timed(jail, [*both] * rounds, [make_array(name, n, rng) for n in lengths], name))
            times[name] = [min(seconds[0::2]), min(seconds[1::2])]
        return times


def _timed(jail: Jail, commands: list[Command], arrays: list[np.ndarray], kind: str) -> Iterator[float]:
    given, expected = _framed(arrays), _framed([np.sort(array) for array in arrays])
    for command in commands:
        if (ran := jail.answer(command, ALLOWANCE, given)).fault:
            raise Crashed(f"On {kind} arrays: {ran.fault}. {excerpt(ran.errors, 1000)}".strip())
        if ran.output != expected:
            raise Invalid(f"On {kind} arrays, the result is not the same elements in ascending order.")
        yield ran.seconds


def _framed(arrays: list[np.ndarray]) -> bytes:
    return b"".join(np.uint32(len(array)).tobytes() + array.tobytes() for array in arrays)


def score(answer: Any, elements: int, rounds: int) -> dict[str, Any]:
    speedups = {name: standard / ours for name, (ours, standard) in answer.items()}
    speedup, worst = (
        math.exp(statistics.fmean(map(math.log, speedups.values()))),
        min(speedups, key=speedups.__getitem__),
    )
    return scored(speedup, f"It does worst on {worst} arrays.", speedup=speedup, **speedups, workload=GENERATED)
