"""Tables with text among their numbers: class names, sequences and remarks, as pandas and `CSVSink` write them.

Each column of text is read and then overwritten with a number, so that the rows are parsed as any others are.
"""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import numpy as np

from lbt_harness.contracts import Array, Origin
from lbt_harness.formats.class_names import is_name, numbered_classes, require_names
from lbt_harness.formats.delimited import NUMERAL, fail, split
from lbt_harness.formats.fields import ABSENT, Words, columns_of, parsed
from lbt_harness.formats.folders import IMAGE_SUFFIXES, image_stem
from lbt_harness.formats.layouts import MOT16_TRUTH, PLAIN_RESULTS, Column
from lbt_harness.formats.rows import Numbers
from lbt_harness.formats.spellings import named_columns, named_words, names_a_box, role

_WITHOUT_ID: tuple[Column, ...] = ("frame", "left", "top", "width", "height", "score")
_ORIGINS = {spelling: str(origin.value) for origin in Origin for spelling in (origin.name.lower(), str(origin.value))}


def with_words(text: Numbers) -> Numbers | None:
    """`text` has its `rows`, and no values yet. None if they are for the reader of plain numbers."""
    first_row = _row(text, 0)
    if names_a_box(text.header):
        return _under_header(text) if _header_allows_words(text, first_row) else None
    places = _places_of_text(first_row)
    if len(places) > 1:  # The others are slips, which are reported once the names are out of the way.
        places &= _places_of_text(_row(text, -1))
    if len(places) == 1 and len(first_row) >= 7:
        return _without_header(text, places.pop(), len(first_row))
    return None


def _row(text: Numbers, index: int) -> Words:
    return [field.strip() for field in split(text.path, text.lines[index], text.rows[index], text.separator)]


def _places_of_text(row: Words) -> set[int]:
    return {place for place, field in enumerate(row) if field and not NUMERAL.fullmatch(field)}


def _header_allows_words(text: Numbers, first_row: Words) -> bool:
    """A table in MOTChallenge's order holds numbers alone, but for last columns of remarks."""
    named = named_columns(text.header)
    if named_words(text.header) or not _in_mot_order(named):
        return True
    is_text = [not NUMERAL.fullmatch(field) for field in first_row]
    return any(is_text[:-1]) or (is_text[-1] and len(first_row) - 1 in named)


def _in_mot_order(named: dict[int, Column]) -> bool:
    return all(place == MOT16_TRUTH.place(role(column)) for place, column in named.items())


def _under_header(text: Numbers) -> Numbers:
    columns = columns_of(text, len(text.header))
    words = {kind: place for kind, place in named_words(text.header).items() if any(columns[place])}
    places = _places(text.header, columns, words.values())
    if "frame" in places and _are_images(columns[places["frame"]]):
        words["image"] = places.pop("frame")
    numeric = {place: columns[place] for place in places.values()}

    if "id" in places:
        numeric[places["id"]] = [word or ABSENT for word in columns[places["id"]]]
    if "origin" in words:
        places["origin"] = words["origin"]
        numeric[words["origin"]] = [_ORIGINS.get(word.lower(), "0") for word in columns[words["origin"]]]
    if "sequence" in words:
        text = replace(text, sequences=_sequences(text, columns[words["sequence"]]))
    if "frame" not in places and "image" in words:
        places["frame"] = words["image"]
        text = replace(text, images=np.array([image_stem(word) for word in columns[words["image"]]], object))
    if "frame" not in places:
        cause = "the header names no column of frames; name one 'frame', as CSVSink does with custom_data={'frame': n}"
        fail(text.path, text.header_line, cause)

    class_place = places.get("class", words.get("class name", words.get("name")))
    if class_place is not None:
        classes, names = _headed_classes(text, columns, class_place, words)
        places["class"] = class_place
        numeric[class_place] = list(map(str, classes.tolist()))
        text = replace(text, class_names=names)
    return parsed(text, numeric, places, len(columns))


def _headed_classes(
    text: Numbers, columns: list[Words], place: int, words: dict[str, int]
) -> tuple[Array, dict[int, str]]:
    """From the column at `place`, and a second one with their names. A mere name counts if each class has one."""
    name_place = words.get("class name", words.get("name", place))
    may_mix = place in words.values() or "origin" in words  # In tracks.csv, a class without a name is its number.
    if not may_mix:
        _require_one_kind(text, columns, place)
    classes, names = _classes(text, columns[place])
    if name_place == place:
        return classes, names
    by_name, own_names = _classes(text, columns[name_place], given=classes)
    keeps_the_numbers = not names and np.array_equal(by_name, classes)
    if "class name" in words or keeps_the_numbers:
        return by_name, own_names
    return classes, names


def _places(header: list[str], columns: list[Words], of_text: Collection[int]) -> dict[Column, int]:
    """Where the header keeps MOTChallenge's order, numbers of unknown name are what they are there."""
    named = named_columns(header)
    if _in_mot_order(named):
        for place, column in enumerate(MOT16_TRUTH.columns[: min(8, len(columns))]):
            if place not in named and place not in of_text and NUMERAL.fullmatch(columns[place][0]):
                named[place] = column
    places = {column: place for place, column in named.items()}
    for column in ("id", "score", "class"):  # CSVSink leaves empty what the detections lack.
        if column in places and not any(columns[places[column]]):
            del places[column]
    return places


def _sequences(text: Numbers, words: Words) -> Array:
    if "" in words:
        fail(text.path, text.lines[words.index("")], "the row names no sequence, as the others do")
    composed = {word: normalize("NFC", word) for word in set(words)}
    return np.array([composed[word] for word in words], object)


def _classes(text: Numbers, words: Words, given: Array | None = None) -> tuple[Array, dict[int, str]]:
    require_names(words, text.path, text.lines)
    return numbered_classes(words, given)


def _without_header(text: Numbers, place: int, width: int) -> Numbers | None:
    """One column of names may stand anywhere among frame, id, left, top, width, height and score, or all but id."""
    columns = columns_of(text, width)
    words = columns[place]
    is_remark = place < len(text.header) and place == width - 1 and not all(words)
    if is_remark or any(map(NUMERAL.fullmatch, set(words) - {ABSENT})) or _are_images(words):
        return None
    classes, names = _classes(text, words)
    others = [other for other in range(width) if other != place]
    places: dict[Column, int] = dict(zip(PLAIN_RESULTS.columns[:7], others, strict=False))
    numeric = {other: columns[other] for other in others}
    numeric[place] = list(map(str, classes.tolist()))
    numbers = parsed(replace(text, class_names=names), numeric, places | {"class": place}, width)
    if _lacks_ids(numbers.values[:, others]):
        places = dict(zip(_WITHOUT_ID, others, strict=True))
        return parsed(replace(text, class_names=names), numeric, places | {"class": place}, width)
    if width > len(PLAIN_RESULTS.columns) + 1:
        numbers.refuse(np.True_, f"{width} columns with class names among them; add a header that names the columns")
    if "score" in places and _go_one_to_one(numbers.values[:, places["score"]], classes):
        cause = f"column {places['score'] + 1} could be a score or the class's number; add a header that names it"
        numbers.refuse(np.True_, cause)
    return numbers


def _lacks_ids(values: Array) -> bool:
    """Whether six columns end in a score, and not in a height: all are from 0 to 1, after a size in pixels."""
    if values.shape[1] != len(_WITHOUT_ID):
        return False
    last = values[:, -1]
    return bool(((last >= 0) & (last <= 1)).all() and np.median(values[:, -2]) > 2)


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


def _are_images(words: Words) -> bool:
    return Path(words[0]).suffix.lower() in IMAGE_SUFFIXES
