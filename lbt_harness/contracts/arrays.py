"""The arrays that describe a frame, and the table that describes a sequence."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from enum import IntEnum
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

NO_CLASS = -1


class Origin(IntEnum):
    """Where an output box came from."""

    DETECTED = 0
    LOCALIZED = 1
    COASTED = 2
    INTERPOLATED = 3


class Sight(IntEnum):
    """What a localizer saw of an object."""

    VISIBLE = 0
    HIDDEN = 1
    GONE = 2


@dataclass(slots=True)
class Frame:
    index: int
    """Position in the source, from 0. Kept frames of a thinned sequence keep their positions."""
    time: float
    image: Array | None = None
    """Height x width x 3, uint8, BGR. None unless some plugin needs images."""
    cues: dict[str, Array] = field(default_factory=dict)
    """What has been perceived of the frame as a whole, such as `camera`."""
    digest: str | None = None
    """Identifies the pixels, once a cache has asked."""
    uploads: dict[str, object] = field(default_factory=dict)
    """The image as a tensor, by device, so that it is uploaded once for all plugins."""

    @property
    def pixels(self) -> Array:
        """The image, for a plugin that declares that it needs images."""
        if self.image is None:
            raise ValueError("the frame was not decoded; add 'images' to the plugin's needs")
        return self.image


def _taken(column: Any, rows: Any) -> Any:
    if isinstance(column, dict):
        return {name: _taken(each, rows) for name, each in column.items()}
    return column[rows] if isinstance(column, np.ndarray) else column


def _copied(column: Any) -> Any:
    if isinstance(column, dict):
        return {name: _copied(each) for name, each in column.items()}
    return column.copy() if isinstance(column, np.ndarray) else column


class _Rows:
    """Columns of one length. Indexing with a mask, a slice or indices takes those rows of each."""

    __slots__: tuple[str, ...] = ()
    boxes: Array

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(_taken(getattr(self, name), rows) for name in self.__slots__))

    def copy(self) -> Self:
        return type(self)(*map(_copied, map(self.__getattribute__, self.__slots__)))


def _boxes(values: ArrayLike) -> Array:
    boxes = np.ascontiguousarray(values, dtype=np.float64)
    return boxes if boxes.size else boxes.reshape(0, 4)


def _column(values: ArrayLike | None, count: int, default: float, dtype: type) -> Array:
    return np.full(count, default, dtype) if values is None else np.ascontiguousarray(values, dtype)


@dataclass(slots=True)
class Detections(_Rows):
    """What a detector found in one frame. `of` builds one from lists or arrays of any type."""

    boxes: Array
    scores: Array
    classes: Array
    cues: dict[str, Array] = field(default_factory=dict)
    """Extra rows by name: `embedding` (n x k, unit length), `displacement` (n x 2, to the centre one frame before)."""
    raw_scores: Array | None = None
    """The scores as the user knows them, if `scores` were mapped to 0..1. `--threshold` applies to these."""

    @classmethod
    def of(
        cls, boxes: ArrayLike = (), scores: ArrayLike | None = None, classes: ArrayLike | None = None, **cues: Array
    ) -> Self:
        boxes = _boxes(boxes)
        count = len(boxes)
        return cls(boxes, _column(scores, count, 1, np.float64), _column(classes, count, NO_CLASS, np.int64), cues)

    @property
    def stated_scores(self) -> Array:
        """The scores that `--threshold` applies to."""
        return self.scores if self.raw_scores is None else self.raw_scores

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        columns = (np.concatenate([getattr(part, name) for part in parts]) for name in ("boxes", "scores", "classes"))
        return cls.of(*columns, **{name: np.concatenate([part.cues[name] for part in parts]) for name in parts[0].cues})


@dataclass(slots=True)
class Tracks(_Rows):
    """The objects reported in one frame. `of` builds one from lists or arrays of any type."""

    ids: Array
    boxes: Array
    scores: Array
    classes: Array
    origins: Array
    """An `Origin` for each box, as int8."""

    @classmethod
    def of(
        cls,
        ids: ArrayLike = (),
        boxes: ArrayLike = (),
        scores: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        origins: ArrayLike | None = None,
    ) -> Self:
        ids = np.ascontiguousarray(ids, np.int64)
        count = len(ids)
        return cls(
            ids,
            _boxes(boxes),
            _column(scores, count, 1, np.float64),
            _column(classes, count, NO_CLASS, np.int64),
            _column(origins, count, Origin.DETECTED, np.int8),
        )

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        parts = list(parts)
        return cls.of(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))


@dataclass(slots=True)
class Localizations(_Rows):
    """A localizer's answer, one row for each prior that it was given, in the same order."""

    ids: Array
    boxes: Array
    confidences: Array
    """From 0 to 1: how sure the localizer is that the box is this object."""
    spreads: Array
    """n x 4 standard deviations, in pixels, of centre x, centre y, width and height."""
    sights: Array
    """A `Sight` for each row, as int8. The box counts only where it is `VISIBLE`."""

    @classmethod
    def unseen(cls, priors: Tracks) -> Self:
        """No measurement for any prior: an answer to fill in."""
        count = len(priors)
        return cls(
            priors.ids, priors.boxes.copy(), np.zeros(count), np.ones((count, 4)), np.full(count, Sight.HIDDEN, np.int8)
        )


@dataclass(slots=True)
class Table(_Rows):
    """All the boxes of a sequence, sorted by frame: ground truth, stored detections or results."""

    frames: Array
    """`Frame.index` of each row."""
    ids: Array
    boxes: Array
    scores: Array
    classes: Array
    origins: Array
    cues: dict[str, Array] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """What a reader did to make sense of the file, for the result's record."""
    class_names: dict[int, str] = field(default_factory=dict)
    """By number, where the file that it was read from names its classes."""
    id_names: dict[int, str] = field(default_factory=dict)
    """By id, what the file wrote, where its reader had to number the ids anew."""
    option: str = ""
    """How the options begin that say how its file is read, up to `first_frame`, `boxes` or `scale`. For messages."""

    @classmethod
    def of(cls, frames: ArrayLike, tracks: Tracks, **cues: Array) -> Self:
        """Rows in any order. The order within a frame is kept."""
        frames = np.asarray(frames, np.int64)
        table = cls(frames, tracks.ids, tracks.boxes, tracks.scores, tracks.classes, tracks.origins, cues)
        return table if (frames[1:] >= frames[:-1]).all() else table[np.argsort(frames, kind="stable")]

    @classmethod
    def join(cls, tables: Iterable[Self]) -> Self:
        """The rows of several tables, without their cues."""
        parts = [cls.of((), Tracks.of()), *tables]
        frames = np.concatenate([part.frames for part in parts])
        columns = (np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Tracks))
        return cls.of(frames, Tracks(*columns))

    @classmethod
    def stack(cls, frames: Iterable[tuple[int, Tracks]]) -> Self:
        """From each frame's index and tracks."""
        indices, parts = zip((0, Tracks.of()), *frames, strict=True)
        return cls.of(np.repeat(indices, [len(part) for part in parts]), Tracks.join(parts))

    def repeated(self) -> int | None:
        """A row whose id has already stood in its frame, if there is one."""
        order = np.lexsort((self.ids, self.frames))
        same_frame = np.diff(self.frames[order]) == 0
        same_id = np.diff(self.ids[order]) == 0
        later_rows = order[1:]
        repeats = later_rows[same_frame & same_id & (self.ids[later_rows] >= 0)]
        return int(repeats[0]) if len(repeats) else None

    def span(self, index: int) -> slice:
        """The rows of one frame."""
        return slice(self.frames.searchsorted(index), self.frames.searchsorted(index + 1))

    def tracks(self, index: int) -> Tracks:
        rows = self.span(index)
        return Tracks(self.ids[rows], self.boxes[rows], self.scores[rows], self.classes[rows], self.origins[rows])

    def detections(self, index: int) -> Detections:
        rows = self.span(index)
        cues = {name: cue[rows] for name, cue in self.cues.items()}
        return Detections(self.boxes[rows], self.scores[rows], self.classes[rows], cues)
