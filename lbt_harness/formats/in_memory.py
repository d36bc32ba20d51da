"""Detections as other libraries hand them over. They are known by their shape, so none of those is imported."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from lbt_harness import limits
from lbt_harness.contracts import NO_CLASS, Array, Detections
from lbt_harness.formats.boxes import are_fractions

ENOUGH_BOXES = 10
"""A network may give an odd box now and then, so the form of the boxes is judged on at least so many."""
SCORE_SLACK = 0.01
_ROWS = "rows of x1, y1, x2, y2 and, if you have them, score and class"


class _Columns(NamedTuple):
    """As they came. Any but the boxes may be None."""

    boxes: Any
    scores: Any = None
    classes: Any = None
    """Numbers or names."""
    names: Any = None
    """For each box, beside its number."""


class DetectionsReader:
    """Reads one frame after another, and collects the class names. What it cannot read raises `ValueError`."""

    def __init__(self, class_names: Mapping[int, str] | Iterable[str] = ()) -> None:
        numbered = class_names.items() if isinstance(class_names, Mapping) else enumerate(class_names)
        self.class_names = {int(number): str(name) for number, name in numbered}
        self._boxes = 0
        self._inverted = 0

    def read(self, given: object) -> Detections:
        columns = _columns(given)
        boxes = _array(columns.boxes).astype(np.float64)
        if not boxes.size:
            boxes = boxes.reshape(0, 4)
        self._check_boxes(boxes)
        if isinstance(given, Detections):  # It may have cues.
            return given.copy()
        scores = _column(columns.scores, "scores", len(boxes))
        classes = _column(columns.classes, "classes", len(boxes))
        names = _column(columns.names, "class names", len(boxes))
        return Detections.of(boxes, _checked_scores(scores), self._numbers(classes, names))

    def _check_boxes(self, boxes: Array) -> None:
        if boxes.shape[1:] != (4,):
            raise ValueError(f"the boxes have the shape {boxes.shape}, and must be n x 4")
        if not np.abs(boxes).max(initial=0) <= limits.COORDINATE:
            raise ValueError(f"a box has NaN, infinity or a coordinate past {limits.COORDINATE:,}")
        if are_fractions(boxes):
            raise ValueError("the boxes are fractions of the image; multiply them by its width and height")
        seen = self._boxes + len(boxes)
        inverted = self._inverted + int((boxes[:, 2:] < boxes[:, :2]).any(axis=1).sum())
        if seen >= ENOUGH_BOXES and inverted > seen / 4:
            raise ValueError("many boxes end before they begin; give corners x1, y1, x2, y2, not a width and a height")
        self._boxes = seen
        self._inverted = inverted

    def _numbers(self, classes: Array | None, names: Array | None) -> Array | None:
        if classes is None:
            classes = names
        if classes is None:
            return None
        if any(isinstance(each, str) for each in classes.tolist()):
            return np.array([self._number_of(str(name)) for name in classes.tolist()])
        numbers = classes.astype(np.float64)
        if not ((numbers == np.floor(numbers)) & (np.abs(numbers) < 2**53)).all():
            raise ValueError(f"a class is no whole number; give {_ROWS}, in that order")
        numbers = numbers.astype(np.int64).clip(min=NO_CLASS)
        if names is not None:
            for number, name in zip(numbers.tolist(), names, strict=True):
                self.class_names.setdefault(number, str(name))
        return numbers

    def _number_of(self, name: str) -> int:
        """Names that come without numbers are numbered as they are met."""
        for number, known in self.class_names.items():
            if known == name:
                return number
        number = max(self.class_names, default=-1) + 1
        self.class_names[number] = name
        return number


def _columns(given: Any) -> _Columns:
    if given is None:
        return _Columns(())
    if isinstance(given, Detections):
        return _Columns(given.boxes)
    if isinstance(given, Mapping) and "boxes" in given:  # From torchvision or transformers.
        return _Columns(given["boxes"], given.get("scores"), given.get("labels", given.get("classes")))
    if hasattr(given, "class_id"):  # From supervision.
        return _Columns(given.xyxy, given.confidence, given.class_id, given.data.get("class_name"))
    if hasattr(given, "boxes") and hasattr(given, "names"):  # From Ultralytics.
        names = [given.names[int(number)] for number in given.boxes.cls]
        return _Columns(given.boxes.xyxy, given.boxes.conf, given.boxes.cls, names)
    if isinstance(given, list | tuple) and given:
        first = given[0]
        if len(given) == 1 and (isinstance(first, Mapping) or hasattr(first, "boxes")):  # A batch of one image.
            return _columns(first)
        if len(given) <= 3 and _is_table_of_boxes(_array(first)):
            return _Columns(*given)
    return _split(given)


def _is_table_of_boxes(values: Array) -> bool:
    return not values.size or values.shape[1:] == (4,)


def _split(given: object) -> _Columns:
    """One array, whose rows have 4, 5 or 6 columns."""
    rows = _array(given)
    if not rows.size:
        return _Columns(())
    if rows.ndim == 3 and len(rows) == 1:  # A batch of one image.
        rows = rows[0]
    if rows.ndim == 1 and np.isscalar(rows[0]):
        rows = rows[None]
    if rows.ndim != 2 or not 4 <= rows.shape[1] <= 6:
        shape = f" of shape {rows.shape}" if rows.ndim else ""
        raise ValueError(f"got {type(given).__name__}{shape}; give {_ROWS}")
    return _Columns(rows[:, :4], *rows[:, 4:].T)


def _array(values: Any) -> Array:
    if hasattr(values, "detach"):  # A tensor may be on a GPU, have gradients, or be of a type that NumPy lacks.
        return np.asarray(values.detach().cpu().double())
    if isinstance(values, list | tuple):
        return np.array([_array(each).tolist() for each in values], object)
    return np.asarray(values)


def _column(values: object, name: str, count: int) -> Array | None:
    if values is None:
        return None
    column = _array(values).reshape(-1)
    if len(column) != count:
        raise ValueError(f"got {count} boxes, but {len(column)} {name}")
    return column


def _checked_scores(scores: Array | None) -> Array | None:
    if scores is None:
        return None
    scores = scores.astype(np.float64)
    is_outside = ~((scores >= 0) & (scores <= 1 + SCORE_SLACK))
    if is_outside.any():
        raise ValueError(f"a score is {scores[is_outside][0]:g}; trackers need scores from 0 to 1, after the box")
    return scores.clip(max=1)
