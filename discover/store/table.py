"""programs.parquet: one row for each program in the journal."""

import json
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from discover.store.events import Recorded
from discover.store.journal import read_journal
from discover.store.tally import Tally

BATCH_ROWS = 2_000
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "parents": pa.list_(pa.int64()),
        "origin": pa.string(),
        "island": pa.int64(),
        "model": pa.string(),
        "status": pa.string(),
        "score": pa.float64(),
        "metrics": pa.string(),
        "feedback": pa.string(),
        "evaluation_seconds": pa.float64(),
        "code": pa.string(),
        "best_score": pa.float64(),
        "iterations": pa.int64(),
        "evaluations": pa.int64(),
        "model_calls": pa.int64(),
        "unpriced_calls": pa.int64(),
        "cost_usd": pa.float64(),
        "seconds": pa.float64(),
    }
)


def write_table(journal: Path, path: Path) -> None:
    with pq.ParquetWriter(path, SCHEMA, compression="zstd") as writer:
        for batch in batched(_rows(journal), BATCH_ROWS, strict=False):
            writer.write_table(pa.Table.from_pylist(batch, SCHEMA))


def _rows(journal: Path) -> Iterator[dict[str, Any]]:
    events = read_journal(journal, prompts=False)
    started = next(events)
    tally = Tally(started)
    for event in events:
        tally.add(event)
        if isinstance(event, Recorded):
            program, evaluation = event.program, event.program.evaluation
            yield vars(tally.now) | {
                **{name: getattr(program, name) for name in ("id", "parents", "origin", "island", "model", "score")},
                "model_calls": tally.total.calls,
                "unpriced_calls": tally.total.unpriced_calls,
                "status": evaluation.status.value,
                "metrics": json.dumps(evaluation.metrics),
                "feedback": evaluation.feedback,
                "evaluation_seconds": evaluation.seconds,
                "code": program.text if program.files else None,
            }
