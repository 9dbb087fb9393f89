"""One stand-in model for every kind of task, and what must hold of any run, whatever its features."""

import asyncio
import itertools
import json
import re

from discover import compare
from discover.dashboard import course, server
from discover.dashboard.query import Query
from discover.dashboard.viewed import Viewed
from discover.store.events import Asked
from discover.store.folder import RunFolder
from support import SEED, edit
from support.runs import Run
from support.server import embedding

_VALUE = re.compile(r"^( *value ?= ?)\d+$", re.MULTILINE)


def raising():
    """Raises the line that sets `value`, in any language. With no such line, it writes the toy task's seed."""
    numbers = itertools.count(2)

    def reply(call):
        number = next(numbers)
        if call.topic == "embedding":
            return embedding([1.0, number % 3])
        if not (found := _VALUE.search(call.prompt.rpartition("# Current program")[2])):
            return f"```python\n{SEED.replace('= 1', f'= {number}')}```"
        return "Raise it.\n" + edit(found[0], f"{found[1]}{number}")

    return reply


def views(folder):
    """What the dashboard's page would get."""
    run = Viewed(RunFolder(folder))
    asyncio.run(run.follow(None))
    query = Query(id=max(run.index.rows, default=None))
    found = {name: view(run, query) for name, view in server._VIEWS.items() if name != "event"}
    return json.loads(server._json(found | {"state": course.state(run)}).body)


def agreed(folder):
    """The summary, the dashboard and the comparison tell the same story, and nothing is done twice."""
    run, shown, [row] = Run(folder), views(folder), compare(folder).runs
    best, curve = run.summary["best_score"], shown["progress"]["best"]["score"]
    assert best == row["best_score"] == shown["state"]["now"]["best_score"] == (curve[-1] if curve else None)
    assert all(run.summary[name] == row[name] for name in ("iterations", "evaluations", "model_calls"))
    asked = [event.ticket for event in run.events if isinstance(event, Asked)]
    for ids in (asked, [p.id for p in run.programs], [r.ticket for r in run.replies if r.ticket]):
        assert len(ids) == len(set(ids))
    return run


def cut(folder, wanted):
    """As a kill would, half way through the line after the last one that is wanted."""
    lines = (journal := folder / "journal.jsonl").read_bytes().splitlines(keepends=True)
    last = max(number for number, line in enumerate(lines[:-1]) if wanted(json.loads(line)))
    journal.write_bytes(b"".join(lines[: last + 1]) + lines[last + 1][:20])
    (folder / "summary.json").unlink()
