"""The one reader of numeric tables, as programs, Windows and spreadsheets save them.

It finds the header and the rows. `delimited` parses the rows, `worded` those with text among their numbers, and
`layouts` says what their columns are.
"""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from lbt_harness import limits
from lbt_harness.errors import InputError
from lbt_harness.formats.delimited import NUMERAL, PADDING, SPREADSHEET_ERROR, fail, parse_numbers, parse_words, tidied
from lbt_harness.formats.rows import Numbers
from lbt_harness.formats.spellings import named_columns, named_words, names_a_box
from lbt_harness.formats.worded import with_words

_NEVER_REMARKS = re.compile("class|label|categ|conf|score|flag|consider", re.IGNORECASE)
"""A column with such a name bears on the result, so text or a gap in it is refused and not passed over."""

_THOUSANDS = re.compile(r"-?[1-9]\d?[.,]\d{3}")
"""1.500 or 1,500: a frame, id or pixel with a thousands separator, unless it has three decimals."""

_BLANK = PADDING + '"'
_TITLE_LINES = 1000
"""Titles and headers are looked for in this many lines."""


class NoTable(InputError):
    """A file in which no line is a row of numbers."""


def read_text(path: Path, limit: int = limits.FILE_BYTES) -> str:
    try:
        limits.require(path.stat().st_size, limit, "bytes", path)
        return decoded(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_start(path: Path) -> str:
    """Enough of a file to tell its format by."""
    try:
        with path.open("rb") as file:
            return decoded(file.read(65_536))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def read_numbers(path: Path, columns: int) -> Numbers:
    """A table of at least `columns` columns. Titles, a header, comments and blank rows are passed over."""
    return numbers_in(read_text(path), path, columns)


def numbers_in(text: str, path: Path, columns: int) -> Numbers:
    """The same for the `text` of a file."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    indices, separator = _row_indices(lines, path, columns)
    if not indices:
        return Numbers(path, np.empty((0, columns)), np.empty(0, np.int64), [])

    header_line, header = _header(lines[: indices[0]], separator)
    rows = tidied([lines[index] for index in indices], separator)
    line_numbers = np.array(indices) + 1
    unparsed = Numbers(path, np.empty((0, 0)), line_numbers, header, separator, rows=rows, header_line=header_line)
    numbers = with_words(unparsed)
    if numbers is None:
        width = _width_before_remarks(header, rows[0].split(separator), columns)
        numbers = replace(unparsed, values=parse_numbers(path, rows, line_numbers, separator, width))
    if numbers.values.shape[1] < columns:
        fail(path, line_numbers[0], f"expected at least {columns} columns, found {numbers.values.shape[1]}")
    _refuse_thousands_separators(numbers, max(columns, 6))
    return numbers


def _row_indices(lines: list[str], path: Path, columns: int) -> tuple[list[int], str | None]:
    """The indices of the lines that are rows, and what parts their columns."""
    if found := _rows_under_box_header(lines):
        return found
    filled = [index for index, line in enumerate(lines) if line[:1].isdigit() or _is_filled(line)]
    first = next((index for index in filled[:_TITLE_LINES] if _is_row(lines[index])), None)
    if first is not None:
        return filled[filled.index(first) :], _separator(lines[first], columns)
    if filled and not _is_bare_header([lines[index] for index in filled], columns):
        cause = f"expected rows of at least {columns} numbers, found {lines[filled[0]][:40]!r}"
        raise NoTable(f"{path}, line {filled[0] + 1}: {cause}")
    return [], None


def _box_header(lines: list[str]) -> tuple[int, str] | None:
    """The index and the separator of a line above all rows that names a box."""
    for index, line in enumerate(lines[:_TITLE_LINES]):
        if _is_row(line):
            return None
        for separator in ";|\t,":
            if separator in line and names_a_box(line.split(separator)):
                return index, separator
    return None


def _rows_under_box_header(lines: list[str]) -> tuple[list[int], str] | None:
    """Under such a header, a row may be mostly text. If it begins with a name, it may begin with #."""
    found = _box_header(lines)
    if found is None:
        return None
    header_index, separator = found
    header = lines[header_index].split(separator)
    begins_with_name = 0 in named_words(header).values()

    def is_row(line: str) -> bool:
        return sum(bool(NUMERAL.fullmatch(field.strip())) for field in line.split(separator)) >= 3

    indices = [
        index
        for index, line in enumerate(lines[header_index + 1 :], header_index + 1)
        if _is_filled(line) or (begins_with_name and is_row(line))
    ]
    first = next((place for place, index in enumerate(indices[:_TITLE_LINES]) if is_row(lines[index])), None)
    return None if first is None else (indices[first:], separator)


def _refuse_thousands_separators(numbers: Numbers, columns: int) -> None:
    """Stop if the first `columns` columns hold only integers, but for some that are written as 1.500 or 1,500."""
    sizes = np.abs(numbers.values[:, :columns])
    fractional = sizes > np.floor(sizes)
    if not fractional.any() or sizes[fractional].max() >= 100:
        return

    suspects = []
    for column in np.flatnonzero(fractional.any(axis=0)):
        words = parse_words(numbers.rows, numbers.separator, int(column))
        marked = [(row, word) for row, word in enumerate(words) if not word.lstrip("-").isdigit()]
        if sizes[:, column].max() >= 1000 or not all(_THOUSANDS.fullmatch(word) for _, word in marked):
            return
        if len(marked) < len(words):
            suspects.append(marked[0])
    if not suspects:
        return

    row, word = min(suspects)
    if numbers.separator == "," and "." in word:
        # Where points part thousands, commas mark decimals and do not part columns.
        return
    cause = f"{word} stands among integers and may hold a thousands separator; save without one, or with more decimals"
    fail(numbers.path, numbers.lines[row], cause)


def _is_filled(line: str) -> bool:
    """Neither blank nor a comment. A row that begins with #REF! or the like is no comment."""
    content = line.lstrip(_BLANK)
    if content.startswith("#"):
        return bool(SPREADSHEET_ERROR.match(content))
    return bool(content)


def _is_row(line: str) -> bool:
    """Mostly numbers, so that a typo in the first row is reported and not taken for a title."""
    fields = re.findall(r"[^\s,;|]+", line)
    numerals = [field for field in fields if NUMERAL.fullmatch(field)]
    return len(numerals) >= 3 and len(numerals) > len(fields) / 2


def _is_bare_header(lines: list[str], columns: int) -> bool:
    """Whether these are an empty table: two titles at most, and a header that names the frame."""
    words = re.findall(r"[A-Za-z]+", lines[-1])
    return len(lines) <= 3 and len(words) >= columns and "frame" in lines[-1].lower()


def _separator(row: str, columns: int) -> str | None:
    """The first separator that gives enough columns. The comma is tried last, since it may be the decimal mark."""
    for separator in ";|\t":
        if len(row.split(separator)) >= columns:
            return separator
    words = row.split()
    spaces_adjoin_commas = any(word.startswith(",") or word.endswith(",") for word in words)
    if len(words) >= columns and not spaces_adjoin_commas:
        return None
    # If the row is too short for any, the one that it holds gives the right count for the message.
    return next((separator for separator in ";\t," if separator in row), None)


def _header(above: list[str], separator: str | None) -> tuple[int, list[str]]:
    """The line and the names of the header, which may be a comment.

    It is the last line above the rows that names three known columns, so units may follow it; or else the very last.
    """
    candidates = [
        (number, [name.strip('# "') for name in line.split(separator)])
        for number, line in enumerate(above, 1)
        if line.strip(_BLANK)
    ]
    for number, names in reversed(candidates[-_TITLE_LINES:]):
        if len(named_columns(names)) >= 3:
            return number, names
    return candidates[-1] if candidates else (0, [])


def _width_before_remarks(header: list[str], first_row: list[str], columns: int) -> int | None:
    """How many columns to read, if the last ones hold remarks: they have names, and no number in the first row."""

    def holds_remarks(place: int) -> bool:
        if not header[place] or _NEVER_REMARKS.search(header[place]):
            return False
        return place >= len(first_row) or not NUMERAL.fullmatch(first_row[place].strip())

    width = len(header)
    while width > columns and holds_remarks(width - 1):
        width -= 1
    if width == len(header) or width > len(first_row):
        return None
    return width
