from typing import Annotated

from discover.bench.data import GENERATED
from discover.bench.instance import Instance, between
from discover.bench.judge.languages import R
from discover.errors import UserError


def prepare(draws: Annotated[int, between(1, 2_000)], suffix: str) -> Instance:
    if suffix.lower() != ".r":
        raise UserError(f"This benchmark's program is R, not a {suffix} file. Name a .r file.")
    R.require()
    return Instance(workload=GENERATED)
