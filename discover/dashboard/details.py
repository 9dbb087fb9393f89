"""Everything about one program, or one call. It is sent as data, and the page shows it as text."""

import difflib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pygments.token import Comment, Keyword, Name, Number, String

from discover.dashboard.query import Query
from discover.dashboard.viewed import Viewed
from discover.edits.syntax import tokens
from discover.engine.summaries import program_at
from discover.errors import UserError
from discover.records import Files, Program, Status

MAX_COLOURED_CHARS = 50_000
_KINDS = {"comment": Comment, "keyword": Keyword, "string": String, "number": Number, "name": Name.Function}


def program_of(run: Viewed, id: int | None) -> Program:
    place = run.index.cell(run.index.row(-1 if id is None else id), "place")
    return program_at(run.folder.journal, int(place))


def program(run: Viewed, query: Query) -> dict[str, Any]:
    index, found = run.index, program_of(run, query.id)
    if reason := index.withdrawn.get(found.id):
        found = replace(found, evaluation=replace(found.evaluation, status=Status.INVALID, score=None, feedback=reason))
    parents = [program_of(run, id) for id in found.parents if id in index.rows and found.files]
    colour, summary = len(found.text) <= MAX_COLOURED_CHARS, index.summaries.get(found.id)
    return {
        **vars(replace(found.without_answer(), files={})),
        **{name: index.cell(index.rows[found.id], name) for name in ("iteration", "generation")},
        "gain": found.gain,
        "files": [[path, _tokens(path, text) if colour else [("", text)]] for path, text in found.files.items()],
        "diffs": [[parent.id, list(_changes(parent.files, found.files))] for parent in parents],
        "calls": [run.event(place) for place in index.replies.get(found.id, ())],
        "summary": None if summary is None else run.event(summary).reply,
    }


def event(run: Viewed, query: Query) -> Any:
    if not any(moment.place == query.place for moment in (*run.index.notes, *run.index.questions)):
        raise UserError("No note or call starts at that place of the journal.")
    return run.event(query.place)


def _tokens(path: str, text: str) -> list[tuple[str, str]]:
    found = [(next((n for n, kind in _KINDS.items() if token in kind), ""), part) for token, part in tokens(text, path)]
    return found if "".join(part for _, part in found) == text else [("", text)]  # some lexers drop a last line


def _changes(old: Files, new: Files) -> Iterator[tuple[str, list[str]]]:
    for path in old | new:
        before, after = (files[path].split("\n") if path in files else [] for files in (old, new))
        if lines := list(difflib.unified_diff(before, after, lineterm=""))[2:]:
            yield path, lines
