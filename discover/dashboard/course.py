"""The views of a run's course: its totals, its programs, its islands, its notes and its spending."""

from collections import Counter
from typing import Any

import numpy as np

from discover.dashboard.index import Index, Moment, Values
from discover.dashboard.query import Query, gains, points, shown, spaced, thinned, within
from discover.dashboard.viewed import Viewed
from discover.report.progress import cost_text

MAX_POINTS, MAX_FAILURES, MAX_STEPS, MAX_MARKS, MAX_ARROWS = 2_000, 400, 400, 60, 150
PAGE, SHOWN_CAUSES = 100, 30
MARKED = ("strategy", "fallback", "feedback", "spawn", "paradigms", "resume", "audit")


def state(run: Viewed) -> dict[str, Any]:
    index, tally = run.index, run.index.tally
    started, best, listens = tally.started, tally.best, run.listens
    own_metric = not best or best.score == best.evaluation.metrics.get("combined_score")  # else it does not compare
    counts = np.bincount(index["origin"].astype(np.int64), minlength=len(index.origins))
    features = run.setting("search", "feature_dimensions")
    return {
        **{name: getattr(started, name) for name in ("task", "search", "models", "workload", "objectives")},
        **{name: getattr(tally, name) for name in ("now", "seed_score", "stop_reason", "held_out", "feedback")},
        "version": run.end,
        "path": run.folder.quoted,
        "damage": run.damage,
        "live": run.is_live,
        "listens": listens,
        "draft": run.feedback if listens else "",
        "record": started.record if own_metric else None,
        "best_id": best.id if best else None,
        "programs": index.count,
        "calls": tally.total.calls,
        "cost": cost_text(tally.total),
        "origins": list(zip(index.origins, counts, strict=True)),
        "islands": _islands(index),
        "measures": list(dict.fromkeys(["score", *index.metric_names, "complexity", "generation"])),
        "features": [str(name) for name in features] if isinstance(features, list) else [],
    }


def _islands(index: Index) -> list[int]:
    return [int(island) for island in np.unique(index["island"]) if island >= 0]


def progress(run: Viewed, query: Query) -> dict[str, Any]:
    index = run.index
    x, scores = index[query.axis], index["score"]
    mask = shown(index, query) & within(x, query.x_range)
    scored, failed = np.flatnonzero(mask & within(scores, query.y_range)), np.flatnonzero(mask & np.isnan(scores))
    drawn = thinned(scored[np.argsort(-scores[scored], kind="stable")], x, scores, index["origin"], MAX_POINTS)
    marks = [note for note in index.notes if note.topic in MARKED]
    by_topic = (spaced([note for note in marks if note.topic == topic], MAX_MARKS) for topic in MARKED)
    chosen = index.rows.get(-1 if query.id is None else query.id)
    return {
        "scored": points(index, drawn, x=x),
        "in_view": len(scored),
        "failed": points(index, thinned(failed, x, np.zeros_like(x), index["status"], MAX_FAILURES), x=x),
        "best": _best_so_far(index, x, query),
        "chosen": points(index, [] if chosen is None else [chosen], x=x),
        "last": x.max(initial=0),
        "marks": [_listed(index, note, query) for notes in by_topic for note in notes],
    }


def _best_so_far(index: Index, x: Values, query: Query) -> dict[str, Any]:
    """It falls where an audit withdrew the best."""
    rows, scores = _bests(index)
    steps, seen = np.arange(len(rows)), np.flatnonzero(within(x[rows], query.x_range))
    near = steps[max(seen[0] - 1, 0) : seen[-1] + 2] if len(seen) else steps
    kept = np.union1d(spaced(near, MAX_STEPS), steps[-1:]).astype(np.int64)
    return points(index, rows[kept], x=x) | {"score": scores[kept]}


def _bests(index: Index) -> tuple[Values, Values]:
    rows, scores = np.array(index.bests).reshape(-1, 2).T
    return rows.astype(np.int64), scores


def _listed(index: Index, moment: Moment, query: Query) -> dict[str, Any]:
    return {"x": _when(index, moment.row, query), "place": moment.place, "topic": moment.topic, "title": moment.title}


def _when(index: Index, row: int, query: Query) -> float:
    return index.cell(row, query.axis) if row >= 0 else 0


def islands(run: Viewed, query: Query) -> dict[str, Any]:
    index = run.index
    x, scores, homes = index[query.axis], index["score"], index["island"]
    found = []
    for island in _islands(index):
        rows = np.flatnonzero(homes == island)
        best = points(index, spaced(gains(rows, scores), MAX_STEPS // 2), x=x)
        found.append({"island": island, "programs": len(rows), "best": best, "span": x[rows[[0, -1]]]})
    arrows = [
        {"x": _when(index, row, query), "source": move.source, "target": move.target, "programs": move.programs}
        for row, move in spaced(index.migrations, MAX_ARROWS)
    ]
    return {"islands": found, "arrows": arrows, "migrations": len(index.migrations)}


def notes(run: Viewed, query: Query) -> dict[str, Any]:
    return _page(run.index, run.index.notes, query)


def questions(run: Viewed, query: Query) -> dict[str, Any]:
    return _page(run.index, run.index.questions, query)


def _page(index: Index, moments: list[Moment], query: Query) -> dict[str, Any]:
    """The latest first."""
    wanted = [moment for moment in reversed(moments) if query.topic in ("", moment.topic)]
    return {
        "topics": Counter(moment.topic for moment in moments).most_common(),
        "items": [_listed(index, moment, query) for moment in wanted[query.skip : query.skip + PAGE]],
        "total": len(wanted),
        "page": PAGE,
    }


def spending(run: Viewed, query: Query) -> dict[str, Any]:
    index = run.index
    rows, scores, origins = np.arange(index.count), index["score"], index["origin"]
    (steps, bests), sample = _bests(index), spaced(rows, MAX_STEPS)
    steps = steps[scores[steps] == bests]  # less those that an audit withdrew
    accounts = {"models": index.tally.ledger, "purposes": index.purposes}
    return {
        **{
            name: [{"name": key, "cost": cost_text(account), **vars(account)} for key, account in ledger.items()]
            for name, ledger in accounts.items()
        },
        "curve": {"x": index[query.axis][sample], "y": index["dollars"][sample]},
        "outcomes": index.tally.outcomes.most_common(),
        "origins": [
            [name, (own := origins == number).sum(), np.isnan(scores[own]).sum(), own[steps].sum()]
            for name, number in index.origins.items()
        ],
        "causes": [[*kind, count, index.examples[kind]] for kind, count in index.causes.most_common(SHOWN_CAUSES)],
    }
