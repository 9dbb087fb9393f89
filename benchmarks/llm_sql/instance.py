import csv
import io
from pathlib import Path
from typing import Annotated, Any

from discover.bench.data import GENERATED, PUBLISHED, Published, cached, require, workload_name
from discover.bench.files import read_table
from discover.bench.instance import Instance, between
from discover.bench.records import SKYDISCOVER, highest
from discover.text import digest

# Each table's groups of columns that determine one another.
MERGES = {
    "movies": [["movieinfo", "movietitle", "rottentomatoeslink"]],
    "beer": [["beer/beerId", "beer/name"]],
    "BIRD": [["PostId", "Body"]],
    "PDMX": [
        ["path", "metadata"],
        ["hasmetadata", "isofficial", "isuserpublisher", "isdraft", "hasannotations", "subsetall"],
    ],
    "products": [["product_title", "parent_asin"]],
}
DATA = Published("f20180301/adrs-data", tuple(f"llm_sql/datasets/{name}.csv" for name in MERGES))
RECORD = highest("combined_score", 0.775, f"{SKYDISCOVER}, which accepts changed rows")


def prepare(source: str, rows: Annotated[int, between(20, 1_000_000)]) -> Instance:
    """`source` may also be a single table."""
    require("pandas", "systems")
    if source == GENERATED:
        return Instance(None, GENERATED, {"name": GENERATED, "data": rows})
    single = source != PUBLISHED and (path := Path(source).expanduser()).is_file()
    tables = [_copied(path) for path in ([path] if single else DATA.find(source))]
    copies = tuple(Path(table["path"]) for table in tables)
    name = workload_name(source, digest([copy.stem for copy in copies]))
    return Instance(RECORD if name == PUBLISHED else None, name, {"name": name, "data": tables}, copies)


def _copied(path: Path) -> dict[str, Any]:
    table = read_table(path)
    csv.writer(text := io.StringIO()).writerows([table.header, *table.rows.values()])
    groups = {name.lower(): groups for name, groups in MERGES.items()}.get(path.stem.lower(), [])
    merges = [[table.header[table.place(column)] for column in group] for group in groups]
    return {"path": str(cached(text.getvalue().encode(), ".csv")), "merges": merges}
