from dataclasses import replace
from typing import Annotated

from discover.bench.data import GENERATED
from discover.bench.instance import Instance, between
from discover.bench.judge.languages import RUST
from discover.errors import UserError


def prepare(
    elements: Annotated[int, between(20_000, 10_000_000)], rounds: Annotated[int, between(1, 20)], suffix: str
) -> Instance:
    if suffix != ".rs":
        raise UserError(f"This benchmark's program is Rust, not a {suffix} file. Name a .rs file.")
    replace(RUST, build="cargo").require()
    return Instance(workload=GENERATED)
