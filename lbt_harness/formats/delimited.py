"""Rows of delimited text as arrays. `numpy.loadtxt` parses them; this module says how, and where it failed."""

import csv
import re
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.errors import InputError

PADDING = " \t,;|\xa0\x1a"
"""What spreadsheets leave after a row's last field: separators, spaces, and DOS's end-of-file mark."""

NUMERAL = re.compile(r"""['"]?[-+\u2212]?([\d.,]*\d[.]?(e[-+]?\d+)?|nan|inf)['"]?""", re.IGNORECASE)
"""What is meant as a number, even if it cannot be read as one."""

SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!)")

_APOSTROPHE_AT_EDGE = re.compile(r"(?<![\w.])'|'(?![\w.])")
_SPACES_BEFORE_QUOTE = re.compile('  *"')
_COMMA_BEFORE_CLOSING_QUOTE = re.compile(r',(?=\d+(?:[eE][-+]?\d+)?")')


def fail(path: Path, line: int, cause: str) -> NoReturn:
    raise InputError(f"{path}, line {line}: {cause}") from None


def tidied(rows: list[str], separator: str | None) -> list[str]:
    """The rows with minus signs and quotes as `loadtxt` knows them, and with nothing after their last field."""
    text = "\n".join(rows)
    tidy = text.replace("\u2212", "-")
    if "'" in tidy:
        tidy = _APOSTROPHE_AT_EDGE.sub("", tidy)
    if separator and '"' in tidy:
        tidy = _SPACES_BEFORE_QUOTE.sub('"', tidy)
        tidy = tidy.replace(separator + '""', separator)
    if tidy != text:
        rows = tidy.split("\n")
    return [row.rstrip(PADDING) for row in rows]


def parse_numbers(path: Path, rows: list[str], lines: Array, separator: str | None, width: int | None) -> Array:
    """The first `width` columns, or all. A file has one decimal mark throughout: the point, or else the comma."""
    places = None if width is None else list(range(width))
    with suppress(ValueError):
        return _load(rows, separator, places, float)
    with suppress(ValueError):
        return _load(_commas_as_points(rows, separator), separator, places, float)
    _fail_at_fault(path, rows, lines, separator, width)


def parse_words(rows: list[str], separator: str | None, place: int) -> list[str]:
    """One column as it is written."""
    return [word.strip() for word in _load(rows, separator, [place], object)[:, 0]]


def split(path: Path, line: int, row: str, separator: str | None) -> list[str]:
    """The fields of one row, without their quotes."""
    if separator is None:
        return [field.strip('"') for field in row.split()]
    try:
        return next(csv.reader([row], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        fail(path, line, str(error))


def _load(rows: list[str], separator: str | None, places: list[int] | None, dtype: type) -> Array:
    values: Array = np.loadtxt(rows, dtype, delimiter=separator, usecols=places, quotechar='"', comments=None, ndmin=2)
    if len(values) != len(rows):
        raise ValueError("a quote that is not closed has joined rows")
    return values


def _commas_as_points(rows: list[str], separator: str | None) -> list[str]:
    # A point would be a thousands separator here. It is spoiled, so that 1.200 is refused and not read as 1.2.
    text = "\n".join(rows).replace(".", "?")
    if separator == ",":
        return _COMMA_BEFORE_CLOSING_QUOTE.sub(".", text).split("\n")
    return text.replace(",", ".").split("\n")


def _fail_at_fault(path: Path, rows: list[str], lines: Array, separator: str | None, width: int | None) -> NoReturn:
    """Name the first row that `loadtxt` cannot have taken. Its own message counts rows, not the file's lines."""
    expected = None
    marks: set[str] = set()
    for line, row in zip(lines, rows, strict=True):
        fields = split(path, line, row, separator)[:width]
        if expected is None:
            expected = len(fields)
        if len(fields) != expected:
            fail(path, line, f"{len(fields)} columns, where line {lines[0]} has {expected}")
        marks |= {".", ","}.intersection("".join(fields))
        if len(marks) > 1:
            cause = "both '.' and ',' stand inside numbers; save with one decimal mark and no thousands separator"
            fail(path, line, cause)
        for column, field in enumerate(fields, 1):
            if not _is_number(field):
                fail(path, line, f"column {column} is {field[:40]!r}, which is no number")
        if row.count('"') % 2:
            fail(path, line, "a quote is not closed")
    fail(path, lines[0], "the rows from here on are not all numbers; look for a quote out of place")


def _is_number(field: str) -> bool:
    """Whether `loadtxt` takes the field, with either decimal mark. Python's `float` also takes 1_000 and any script."""
    try:
        float(field.replace(",", "."))
    except ValueError:
        return False
    return field.strip().isascii() and "_" not in field
