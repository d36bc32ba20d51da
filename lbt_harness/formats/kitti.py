"""KITTI's tracking files: frame, id, type, truncation, occlusion, alpha, the box's corners, a 3D box, and a score."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from lbt_harness.contracts import Array, Table
from lbt_harness.errors import InputError
from lbt_harness.formats import mot
from lbt_harness.formats.classed import classed_table, foreign_classes
from lbt_harness.formats.rows import Numbers
from lbt_harness.formats.text import numbers_in, read_start, read_text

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
CLASS_NAMES = {number: name.lower() for number, name in TYPES.items()} | {SITTING_PERSON: "sitting person"}

_TYPE = 2
_SCORE = 17
_UP_TO_TYPE = re.compile(r"""(?<![^\r\n])([ \t]*(?:"?-?\d[\d.e+]*"?[ \xa0\t,;|]+){2})"?([A-Za-z][\w-]*)"?""")
"""A row's frame and id, and then its type."""


def is_kitti(path: Path) -> bool:
    """Whether its rows begin with two numbers and a word, and are as long as KITTI's."""
    rows = [line for line in read_start(path).splitlines() if _UP_TO_TYPE.match(line)]
    return bool(rows) and len(re.findall(r"[^\s,;|]+", rows[0])) >= _SCORE


def read_labels(path: Path, extent: mot.Extent) -> Table:
    """With the cues `truncation` and `occlusion`, in whole levels as TrackEval reads them."""
    numbers, words = _read(path)
    for place, word in enumerate(words):
        if word not in _NUMBERS:
            cause = f"'{word[:40]}' is none of KITTI's types, which are {', '.join(TYPES.values())}"
            numbers.refuse(numbers.values[:, _TYPE] == place, cause)
    levels = np.trunc(numbers.values[:, 3:5])
    table = _table(numbers, words, _NUMBERS, extent, truncation=levels[:, 0], occlusion=levels[:, 1])
    is_labelled = (table.ids >= 0) | (table.classes == DONT_CARE)
    return replace(table, scores=np.ones(len(table)))[is_labelled]


def read_detections(path: Path, extent: mot.Extent) -> Table:
    numbers, words = _read(path)
    numbers.values[:, 1] = -1
    return _table(numbers, words, DETECTED_TYPES, extent)


def read_results(path: Path, extent: mot.Extent) -> Table:
    numbers, words = _read(path)
    table = _table(numbers, words, _NUMBERS, extent)
    if "person" in words and "pedestrian" not in words:
        table.notes += ("KITTI's 'Person' is someone who sits, and is not scored as a 'Pedestrian'",)
    if len(table) and (table.ids < 0).all():
        raise InputError(f"{path}: the boxes have no track ids; to track them, pass --detector public:file=PATH to run")
    return table[table.ids >= 0]


def _read(path: Path) -> tuple[Numbers, list[str]]:
    """The file's columns, and its types in lower case. The column of types holds their places in that list."""
    places: dict[str, int] = {}

    def numbered(start: re.Match[str]) -> str:
        return f"{start[1]}{places.setdefault(start[2].lower(), len(places))}"

    text, rows = _UP_TO_TYPE.subn(numbered, read_text(path))
    numbers = numbers_in(text, path, _SCORE)
    if len(numbers.values) != rows:
        raise InputError(f"{path}: some rows have no type, such as Car, in column 3")
    if numbers.values.shape[1] > _SCORE + 1:
        numbers.refuse(np.True_, f"{numbers.values.shape[1]} columns, where KITTI has 17 or 18")
    return numbers, list(places)


def _table(numbers: Numbers, words: list[str], classes: Mapping[str, int], extent: mot.Extent, **cues: Array) -> Table:
    values = numbers.values
    scores = values[:, _SCORE] if values.shape[1] > _SCORE else np.ones(len(values))
    foreign = foreign_classes(words, classes)
    class_of_word = np.array([classes.get(word) or foreign[word] for word in words])
    types = class_of_word[values[:, _TYPE].astype(int)]
    columns = np.column_stack([values[:, :2], values[:, 6:10], scores, types])
    table = classed_table(replace(numbers, values=columns, header=[], layout=None), extent, **cues)
    return replace(table, class_names=CLASS_NAMES | {number: word for word, number in foreign.items()})


def results_text(table: Table) -> str:
    """`table` has KITTI's class numbers. What a 2D tracker does not know has the values of the development kit."""
    types = [TYPES[number] for number in table.classes.tolist()]
    columns = [table.frames.tolist(), table.ids.tolist(), types, *table.boxes.T.tolist(), table.scores.tolist()]
    template = "%d %d %s -1 -1 -10 %r %r %r %r -1 -1 -1 -1000 -1000 -1000 -10 %.10g\n"
    return "".join([template % row for row in zip(*columns, strict=True)])
