from pathlib import Path
from typing import Annotated

from discover.bench.data import GENERATED, workload_name
from discover.bench.instance import Instance, between
from discover.bench.tables import Decimal, filled, has_column, numbers, read_rows
from discover.errors import UserError
from discover.llm.models import IMAGE, VISION
from discover.text import digest

MAX_CRITERIA = 50


def prepare(source: str, decimal: Decimal, max_chars: Annotated[int, between(1)]) -> Instance:
    """`source` is a table of criteria and their weights. The one that is shipped is model-written."""
    table = read_rows(Path(__file__).with_name("rubric.csv") if source == GENERATED else Path(source).expanduser())
    criteria = list(filled(table, "criterion").values())
    weights = numbers(table, ["weight"], decimal)[0] if has_column(table, "weight") else [1.0] * len(criteria)
    if min(weights) <= 0 or len(criteria) > MAX_CRITERIA:
        raise UserError(f"{table.path} may have up to {MAX_CRITERIA} criteria, with weights above 0. Correct it.")
    name = GENERATED if source == GENERATED else workload_name(source, digest([criteria, weights]))
    params = {"name": name, "criteria": criteria, "weights": weights, "max_chars": max_chars}
    listed = (
        f"{n}. {text} (weight {weight:g})" for n, (text, weight) in enumerate(zip(criteria, weights, strict=True), 1)
    )
    return Instance(None, name, params, statement="\n".join(["The rubric:", *listed]), models=(IMAGE, VISION))
