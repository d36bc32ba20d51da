"""Tables with text among their numbers: class names, sequences and remarks, as pandas and `CSVSink` write them.

Each column of text is read and then overwritten with a number, so that the rows are parsed as any others are.
"""

import csv
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path, PureWindowsPath

import numpy as np

from lbt_harness.contracts import Array, Origin
from lbt_harness.formats.class_names import is_name, numbered_classes, require_names
from lbt_harness.formats.delimited import NUMERAL, fail, parse_numbers, split
from lbt_harness.formats.folders import IMAGE_SUFFIXES
from lbt_harness.formats.layouts import PLAIN_RESULTS, Column, RowLayout
from lbt_harness.formats.rows import Numbers
from lbt_harness.formats.spellings import named_columns, named_words, names_a_box

_ORIGINS = {spelling: str(origin.value) for origin in Origin for spelling in (origin.name.lower(), str(origin.value))}
_ABSENT = "-1"

Words = Sequence[str]


def with_words(text: Numbers) -> Numbers | None:
    """`text` has its `rows`, and no values yet. None if they are for the reader of plain numbers."""
    first_row = [field.strip() for field in split(text.path, text.lines[0], text.rows[0], text.separator)]
    if names_a_box(text.header):
        return _under_header(text) if _header_allows_words(text, first_row) else None
    places = [place for place, field in enumerate(first_row) if field and not NUMERAL.fullmatch(field)]
    if len(places) == 1 and len(first_row) >= 7:
        return _without_header(text, places[0])
    return None


def _header_allows_words(text: Numbers, first_row: Words) -> bool:
    """A table in MOTChallenge's order holds numbers alone, but for last columns of remarks."""
    named = named_columns(text.header)
    if named_words(text.header) or not all(PLAIN_RESULTS.columns[2:6].count(named.get(k)) for k in range(2, 6)):
        return True
    is_text = [not NUMERAL.fullmatch(field) for field in first_row]
    return any(is_text[:-1]) or (is_text[-1] and len(first_row) - 1 in named)


def _under_header(text: Numbers) -> Numbers:
    columns = _columns(text, len(text.header))
    places = {column: place for place, column in named_columns(text.header).items()}
    for column in ("id", "score", "class"):
        if column in places and not any(columns[places[column]]):
            del places[column]
    words = {kind: place for kind, place in named_words(text.header).items() if any(columns[place])}
    if "frame" in places and _are_images(columns[places["frame"]]):
        words["image"] = places.pop("frame")

    numeric = {place: columns[place] for place in places.values()}
    if "id" in places:
        numeric[places["id"]] = [word or _ABSENT for word in columns[places["id"]]]
    if "origin" in words:
        places["origin"] = words["origin"]
        numeric[words["origin"]] = [_ORIGINS.get(word.lower(), "0") for word in columns[words["origin"]]]
    if "sequence" in words:
        text = replace(text, sequences=np.array(columns[words["sequence"]], object))
    if "frame" not in places and "image" in words:
        places["frame"] = words["image"]
        text = replace(text, images=np.array([image_stem(word) for word in columns[words["image"]]], object))
    if "frame" not in places:
        cause = "the header names no column of frames; name one 'frame', as CSVSink does with custom_data={'frame': n}"
        fail(text.path, text.header_line, cause)

    class_places = [place for place in (places.get("class"), words.get("class name")) if place is not None]
    if class_places:
        given = None
        if len(class_places) == 2:
            given, _ = numbered_classes(columns[class_places[0]])
        elif "class name" not in words and "origin" not in words:
            _require_one_kind(text, columns, class_places[0])
        require_names(columns[class_places[-1]], text.path, text.lines)
        classes, names = numbered_classes(columns[class_places[-1]], given)
        places["class"] = class_places[0]
        numeric[class_places[0]] = list(map(str, classes.tolist()))
        text = replace(text, class_names=names)
    return _parsed(text, numeric, places, len(columns))


def _without_header(text: Numbers, place: int) -> Numbers | None:
    """One column of names may stand anywhere among frame, id, left, top, width, height and score."""
    width = len(split(text.path, text.lines[0], text.rows[0], text.separator))
    columns = _columns(text, width)
    words = columns[place]
    is_remark = place < len(text.header) and place == width - 1 and not all(words)
    if is_remark or any(map(NUMERAL.fullmatch, set(words) - {_ABSENT})) or _are_images(words):
        return None
    require_names(words, text.path, text.lines)
    classes, names = numbered_classes(words)
    others = [other for other in range(width) if other != place]
    places: dict[Column, int] = dict(zip(PLAIN_RESULTS.columns[:7], others, strict=False))
    numeric = {other: columns[other] for other in others}
    numeric[place] = list(map(str, classes.tolist()))
    numbers = _parsed(replace(text, class_names=names), numeric, places | {"class": place}, width)
    if width > len(PLAIN_RESULTS.columns) + 1:
        numbers.refuse(np.True_, f"{width} columns with class names among them; add a header that names the columns")
    if "score" in places and _go_one_to_one(numbers.values[:, places["score"]], classes):
        cause = f"column {places['score'] + 1} could be a score or the class's number; add a header that names it"
        numbers.refuse(np.True_, cause)
    return numbers


def _go_one_to_one(column: Array, classes: Array) -> bool:
    """Whether each of several classes has a whole number of its own in `column`."""
    count = len(np.unique(classes))
    if count < 2 or (column != np.floor(column)).any():
        return False
    return len(np.unique(column)) == count == len(np.unique(np.column_stack([column, classes]), axis=0))


def _require_one_kind(text: Numbers, columns: list[Words], place: int) -> None:
    """Text among class numbers is a slip, and no class of its own."""
    words = columns[place]
    names = {word for word in set(words) if is_name(word)}
    rows_with_names = [row for row, word in enumerate(words) if word in names]
    numbers = sum(map(str.isdecimal, words))
    if 0 < len(rows_with_names) < numbers:
        row = rows_with_names[0]
        fail(text.path, text.lines[row], f"column {place + 1} is {words[row][:40]!r}, among class numbers")


def _columns(text: Numbers, width: int) -> list[Words]:
    """The fields by column. Those that a row lacks at its end are empty."""
    rows = text.rows if text.separator else [" ".join(row.split()) for row in text.rows]
    reader = csv.reader(rows, delimiter=text.separator or " ", skipinitialspace=True)
    fields = []
    try:
        for row in reader:
            if reader.line_num > len(fields) + 1:
                fail(text.path, text.lines[len(fields)], "a quote is not closed")
            if len(row) > width:
                cause = f"{len(row)} columns, where {width} are expected; put quotes around text that holds a separator"
                fail(text.path, text.lines[len(fields)], cause)
            fields.append(row)
    except csv.Error as error:
        fail(text.path, text.lines[len(fields)], str(error))
    columns: list[Words] = [list(map(str.strip, column)) for column in zip_longest(*fields, fillvalue="")]
    return columns + [[""] * len(fields)] * (width - len(columns))


def _parsed(text: Numbers, numeric: dict[int, Words], places: dict[Column, int], width: int) -> Numbers:
    """`numeric` has the columns that are read, by place."""
    absent = [_ABSENT] * len(text.rows)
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


def _are_images(words: Words) -> bool:
    return Path(words[0]).suffix.lower() in IMAGE_SUFFIXES


def image_stem(name: str) -> str:
    """An image's name without its folders, of any system, and without its suffix."""
    path = PureWindowsPath(name)
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name
