import json
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from discover.bench import arc
from discover.bench.data import GENERATED, PUBLISHED, Repository, cached, workload_name
from discover.bench.instance import Instance
from discover.bench.judge.jail import warn_of_gaps
from discover.errors import UserError
from discover.text import digest

OURS = Path(__file__).with_name("tasks")  # model-written
VERSIONS = {
    1: Repository("fchollet/ARC-AGI", "399030444e0ab0cc8b4e199870fb20b863846f34"),
    2: Repository("arcprize/ARC-AGI-2", "f3283f727488ad98fe575ea6a5ac981e4a188e49"),
}


def prepare(
    source: str, version: Literal[1, 2], split: Literal["training", "evaluation"], task: int | str | float
) -> Instance:
    if isinstance(task, float):
        raise UserError(f"bench.task was read as the number {task}. Quote such an id: \"bench.task='855e0971'\".")
    if source == GENERATED and (version, split) != (1, "training"):
        raise UserError(f"Our own tasks have no versions or splits. Set bench.source to {PUBLISHED}, or to a folder.")
    data = VERSIONS[version]
    root = OURS if source == GENERATED else data.download(".json") if source == PUBLISHED else Path(source).expanduser()
    try:
        found = arc.find(root, split, task)
    except FileNotFoundError:
        cure = f"Set bench.source to {GENERATED} or {PUBLISHED}, or get the data with: {data.command}"
        raise UserError(f"There are no ARC tasks in {root}. {cure}") from None
    pairs = asdict(found.puzzle)
    origin = {GENERATED: GENERATED, PUBLISHED: f"ARC-AGI-{version}"}.get(source) or workload_name(source, digest(pairs))
    name, test = f"{origin}, task {found.id}", cached(json.dumps(pairs["test"]).encode(), ".json")
    warn_of_gaps()
    return Instance(
        workload=name,
        params={"name": name, "pairs": pairs["train"]},
        hide=(root,) if source in (GENERATED, PUBLISHED) else found.files,
        statement="\n\n".join(_shown(number, pair) for number, pair in enumerate(found.puzzle.train)),
        held_out=Instance(params={"name": name, "pairs": str(test)}, read=(test,)),
    )


def _shown(number: int, pair: arc.Pair) -> str:
    return f"Pair {number}\n" + "\n".join(
        f"{side}, {len(grid)} by {len(grid[0])}:\n" + "\n".join(" ".join(map(str, row)) for row in grid)
        for side, grid in (("Input", pair.input), ("Output", pair.output))
    )
