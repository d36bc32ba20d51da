"""VisDrone's files: frame, id, left, top, width, height, score, category, truncation and occlusion."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lbt_harness.contracts import Table
from lbt_harness.errors import InputError
from lbt_harness.formats import mot
from lbt_harness.formats.classed import classed_table, plain_rows
from lbt_harness.formats.layouts import are_classes
from lbt_harness.formats.rows import Numbers
from lbt_harness.formats.text import numbers_in, read_numbers, read_start

CATEGORIES = {
    1: "pedestrian",
    2: "people",
    3: "bicycle",
    4: "car",
    5: "van",
    6: "truck",
    7: "tricycle",
    8: "awning-tricycle",
    9: "bus",
    10: "motor",
}
NUMBERS = {name: number for number, name in CATEGORIES.items()}
REGIONS = (0, 11)
"""The categories `ignored region` and `others`."""
_FLAG = 6
_CATEGORY = 7
_COLUMNS = 10
_LINES_LOOKED_AT = 50
_LEVELS = (0, 1, 2)
"""Of truncation and of occlusion."""


def has_columns_of_labels(path: Path) -> bool:
    """Whether its first rows end in a category, and levels of truncation and occlusion."""
    whole_lines = read_start(path).splitlines()[:_LINES_LOOKED_AT]
    try:
        values = numbers_in("\n".join(whole_lines), path, _COLUMNS).values
    except InputError:
        return False
    are_categories = np.isin(values[:, _CATEGORY], (*REGIONS, *CATEGORIES)).all()
    are_levels = np.isin(values[:, _CATEGORY + 1 :], _LEVELS).all()
    return bool(len(values) and are_categories and are_levels)


def has_ignored_regions(path: Path) -> bool:
    """Whether it has rows of category 0, and flags all of those as not scored.

    That tells its labels from a user's own in ten columns, in which 0 may be a class like any other.
    """
    numbers = plain_rows(path, _COLUMNS)
    if numbers is None:
        return False
    flags = numbers.values[:, _FLAG]
    is_region = numbers.values[:, _CATEGORY] == 0
    return bool(is_region.any() and not flags[is_region].any() and flags.any())


def read_labels(path: Path, extent: mot.Extent) -> Table:
    numbers = read_numbers(path, _CATEGORY + 1)
    categories = numbers.values[:, _CATEGORY]
    is_region = np.isin(categories, REGIONS)
    numbers.refuse(~is_region & ~np.isin(categories, list(CATEGORIES)), "category {} is not from 0 to 11", _CATEGORY)
    numbers.refuse(~is_region & (numbers.values[:, 1] < 0), "id {} is negative; an object needs an id", 1)
    numbers.values[is_region, 1] = -1
    return _table(numbers, extent)


def read_results(path: Path, extent: mot.Extent) -> Table | None:
    """None unless column 8 holds categories, whatever follows it."""
    numbers = plain_rows(path, _CATEGORY + 1)
    if numbers is None:
        return None
    categories = numbers.values[:, _CATEGORY]
    if not are_classes(categories) or (categories < 0).all():
        return None
    table = _table(numbers, extent)
    return table[table.ids >= 0]


def _table(numbers: Numbers, extent: mot.Extent) -> Table:
    columns = numbers.values[:, : _CATEGORY + 1].copy()
    columns[:, 4:6] += columns[:, 2:4]
    return classed_table(replace(numbers, values=columns, header=[], layout=None), extent)


def results_text(table: Table) -> str:
    """`table` has VisDrone's categories."""
    left, top, right, bottom = table.boxes.T
    columns = [table.frames + 1, table.ids, left, top, right - left, bottom - top, table.scores, table.classes]
    template = "%d,%d,%.10g,%.10g,%.10g,%.10g,%.10g,%d,-1,-1\n"
    return "".join([template % row for row in zip(*(column.tolist() for column in columns), strict=True)])
