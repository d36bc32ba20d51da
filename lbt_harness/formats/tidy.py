"""Tracks as one tidy table: columns for `pandas.DataFrame`, and the text of `tracks.csv`.

Frames count from 1, times are in seconds, and a box is its left, top, width and height in pixels.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lbt_harness.contracts import NO_CLASS, Array, Origin, Table
from lbt_harness.formats.spreadsheets import inert

HEADER = ("sequence", "frame", "time", "id", "class", "left", "top", "width", "height", "score", "origin")
ROWS_A_CHUNK = 20_000
_ORIGINS = {origin.value: origin.name.lower() for origin in Origin}
_PADDING = b"\xff"
"""UTF-8 never has this byte."""


@dataclass(frozen=True)
class NamedTracks:
    """One sequence's tracks, with what turns their numbers into times and names."""

    sequence: str
    table: Table
    times: Array
    """Of each row."""
    class_names: Mapping[int, str]

    def class_name(self, number: int) -> str:
        """A class without a name goes by its number."""
        if number == NO_CLASS:
            return ""
        return self.class_names.get(number, str(number))

    def columns(self) -> dict[str, Array]:
        table = self.table
        left, top, right, bottom = table.boxes.T
        return {
            "sequence": np.full(len(table), self.sequence, object),
            "frame": table.frames + 1,
            "time": self.times,
            "id": table.ids,
            "class": _named(table.classes, self.class_name),
            "left": left,
            "top": top,
            "width": (right - left).round(2),
            "height": (bottom - top).round(2),
            "score": table.scores,
            "origin": _named(table.origins, _origin_name),
        }


def joined_columns(sequences: Iterable[NamedTracks]) -> dict[str, Array]:
    parts = [each.columns() for each in sequences]
    return {name: np.concatenate([part[name] for part in parts]) for name in HEADER}


def csv_chunks(sequences: Iterable[NamedTracks]) -> Iterator[bytes]:
    """The whole file, in UTF-8."""
    yield ",".join(HEADER).encode() + b"\n"
    for tracks in sequences:
        yield from csv_lines(tracks)


def csv_lines(tracks: NamedTracks) -> Iterator[bytes]:
    """Each column's distinct values are spelled once, and the rows are put together from them as arrays."""
    table = tracks.table
    if not len(table):
        return
    left, top, right, bottom = table.boxes.T
    sizes = [(right - left).round(2), (bottom - top).round(2)]
    columns = [
        _Spelled(np.zeros(len(table), int), lambda _: _cell(tracks.sequence) + ","),
        _Spelled(table.frames + 1, "{},".format),
        _Spelled(tracks.times, "{:.6f},".format),
        _Spelled(table.ids, "{},".format),
        _Spelled(table.classes, lambda number: _cell(tracks.class_name(number)) + ","),
        *(_Spelled(values, "{:.2f},".format) for values in (left, top, *sizes)),
        _Spelled(table.scores, "{:.4f},".format),
        _Spelled(table.origins, lambda origin: _origin_name(origin) + "\n"),
    ]
    for start in range(0, len(table), ROWS_A_CHUNK):
        rows = slice(start, start + ROWS_A_CHUNK)
        padded = np.hstack([column.padded(rows) for column in columns])
        yield padded.tobytes().translate(None, _PADDING)


class _Spelled:
    """A column as text."""

    def __init__(self, values: Array, spell: Callable[[Any], str]) -> None:
        distinct, self._places = np.unique(values, return_inverse=True)
        texts = [spell(value).encode(errors="replace") for value in distinct.tolist()]
        width = max(map(len, texts))
        joined = b"".join([text.ljust(width, _PADDING) for text in texts])
        self._texts = np.frombuffer(joined, np.uint8).reshape(-1, width)

    def padded(self, rows: slice) -> Array:
        """A row of bytes for each, all of one length."""
        return self._texts.take(self._places[rows], axis=0)


def _cell(text: str) -> str:
    """Semicolons and tabs are quoted too, since some spreadsheets split at them."""
    text = inert(text)
    if re.search(r'[,;"\t\r\n]', text):
        return '"' + text.replace('"', '""') + '"'
    return text


def _origin_name(origin: int) -> str:
    return _ORIGINS.get(origin, str(origin))


def _named(numbers: Array, name: Callable[[int], str]) -> Array:
    distinct, places = np.unique(numbers, return_inverse=True)
    return np.array([name(number) for number in distinct.tolist()], object)[places]
