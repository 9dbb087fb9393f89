"""The best programs of a checkpoint of OpenEvolve or SkyDiscover, or of a run of ours."""

import contextlib
import heapq
import math
import statistics
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from discover.edits.blocks import BadEdit, layout
from discover.errors import UserError
from discover.records import Seed
from discover.store.folder import RunFolder
from discover.store.survivors import CARRIED, survivors
from discover.task import FOLDER, MAX_PROGRAM_CHARS, read_text


class _Stored(BaseModel):
    code: str = Field(validation_alias=AliasChoices("code", "solution"))
    metrics: dict[str, Any] = Field(default_factory=dict)

    @property
    def fitness(self) -> float:
        """As they reckon it. It only chooses the programs, which are scored again."""
        numbers = {name: value for name, value in self.metrics.items() if type(value) in (int, float)}
        score = numbers.get("combined_score", statistics.fmean(numbers.values()) if numbers else -math.inf)
        return -math.inf if math.isnan(score) else float(score)


def checkpoint_seeds(folder: Path, entry: str) -> tuple[Seed, ...]:
    """The best goes to every island, and the rest are dealt out."""
    if (run := RunFolder(folder)).holds_run:
        return survivors(run, entry, False)
    if entry == FOLDER:
        raise UserError("A checkpoint's programs are single files. Name a file as the initial program.")
    scores: dict[str, float] = {}
    for path in sorted((_latest(folder) / "programs").glob("*.json")):
        try:
            stored = _Stored.model_validate_json(read_text(path, "checkpoint's program", 50_000_000))
        except ValidationError:
            raise UserError(f"{path} is damaged, or no program of a checkpoint. Remove it.") from None
        with contextlib.suppress(BadEdit):  # they let a child lose a marker
            if layout(code := stored.code.replace("\r\n", "\n")) and 0 < len(code) <= MAX_PROGRAM_CHARS:
                scores[code] = max(stored.fitness, scores.get(code, -math.inf))
    if not scores:
        raise UserError(f"{folder} holds no run, and no programs/*.json of OpenEvolve or SkyDiscover. Check the path.")
    best = heapq.nlargest(CARRIED, scores, key=scores.__getitem__)
    return tuple(Seed({entry: code}, rank - 1 if rank else None) for rank, code in enumerate(best))


def _latest(folder: Path) -> Path:
    """Of an output folder, or its checkpoints/."""
    found = [*folder.glob("checkpoint_*"), *folder.glob("checkpoints/checkpoint_*")]
    return max(found, key=lambda path: (len(path.name), path.name), default=folder)
