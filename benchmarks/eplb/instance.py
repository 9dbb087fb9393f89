import io
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np

from discover.bench.data import GENERATED, Published, cached, workload_name
from discover.bench.files import read_json
from discover.bench.instance import Instance, between
from discover.bench.judge.jail import warn_of_gaps
from discover.errors import UserError

DATA = Published("abmfy/eplb-openevolve", ("expert-load.json",))
WINDOW = 100  # steps
Count = Annotated[int, between(1, 4096)]


@dataclass(frozen=True)
class Step:
    logical_expert_load: list[list[float]]


@dataclass(frozen=True)
class History:
    load_history: list[Step]


def prepare(
    source: str, replicas: Count, groups: Count, nodes: Count, gpus: Count, layers: Count, experts: Count
) -> Instance:
    """There is no record: the published scores mix the balance of slots with the speed of their own simulator."""
    cluster = {"replicas": replicas, "groups": groups, "nodes": nodes, "gpus": gpus}
    if source == GENERATED:
        _check(experts, **cluster)
        return Instance(None, GENERATED, {"name": GENERATED, "data": [layers, experts], "cluster": cluster})
    windows = _windows(original := DATA.find(source)[0])
    _check(windows.shape[2], **cluster)
    np.save(buffer := io.BytesIO(), windows)
    name = workload_name(source, (copy := cached(buffer.getvalue(), ".npy")).stem)
    warn_of_gaps()
    return Instance(None, name, {"name": name, "data": str(copy), "cluster": cluster}, (copy,), (original,))


def _check(experts: int, replicas: int, groups: int, nodes: int, gpus: int) -> None:
    if replicas < experts or replicas % gpus or gpus % nodes or experts % groups:
        raise UserError(
            f"With {experts} experts, bench.replicas must be at least that and a multiple of bench.gpus, which must be "
            "a multiple of bench.nodes, and bench.groups must divide the experts. Change those settings."
        )


def _windows(path: Path) -> np.ndarray:
    steps = [step.logical_expert_load for step in read_json(path, History).load_history]
    if len(steps) <= WINDOW:
        raise UserError(f"{path} has {len(steps)} steps. A plan is tested on the next {WINDOW}, so give more.")
    if len({(len(step), len(layer)) for step in steps for layer in step or [[]]}) > 1:
        raise UserError(f"The steps in {path} differ in their numbers of layers or experts. Make them alike.")
    loads = np.array(steps)
    windows = np.add.reduceat(loads, range(0, len(loads), WINDOW))
    if not ((loads >= 0) & (loads < 1e12) & (loads == loads.round())).all() or not all(map(np.any, windows)):
        raise UserError(f"The loads in {path} must be counts of tokens, with some in every {WINDOW} steps. Check them.")
    return windows.astype(np.int64)
