"""What the columns of a table of boxes are: the known layouts, and the conditions under which each applies."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from lbt_harness.contracts import NO_CLASS, Array, Origin

Column: TypeAlias = Literal[
    "frame",
    "id",
    "left",
    "top",
    "width",
    "height",
    "right",
    "bottom",
    "score",  # In ground truth it is a flag, and 0 means that the box is ignored.
    "class",
    "visibility",
    "origin",
    "world x",
    "world y",
    "world z",
    "unused",
]


@dataclass(frozen=True)
class RowLayout:
    """A file's columns, in its order. A row may end once it has given its box."""

    columns: tuple[Column, ...]

    def __contains__(self, column: Column) -> bool:
        return column in self.columns

    def place(self, column: Column) -> int:
        return self.columns.index(column)

    def without(self, column: Column) -> Self:
        return type(self)(tuple("unused" if each == column else each for each in self.columns))

    def optional(self, values: Array, column: Column) -> Array | None:
        """A column of `values`, unless the layout lacks it or the rows end before it."""
        if column in self.columns[: values.shape[1]]:
            return values[:, self.place(column)]
        return None

    def box_places(self) -> list[int]:
        """Left, top, then width or right, and height or bottom."""
        across = self.place("right" if "right" in self else "width")
        down = self.place("bottom" if "bottom" in self else "height")
        return [self.place("left"), self.place("top"), across, down]

    def boxes(self, values: Array) -> Array:
        """Left, top, width and height."""
        boxes = values.take(self.box_places(), axis=1)
        if "right" in self:
            boxes[:, 2] -= boxes[:, 0]
        if "bottom" in self:
            boxes[:, 3] -= boxes[:, 1]
        return boxes

    def extra(self, values: Array) -> Array:
        """The columns after those that the layout declares."""
        return values[:, len(self.columns) :]


_BOX: tuple[Column, ...] = ("left", "top", "width", "height")

MOT_DETECTIONS = RowLayout(("frame", "unused", *_BOX, "score", "world x", "world y", "world z"))
CLASSED_DETECTIONS = RowLayout(("frame", "unused", *_BOX, "score", "class", "unused", "unused"))

MOT15_TRUTH = RowLayout(("frame", "id", *_BOX, "score", "world x", "world y", "world z"))
MOT16_TRUTH = RowLayout(("frame", "id", *_BOX, "score", "class", "visibility", "unused"))

PLAIN_RESULTS = RowLayout(("frame", "id", *_BOX, "score", "world x", "world y", "world z"))
CLASSED_RESULTS = RowLayout(("frame", "id", *_BOX, "score", "class", "unused", "unused"))
HARNESS_RESULTS = RowLayout(("frame", "id", *_BOX, "score", "unused", "class", "origin"))
"""TrackEval refuses any class but 1 in column 8, so this harness writes -1 there."""

SIZES = RowLayout(("frame", "id", *_BOX, "score", "class"))
CORNERS = RowLayout(("frame", "id", "left", "top", "right", "bottom", "score", "class"))
"""The readers of formats that are no tables fill one of these two."""


def of_detections(values: Array) -> RowLayout:
    if _has_class_in_column_8(values):
        return CLASSED_DETECTIONS
    return MOT_DETECTIONS


def of_truth(values: Array, classes: bool | None) -> RowLayout:
    """`classes` is what the data set says of column 8, if it knows."""
    if classes is None:
        classes = _has_class_in_column_8(values)
    return MOT16_TRUTH if classes else MOT15_TRUTH


def of_results(values: Array) -> RowLayout:
    if _ends_in_class_and_origin(values):
        return HARNESS_RESULTS
    if _has_class_in_column_8(values):
        return CLASSED_RESULTS
    return PLAIN_RESULTS


def are_classes(column: Array) -> bool:
    """Whether all are whole numbers from -1, and small enough to be exact."""
    return bool(((column == np.floor(column)) & (column >= NO_CLASS) & (column < 2**53)).all())


def _has_class_in_column_8(values: Array) -> bool:
    """Column 8 holds classes, and columns 9 and 10 are no world coordinates: at most a visibility, then -1."""
    if values.shape[1] < 8 or not are_classes(values[:, 7]):
        return False
    if values.shape[1] < 10:
        return True
    return not (np.abs(values[:, 8]) > 1).any() and bool((values[:, 9] == -1).all())


def _ends_in_class_and_origin(values: Array) -> bool:
    """There are ten columns, and the last three are -1, a class and an origin in every row."""
    if values.shape[1] != 10 or (values[:, 7] != -1).any():
        return False
    return are_classes(values[:, 8]) and bool(np.isin(values[:, 9], list(Origin)).all())
