import json
import runpy
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import StringConstraints

from discover.bench.data import GENERATED, cached, require, workload_name
from discover.bench.files import read_data, read_json
from discover.bench.instance import Instance, between
from discover.bench.judge.jail import warn_of_gaps
from discover.errors import UserError
from discover.prompts.library import fence
from discover.text import digest, excerpt

GENERATOR = Path(__file__).with_name("pages.py")
SHOWN, SHOWN_CHARS = 4, 6_000  # pages in the statement, and the most of each
Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"\w")]
Page = dict[str, Any]


@dataclass(frozen=True)
class Label:
    name: Name
    parameters: list[Name]


def prepare(source: str, pages: Annotated[int, between(6, 10_000)]) -> Instance:
    require("bs4", "scraper")
    if source == GENERATED:
        make, secret = runpy.run_path(str(GENERATOR))["pages"], [GENERATOR]
        seen, unseen = make(pages, held_out=False), make(pages, held_out=True)
    else:
        seen, unseen, secret = _split(Path(source).expanduser())
    search, final = (cached(json.dumps(part).encode(), ".json") for part in (seen, unseen))
    name = GENERATED if source == GENERATED else workload_name("", digest([search.stem, final.stem]))
    held_out = Instance(params={"name": name, "data": str(final)}, read=(final,))
    params, statement = {"name": name, "data": str(search)}, "\n\n".join(map(_shown, seen[:SHOWN]))
    warn_of_gaps()
    return Instance(None, name, params, (search,), tuple(secret), statement=statement, held_out=held_out)


def _split(folder: Path) -> tuple[list[Page], list[Page], list[Path]]:
    """Every third page is held out, from the second on. With them come all the files that were read."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    labels = {str(path.with_suffix("")).lower(): path for path in files if path.suffix.lower() == ".json"}
    pages, read = {}, []
    for path in (path for path in files if path.suffix.lower() in (".html", ".htm")):
        if not (label := labels.get(str(path.with_suffix("")).lower())):
            raise UserError(f"There is no {path.stem}.json beside {path}. List the page's functions there, or move it.")
        html, functions = read_data(path), [*map(asdict, read_json(label, list[Label]))]
        if not html.strip():
            raise UserError(f"The page {path} is empty. Save it again, or remove it.")
        pages[html] = {
            "name": str(path.relative_to(folder)),
            "html": html,
            "functions": functions,
        }  # a copy counts once
        read += [path, label]
    seen, unseen = [page for i, page in enumerate(pages.values()) if i % 3 != 1], [*pages.values()][1::3]
    if not all(any(page["functions"] for page in part) for part in (seen, unseen)):
        raise UserError(
            f"{folder} has {len(pages)} pages, and the search and the final test each need one with a function. "
            f"Save more there, each as NAME.html with NAME.json, or set bench.source to {GENERATED}."
        )
    return seen, unseen, read


def _shown(page: Page) -> str:
    html, functions = excerpt(page["html"], SHOWN_CHARS), excerpt(json.dumps(page["functions"]), SHOWN_CHARS)
    return f"{fence(html, 'html')}\ngives\n{fence(functions, 'json')}"
