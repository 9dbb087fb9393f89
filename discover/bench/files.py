"""Reads data files as people save them: with a BOM, CRLF, another separator, empty rows or a title."""

import csv
import io
import json
import math
from collections import Counter
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from discover.errors import UserError
from discover.task import read_text

MAX_CHARS = 2**31 - 2


def read_data(path: Path) -> str:
    return read_text(path, "data file", MAX_CHARS)


def read_json[T](path: Path, kind: type[T], text: str | None = None) -> T:
    """`text` is some JSON inside the file."""
    try:
        found = json.loads(read_data(path) if text is None else text)
    except (ValueError, RecursionError) as fault:
        raise UserError(f"{path} does not hold JSON: {fault}. Correct that, or get the file again.") from None
    return checked_json(path, kind, found)


def checked_json[T](path: Path, kind: type[T], found: Any, *within: str) -> T:
    """`found` was read from the file, under the keys `within`."""
    try:
        return TypeAdapter(kind).validate_python(found)
    except ValidationError as failure:
        error = failure.errors()[0]
        where = ".".join(map(str, (*within, *error["loc"]))) or "the top level"
        raise UserError(f"{path} is wrong at {where}: {error['msg']}. Correct that, or get the file again.") from None


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: dict[int, list[str]]  # by line
    separator: str = ","

    def place(self, name: str) -> int:
        if name.lower() not in (names := [cell.lower() for cell in self.header]):
            raise UserError(f"{self.path} has no column '{name}' among {', '.join(self.header)}. Correct its header.")
        return names.index(name.lower())

    def texts(self, name: str) -> dict[int, str]:
        place = self.place(name)
        return {line: row[place].strip() for line, row in self.rows.items()}

    def amounts(self, name: str) -> list[float]:
        return [self._amount(line, text) for line, text in self.texts(name).items()]

    def _amount(self, line: int, text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise UserError(f"Line {line} of {self.path} has {text!r} for an amount. Write it as in 1234.5.")
        return value


def read_table(path: Path) -> Table:
    csv.field_size_limit(MAX_CHARS)
    text = read_data(path)
    separator = max(",;\t|", key=lambda separator: _fit(text, separator))
    filled = list(dropwhile(lambda row: sum(map(bool, row[1])) < 2, _rows(text, separator)))  # less any title
    if len(filled) < 2:
        raise UserError(f"{path} has no header and rows of two or more columns. Save it as CSV.")
    header, rows = [cell.strip() for cell in filled[0][1]], dict(filled[1:])
    for line, row in rows.items():
        if len(row) != len(header):
            raise UserError(
                f"Line {line} of {path} has {len(row)} cells, but the header on line {filled[0][0]} has {len(header)}. "
                "Remove any title or footer, and quote cells that hold the separator."
            )
    width = len(header)
    while not (header[width - 1] or any(row[width - 1] for row in rows.values())):  # a separator ends each line
        width -= 1
    return Table(path, header[:width], {line: row[:width] for line, row in rows.items()}, separator)


def _rows(text: str, separator: str) -> Any:
    reader = csv.reader(io.StringIO(text), delimiter=separator)
    return ((reader.line_num, row) for row in reader if any(map(str.strip, row)))


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows have one width above 1, and that width."""
    widths = Counter(len(row) for _, row in islice(_rows(text[:1_000_000], separator), 50) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
