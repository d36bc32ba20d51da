"""Rows that hold text, taken apart into columns of fields and put together again as rows of numbers."""

import csv
from collections.abc import Sequence
from dataclasses import replace

from lbt_harness.formats.delimited import fail, parse_numbers
from lbt_harness.formats.layouts import Column, RowLayout
from lbt_harness.formats.rows import Numbers

ABSENT = "-1"

Words = Sequence[str]


def columns_of(text: Numbers, width: int) -> list[Words]:
    """The fields by column. Those that a row lacks at its end are empty."""
    rows = text.rows if text.separator else [" ".join(row.split()) for row in text.rows]
    reader = csv.reader(rows, delimiter=text.separator or " ", skipinitialspace=True)
    fields: list[str] = []
    count = 0
    try:
        for row in reader:
            if reader.line_num > count + 1:
                fail(text.path, text.lines[count], "a quote is not closed")
            if len(row) > width:
                cause = f"{len(row)} columns, where {width} are expected; put quotes around text that holds a separator"
                fail(text.path, text.lines[count], cause)
            fields += row
            if len(row) < width:
                fields += [""] * (width - len(row))
            count += 1
    except csv.Error as error:
        fail(text.path, text.lines[count], str(error))
    fields = list(map(str.strip, fields))
    return [fields[place::width] for place in range(width)]


def parsed(text: Numbers, numeric: dict[int, Words], places: dict[Column, int], width: int) -> Numbers:
    """`numeric` has the columns that are read, by place."""
    absent = [ABSENT] * len(text.rows)
    columns = [numeric.get(place, absent) for place in range(width)]
    separator = text.separator or ";"
    if any(separator in "".join(column) for column in numeric.values()):
        columns = [[f'"{word}"' for word in column] for column in columns]
    rows = list(map(separator.join, zip(*columns, strict=True)))
    by_place = {place: column for column, place in places.items()}
    return replace(
        text,
        values=parse_numbers(text.path, rows, text.lines, separator, width=None),
        separator=separator,
        rows=rows,
        layout=RowLayout(tuple(by_place.get(place, "unused") for place in range(width))),
    )
