from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, with_config

from discover.bench.data import GENERATED, PUBLISHED, Published, require, workload_name
from discover.bench.files import Table, read_json, read_table
from discover.bench.instance import Instance, between
from discover.bench.records import SKYDISCOVER
from discover.errors import UserError
from discover.task import Record
from discover.text import digest

SCENARIOS = ("intra_aws", "intra_azure", "intra_gcp", "inter_agz", "inter_gaz2")
DATA = Published(
    "f20180301/adrs-data",
    (
        "cloudcast/profiles/cost.csv",
        "cloudcast/profiles/throughput.csv",
        *(f"cloudcast/examples/config/{name}.json" for name in SCENARIOS),
    ),
)
FINGERPRINT = "95259055e0c28ef2fec96b623b184246"  # of the published data, as it is read here
RECORD = Record("published_cost", 623.69, 1 / 624.69, f"{SKYDISCOVER}, which believes the program's prices")
PROVIDERS = ("aws", "gcp", "azure")
Name = Annotated[str, BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


@with_config(ConfigDict(extra="forbid"))  # a misspelt limit would change the cost in silence
@dataclass(frozen=True)
class Scenario:
    source_node: Name
    dest_nodes: Annotated[list[Name], Field(min_length=1)]
    num_partitions: Annotated[int, between(1, 10_000)]
    data_vol: Amount
    ingress_limit: dict[Name, Amount] = field(default_factory=dict)
    egress_limit: dict[Name, Amount] = field(default_factory=dict)


def prepare(source: str, regions: Annotated[int, between(7, 100)]) -> Instance:
    require("networkx", "systems")
    if source == GENERATED:
        return Instance(None, GENERATED, {"name": GENERATED, "data": regions})
    prices, speeds, *scenarios = DATA.find(source)
    links = _links(read_table(prices), read_table(speeds))
    data = {"links": links, "scenarios": [_scenario(path, links) for path in scenarios]}
    name = workload_name(source, digest(data), FINGERPRINT)
    return Instance(RECORD if name == PUBLISHED else None, name, {"name": name, "data": data})


def _links(prices: Table, speeds: Table) -> list[list[Any]]:
    """The two regions, the dollars for a GB, and the Gbit/s of one VM."""
    costs = _by_pair(prices, "src", "dest", "cost")
    bits = _by_pair(speeds, "src_region", "dst_region", "throughput_sent")
    if unpriced := [pair for pair in bits if pair not in costs]:
        raise UserError(f"{prices.path} has no price from {' to '.join(unpriced[0])}. Add it, or drop that link.")
    return [[*pair, costs[pair], speed / 1e9] for pair, speed in bits.items() if speed]


def _by_pair(table: Table, start: str, end: str, amount: str) -> dict[tuple[str, str], float]:
    found: dict[tuple[str, str], float] = {}
    columns = table.texts(start).values(), table.texts(end).values(), table.amounts(amount)
    for line, u, v, value in zip(table.rows, *columns, strict=True):
        if not all(region.partition(":")[0] in PROVIDERS for region in (u.lower(), v.lower())):
            raise UserError(f"Line {line} of {table.path} joins {u!r} to {v!r}. Start each with aws:, gcp: or azure:.")
        if found.setdefault((u.lower(), v.lower()), value) != value:
            raise UserError(f"Line {line} of {table.path} gives another {amount} from {u} to {v}. Keep one.")
    return {(u, v): value for (u, v), value in found.items() if u != v}


def _scenario(path: Path, links: list[list[Any]]) -> dict[str, Any]:
    scenario, known = read_json(path, Scenario), {region for link in links for region in link[:2]}
    regions = [scenario.source_node, *scenario.dest_nodes]
    if strange := sorted({*regions} - known | {*scenario.ingress_limit, *scenario.egress_limit} - {*PROVIDERS}):
        raise UserError(f"{path} names {strange[0]!r}, which the profiles lack. Check its spelling.")
    if len(set(regions)) < len(regions):
        raise UserError(f"{path} names a region twice. Keep its source and destinations apart.")
    if cut_off := sorted(set(scenario.dest_nodes) - _reached(scenario.source_node, links)):
        raise UserError(f"In {path}, no links lead from {scenario.source_node} to {cut_off[0]}. Add a throughput.")
    return asdict(scenario)


def _reached(source: str, links: list[list[Any]]) -> set[str]:
    import networkx as nx

    return set(nx.descendants(nx.DiGraph([link[:2] for link in links]), source))
