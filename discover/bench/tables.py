"""A user's own table, of questions or of measurements: CSV as a spreadsheet saves it, JSON Lines or JSON."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from discover.bench.files import Table, read_data, read_json, read_table
from discover.errors import UserError

MAX_BYTES = 100_000_000
Decimal = Literal["auto", "point", "comma"]
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # before the decimals, and between thousands
_SPACES = " '\u00a0\u202f\u2019"  # also between thousands
_BINARY = (".xlsx", ".xls", ".ods", ".numbers", ".parquet")


def read_rows(path: Path) -> Table:
    """A JSON value that is not text comes as its JSON."""
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the path.")
    if (suffix := path.suffix.lower()) in _BINARY:
        raise UserError(f"{path} is not a text file. Save the table as CSV.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Take a sample of its rows.")
    table = _from_json(path) if suffix in (".jsonl", ".ndjson", ".json") else read_table(path)
    if twice := [name for name, count in Counter(map(str.lower, table.header)).items() if name and count > 1]:
        raise UserError(f"{path} has more than one column '{twice[0]}'. Rename one.")
    return table


def _from_json(path: Path) -> Table:
    """The items of a list count as its lines."""
    if (text := read_data(path)).lstrip().startswith("["):
        records = dict(enumerate(read_json(path, list[dict[str, Any]], text), 1))
    else:
        records = {n: _record(path, n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    cells = {line: {key.strip().lower(): value for key, value in record.items()} for line, record in records.items()}
    names = {key.strip().lower(): key.strip() for record in records.values() for key in record}
    if not names:
        raise UserError(f"{path} has no rows. Give it a JSON object on each line.")
    return Table(path, [*names.values()], {n: [_cell(row.get(name)) for name in names] for n, row in cells.items()})


def _record(path: Path, number: int, line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except ValueError, RecursionError:
        record = None
    if not isinstance(record, dict):
        raise UserError(f"Line {number} of {path} is not one whole JSON object: {line[:60]!r}. Correct or remove it.")
    return record


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def filled(table: Table, name: str) -> dict[int, str]:
    """A column, by line. An accent that macOS saved apart from its letter is joined to it, as a model writes it."""
    for line, text in (texts := table.texts(name)).items():
        if not text:
            raise UserError(f"Line {line} of {table.path} has no {name}. Fill it in, or remove the line.")
    return {line: unicodedata.normalize("NFC", text) for line, text in texts.items()}


def has_column(table: Table, name: str) -> bool:
    return name.lower() in map(str.lower, table.header)


def numbers(table: Table, names: Sequence[str], decimal: Decimal) -> list[list[float]]:
    """Each column. One way of writing decimals must hold for them all."""
    columns, readings, faults = {name: filled(table, name) for name in names}, {}, {}
    for style in _MARKS if decimal == "auto" else [decimal]:
        pattern = _pattern(*_MARKS[style])
        cells = ((line, name, text) for name, column in columns.items() for line, text in column.items())
        if wrong := [cell for cell in cells if not pattern.fullmatch(cell[2])]:
            faults[style] = wrong
        else:
            readings[style] = [[_value(text, style) for text in column.values()] for column in columns.values()]
    if not readings:
        style = min(faults, key=lambda style: len(faults[style]))
        line, name, text = min(faults[style])
        raise UserError(
            f"Line {line} of {table.path} has {text[:40]!r} for {name}, which is not a number like "
            f"1234{_MARKS[style][0]}5. Correct it, or leave out that line or column."
        )
    if len(readings) > 1 and readings["point"] != readings["comma"]:
        _settle(table, columns)
    values = next(iter(readings.values()))
    if not all(math.isfinite(value) for column in values for value in column):
        raise UserError(f"{table.path} holds a number beyond 1e308. Scale its column down.")
    return values


def _settle(table: Table, columns: dict[str, dict[int, str]]) -> None:
    """Each mark has three digits after it. Only a point, where commas part the cells, is surely decimal."""
    doubtful = "," if table.separator == "," else "[.,]"
    for column in columns.values():
        for line, text in column.items():
            if re.search(doubtful, text):
                raise UserError(
                    f"Line {line} of {table.path} has {text!r}, whose mark may be for decimals or for thousands. "
                    "Set bench.decimal to point or comma."
                )


def _pattern(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}{_SPACES}]\d{{3}})+)"
    return re.compile(rf"[-+\u2212]?({whole}([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d+)?")


def _value(text: str, style: str) -> float:
    point, group = _MARKS[style]
    return float(re.sub(f"[{group}{_SPACES}]", "", text).replace(point, ".").replace("\u2212", "-"))
