from typing import Annotated

from discover.bench.data import GENERATED
from discover.bench.instance import Instance, between


def prepare(cases: Annotated[int, between(1, 10_000)], budget: Annotated[int, between(1, 1_000_000)]) -> Instance:
    return Instance(workload=GENERATED)
