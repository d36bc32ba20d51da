"""The checks that the rows of any format pass before they become a table: frames, numbers and limits."""

from dataclasses import dataclass, field, replace
from typing import NoReturn, Self

import numpy as np

from lbt_harness import limits
from lbt_harness.contracts import Sequence
from lbt_harness.errors import InputError
from lbt_harness.formats import layouts
from lbt_harness.formats.boxes import BoxForm
from lbt_harness.formats.delimited import fail
from lbt_harness.formats.headers import declared_layout
from lbt_harness.formats.layouts import RowLayout
from lbt_harness.formats.rows import Numbers


@dataclass(frozen=True)
class Extent:
    """How a file's frames are numbered and how many there may be, and how it writes its boxes."""

    length: int | None = None
    source: str = ""
    """Where the length is stated."""
    first_frame: int = 1
    option: str = "--dataset motchallenge:first_frame=0"
    """What tells the reader that frames count from 0."""
    size: tuple[int, int] | None = None
    """Width and height of the images, where known."""
    boxes: BoxForm = field(default_factory=BoxForm)

    @classmethod
    def of(cls, sequence: Sequence, option: str, first_frame: int | None = None, boxes: BoxForm | None = None) -> Self:
        """For a file that the user names. It may run past a length that is only inferred."""
        return cls(
            length=sequence.length if sequence.length_source else None,
            source=sequence.length_source or "",
            first_frame=1 if first_frame is None else first_frame,
            option=option,
            size=sequence.size,
            boxes=boxes or BoxForm(),
        )


def checked(numbers: Numbers, extent: Extent, extra: bool = False) -> Numbers:
    """`numbers`, if every row has a frame and a box. With `extra` they are detections, which may end in cues."""
    if not len(numbers.values):
        return replace(numbers, values=np.empty((0, 6)), header=[], layout=None)
    # The known layouts differ only after the score, so the plainest of its kind will do.
    layout = declared_layout(numbers, layouts.MOT_DETECTIONS if extra else layouts.PLAIN_RESULTS)
    if not extra and "id" not in layout:
        _refuse_detections(numbers)
    width = numbers.values.shape[1]
    if width <= max(layout.box_places()):
        numbers.refuse(np.True_, f"expected at least 6 columns, found {width}")
    if width > len(layout.columns) and not extra:
        numbers.refuse(
            np.True_, f"{width} columns, where at most 10 are known; decimal commas need ';' between columns"
        )
    _check_values(numbers, layout)
    _check_frames(numbers, layout, extent)
    return numbers


def _refuse_detections(numbers: Numbers) -> NoReturn:
    remedy = f"to track detections, run them with --detector public:file={numbers.path}"
    if numbers.header:
        cause = f"the header names no column of ids, or it is empty; name one 'id' or, {remedy}"
        fail(numbers.path, numbers.header_line, cause)
    raise InputError(f"{numbers.path}: the boxes have no track ids, so they are detections; {remedy}")


def _check_values(numbers: Numbers, layout: RowLayout) -> None:
    values = numbers.values
    not_finite = ~np.isfinite(values)
    if not_finite.any():
        needed = [place for place, column in enumerate(layout.columns) if column in ("frame", "id", "score")]
        needed = [place for place in needed + layout.box_places() if place < values.shape[1]]
        numbers.refuse(not_finite[:, needed].any(1) | layout.extra(not_finite).any(1), "a number is NaN or infinite")
    too_far = np.abs(values.take(layout.box_places(), axis=1)) > limits.COORDINATE
    if too_far.any():
        numbers.refuse(too_far.any(1), f"a coordinate is past the limit of {limits.COORDINATE:,}")


def _check_frames(numbers: Numbers, layout: RowLayout, extent: Extent) -> None:
    place = layout.place("frame")
    frames = numbers.values[:, place]
    numbers.refuse(frames != np.floor(frames), "frame {} is no whole number", place)
    indices = frames - extent.first_frame
    advice = f"for a file that counts from 0, pass {extent.option}"
    numbers.refuse(indices < 0, f"frame {{}}, but frames count from {extent.first_frame}; {advice}", place)
    if extent.length is not None:
        cause = f"frames run to {frames.max():.0f}, but the sequence has {extent.length} by {extent.source}"
        numbers.refuse(indices >= extent.length, cause)
    numbers.refuse(indices >= limits.FRAMES, f"frame {{}} is past the limit of {limits.FRAMES:,}", place)
    fullest = np.bincount(indices.astype(np.int64)).max()
    limits.require(fullest, limits.BOXES_A_FRAME, "boxes in one frame", numbers.path)
