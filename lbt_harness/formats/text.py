"""The one reader of numeric tables, as programs, Windows and spreadsheets save them."""

import csv
import json
import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import NoReturn

import numpy as np

from lbt_harness import limits
from lbt_harness.contracts import Array
from lbt_harness.errors import InputError

_NUMBER = re.compile(r"""['"]?[-+\u2212]?([\d.,]*\d[.]?(e[-+]?\d+)?|nan|inf)['"]?""", re.IGNORECASE)
_PADDING = ' \t,;|"\xa0\x1a'
_TITLE_LINES = 1000
"""Titles and headers are looked for in this many lines."""


def read_text(path: Path, limit: int = limits.FILE_BYTES) -> str:
    try:
        limits.require(path.stat().st_size, limit, "bytes", path)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    return data.decode(json.detect_encoding(data), "replace")


@dataclass(frozen=True)
class Numbers:
    path: Path
    values: Array
    lines: Array
    """The line of the file that each row came from."""
    header: list[str]
    separator: str | None = None
    places: list[int | None] | None = None
    """Where each column stands in the file, if they have been reordered."""

    def ranks(self, column: int) -> Array:
        """For integers too long for a float: their order, from the digits in the file. Negative ones are -1."""
        if not self.path.is_file():
            return np.where(self.values[:, column] < 0, -1, np.unique(self.values[:, column], return_inverse=True)[1])
        lines, place = _lines(self.path), (self.places[column] or 0) if self.places else column
        digits = [
            Decimal(lines[n - 1].split(self.separator)[place].strip(" '\"").replace(",", ".")) for n in self.lines
        ]
        order = {value: rank for rank, value in enumerate(sorted(set(digits)))}
        return np.array([order[value] if value >= 0 else -1 for value in digits])

    def refuse(self, wrong: Array | np.bool_, cause: str, column: int = 0) -> None:
        """Stop at the first row in the mask `wrong`. `{}` in `cause` stands for its value in `column`."""
        if wrong.any():
            row = wrong.argmax()
            _fail(self.path, self.lines[row], cause.replace("{}", f"{self.values[row, column]:.15g}"))


def read_numbers(path: Path, columns: int) -> Numbers:
    """A table of at least `columns` columns. Titles, a header, comments and blank rows are passed over."""
    lines = _lines(path)
    kept = [number for number, line in enumerate(lines) if line.lstrip(_PADDING)[:1] not in "#"]
    first = next((place for place, number in enumerate(kept[:_TITLE_LINES]) if _holds_data(lines[number])), None)
    if first is None:
        if kept and (
            len(kept) > 3
            or len(re.findall(r"[A-Za-z]+", lines[kept[-1]])) < columns
            or "frame" not in lines[kept[-1]].lower()
        ):
            _fail(path, kept[0] + 1, f"expected rows of at least {columns} numbers, found {lines[kept[0]][:40]!r}")
        return Numbers(path, np.empty((0, columns)), np.empty(0, np.int64), [])
    separator = _separator(lines[kept[first]], columns)
    above = [line for line in lines[: kept[first]] if line.strip(_PADDING)]
    header = [name.strip('# "') for name in above[-1].split(separator)] if above else []
    body, numbers = [lines[number] for number in kept[first:]], np.array(kept[first:]) + 1
    width = _without_notes(header, body[0].split(separator), columns)
    try:
        values = np.loadtxt(body, delimiter=separator, ndmin=2, comments=None)
    except ValueError:
        values = _parse(path, body, numbers, separator, width)
    if values.shape[1] < columns:
        _fail(path, numbers[0], f"expected at least {columns} columns, found {values.shape[1]}")
    return Numbers(path, values, numbers, header, separator)


def _lines(path: Path) -> list[str]:
    return read_text(path).replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _holds_data(line: str) -> bool:
    """Mostly numbers, so that a typo in the first row is reported and not taken for a title."""
    fields = re.findall(r"[^\s,;|]+", line)
    count = sum(bool(_NUMBER.fullmatch(field)) for field in fields)
    return count >= 3 and 2 * count > len(fields)


def _separator(line: str, columns: int) -> str | None:
    """None is any white space."""
    for separator in ";|\t":
        if line.count(separator) >= columns - 1:
            return separator
    words = line.split()
    spaced = len(words) >= columns and not any(word[0] == "," or word[-1] == "," for word in words)
    return None if spaced else next((separator for separator in ";\t," if separator in line), None)


def _without_notes(header: list[str], first_row: list[str], columns: int) -> int | None:
    """How many columns count, if the header names further ones that hold remarks. Classes by name are no remarks."""
    width = len(header)
    while (
        width > columns and header[width - 1] and not re.search(r"(?i)class|label|categ|conf|score", header[width - 1])
    ):
        if width <= len(first_row) and _NUMBER.fullmatch(first_row[width - 1].strip()):
            break
        width -= 1
    return width if width < len(header) else None


def _parse(path: Path, body: list[str], numbers: Array, separator: str | None, width: int | None) -> Array:
    """Row by row, for quotes, decimal commas and trailing separators, and to name the line at fault."""
    rows: list[list[float]] = []
    marks: set[str] = set()
    for number, line in zip(numbers, body, strict=True):
        line = line.replace("\u2212", "-").rstrip(_PADDING.replace('"', ""))
        try:
            fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if separator else line.split()
        except csv.Error as error:
            _fail(path, number, str(error))
        fields = fields[:width]
        while fields and not fields[-1]:
            fields.pop()
        if rows and len(fields) != len(rows[0]):
            _fail(path, number, f"{len(fields)} columns, where line {numbers[0]} has {len(rows[0])}")
        joined = "".join(fields)
        marks.update(mark for mark in ".," if mark in joined)
        if len(marks) > 1:
            _fail(
                path,
                number,
                "both '.' and ',' stand inside numbers; save with one decimal mark and no thousands separator",
            )
        rows.append([_number(path, number, column, field) for column, field in enumerate(fields, 1)])
    return np.array(rows)


def _number(path: Path, line: int, column: int, field: str) -> float:
    try:
        return float(field.strip(" '\"").replace(",", "."))
    except ValueError:
        _fail(path, line, f"column {column} is {field[:40]!r}, which is no number")


def _fail(path: Path, line: int, cause: str) -> NoReturn:
    raise InputError(f"{path}, line {line}: {cause}") from None
