"""KITTI's tracking files: frame, id, type, truncation, occlusion, alpha, the box's corners, a 3D box, and a score."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from lbt_harness.contracts import Array, Table
from lbt_harness.formats import mot
from lbt_harness.formats.classed import classed_table
from lbt_harness.formats.delimited import fail, parse_numbers, tidied
from lbt_harness.formats.text import Numbers, read_text

CAR = 1
VAN = 2
PEDESTRIAN = 4
SITTING_PERSON = 5
MISC = 8
DONT_CARE = 9
TYPES = {
    CAR: "Car",
    VAN: "Van",
    3: "Truck",
    PEDESTRIAN: "Pedestrian",
    SITTING_PERSON: "Person",
    6: "Cyclist",
    7: "Tram",
    MISC: "Misc",
    DONT_CARE: "DontCare",
}
_NUMBERS = {name.lower(): number for number, name in TYPES.items()} | {"person_sitting": MISC}
"""The tracking labels write `Person` for someone who sits. TrackEval passes over the other benchmarks' word for it."""
DETECTED_TYPES = _NUMBERS | {"person": PEDESTRIAN, "sitting person": SITTING_PERSON}
"""A detector's `person` is a pedestrian."""

_TYPE = 2
_SCORE = 17
_ROW_START = re.compile(r"""[\s"]*-?\d[\d.]*"?(?P<separator>[ \t,;|]+)"?-?\d[\d.]*"?[ \t,;|]+"?[A-Za-z]""")


def is_kitti(path: Path) -> bool:
    """Whether its rows begin with two numbers and a word, and are as long as KITTI's."""
    lines = read_text(path).splitlines()[:10]
    return any(_ROW_START.match(line) and len(re.split(r"[\s,;|]+", line.strip())) >= 17 for line in lines)


def read_labels(path: Path, extent: mot.Extent) -> Table:
    """With the cues `truncation` and `occlusion`, in whole levels as TrackEval reads them."""
    numbers, unknown = _read(path, _NUMBERS)
    for word, line in unknown.items():
        fail(path, line, f"'{word}' is none of KITTI's types, which are {', '.join(TYPES.values())}")
    levels = np.trunc(numbers.values[:, 3:5])
    table = _table(numbers, extent, truncation=levels[:, 0], occlusion=levels[:, 1])
    is_labelled = (table.ids >= 0) | (table.classes == DONT_CARE)
    return replace(table, scores=np.ones(len(table)))[is_labelled]


def read_detections(path: Path, extent: mot.Extent) -> Table:
    numbers, unknown = _read(path, DETECTED_TYPES)
    numbers.values[:, 1] = -1
    return _noting(_table(numbers, extent), unknown)


def read_results(path: Path, extent: mot.Extent) -> Table:
    numbers, unknown = _read(path, _NUMBERS)
    table = _noting(_table(numbers, extent), unknown)
    if SITTING_PERSON in table.classes and PEDESTRIAN not in table.classes:
        table.notes += ("KITTI's 'Person' is someone who sits, and is not scored as a 'Pedestrian'",)
    return table[table.ids >= 0]


def _noting(table: Table, unknown: Mapping[str, int]) -> Table:
    notes = (f"'{word[:40]}' is none of KITTI's types, and is read as 'Misc'" for word in list(unknown)[:5])
    return replace(table, notes=tuple(notes))


def _read(path: Path, classes: Mapping[str, int]) -> tuple[Numbers, dict[str, int]]:
    """The file's columns with numbers for the types, and the first line of each word that is not in `classes`."""
    lines = read_text(path).splitlines()
    filled = [index for index, line in enumerate(lines) if line.strip(' \t,;|"\x1a') and not line.startswith("#")]
    if not filled:
        return Numbers(path, np.empty((0, _SCORE)), np.empty(0, np.int64), []), {}
    start = _ROW_START.match(lines[filled[0]])
    separator = None
    if start:
        separator = start["separator"].strip() or None

    unknown: dict[str, int] = {}
    rows = []
    for index, row in zip(filled, tidied([lines[index] for index in filled], separator), strict=True):
        fields = row.split(separator, _TYPE + 1)
        if len(fields) <= _TYPE + 1:
            fail(path, index + 1, f"expected KITTI's 17 or 18 columns, found {row[:40]!r}")
        word = fields[_TYPE].strip(' "').lower()
        if word not in classes:
            unknown.setdefault(word, index + 1)
        fields[_TYPE] = str(classes.get(word, MISC))
        rows.append((separator or " ").join(fields))
    line_numbers = np.array(filled) + 1
    values = parse_numbers(path, rows, line_numbers, separator, width=None)
    if values.shape[1] not in (_SCORE, _SCORE + 1):
        fail(path, line_numbers[0], f"expected KITTI's 17 or 18 columns, found {values.shape[1]}")
    return Numbers(path, values, line_numbers, [], separator, rows=rows), unknown


def _table(numbers: Numbers, extent: mot.Extent, **cues: Array) -> Table:
    values = numbers.values
    scores = values[:, _SCORE] if values.shape[1] > _SCORE else np.ones(len(values))
    columns = np.column_stack([values[:, :2], values[:, 6:10], scores, values[:, _TYPE]])
    return classed_table(replace(numbers, values=columns), extent, **cues)


def results_text(table: Table) -> str:
    """`table` has KITTI's class numbers. What a 2D tracker does not know has the values of the development kit."""
    types = [TYPES[number] for number in table.classes.tolist()]
    columns = [table.frames.tolist(), table.ids.tolist(), types, *table.boxes.T.tolist(), table.scores.tolist()]
    template = "%d %d %s -1 -1 -10 %r %r %r %r -1 -1 -1 -1000 -1000 -1000 -10 %.10g\n"
    return "".join([template % row for row in zip(*columns, strict=True)])
