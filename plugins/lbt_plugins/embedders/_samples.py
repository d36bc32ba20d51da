"""A fixed grid of pixels from each box, and which of them show that box's own object."""

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.boxes import overlaps
from lbt_harness.kit.compiled import compiled

ROWS = 32
COLUMNS = 16

HIDING_SCORE = 0.8
"""A box hides another only if it has this share of the other's score."""
DUPLICATE_IOU = 0.7
"""Above this overlap, a weaker box is taken for a second detection of the same object, and hides nothing of it."""
MARGIN = 0.2
"""The share of a box's width, on either side, that its object may not fill."""
MIDDLE_COLUMNS = (5, 8, 10)
"""Where it surely does."""
SAME_COLOUR = 20
"""The most, in levels of 255, by which any channel differs between two pixels of one colour."""


@compiled
def sample(image: Array, boxes: Array) -> tuple[Array, Array]:
    """The pixels, as boxes x rows x columns x 3; and for each row, a bit for each column that is outside the image."""
    height, width, _ = image.shape
    pixels = np.zeros((len(boxes), ROWS, COLUMNS, 3), np.int16)
    outside = np.zeros((len(boxes), ROWS), np.int64)
    for box in range(len(boxes)):
        for row in range(ROWS):
            y = _sample_position(row, boxes[box, 1], boxes[box, 3], ROWS)
            for column in range(COLUMNS):
                x = _sample_position(column, boxes[box, 0], boxes[box, 2], COLUMNS)
                if 0 <= x < width and 0 <= y < height:
                    for channel in range(3):
                        pixels[box, row, column, channel] = image[int(y), int(x), channel]
                else:
                    outside[box, row] |= 1 << column
    return pixels, outside


@compiled
def hidden_samples(pixels: Array, boxes: Array, scores: Array) -> Array:
    """For each row of each box, a bit for each column that a nearer box hides.

    An object seldom fills its box to the sides. So a sample in the margin of one nearer box is hidden only if it has a
    colour that the middle of that box has at the same height.
    """
    hidden = np.zeros((len(boxes), ROWS), np.int64)
    covered = np.zeros((len(boxes), ROWS), np.int64)
    behind, in_front, ious = overlaps(boxes, boxes)
    for pair, box in enumerate(behind):
        other = in_front[pair]
        if not _hides(boxes, scores, other, box, ious[pair]):
            continue
        left, top, right, bottom = boxes[box]
        other_left, other_top, other_right, other_bottom = boxes[other]
        margin = MARGIN * (other_right - other_left)
        whole = _columns_between(other_left, other_right, left, right)
        core = _columns_between(other_left + margin, other_right - margin, left, right)
        for row in range(_samples_before(other_top, top, bottom, ROWS), ROWS):
            hidden[box, row] |= core | (whole & covered[box, row])
            covered[box, row] |= whole
            undecided = whole & ~hidden[box, row]
            if undecided:
                y = _sample_position(row, top, bottom, ROWS)
                other_row = min(_samples_before(y, other_top, other_bottom, ROWS), ROWS - 1)
                hidden[box, row] |= _alike(pixels[box, row], undecided, pixels[other, other_row])
    return hidden


@compiled
def _hides(boxes: Array, scores: Array, other: int, box: int, iou: float) -> bool:
    is_nearer = boxes[other, 3] > boxes[box, 3]
    is_doubtful = scores[other] < HIDING_SCORE * scores[box]
    is_duplicate = iou > DUPLICATE_IOU and scores[other] < scores[box]
    return bool(is_nearer and not is_doubtful and not is_duplicate)


@compiled
def _alike(row: Array, columns: int, other_row: Array) -> int:
    """Those of the `columns` whose pixels have a colour from the middle of `other_row`."""
    alike = 0
    for column in range(COLUMNS):
        if (columns >> column) & 1:
            for middle in MIDDLE_COLUMNS:
                difference = 0
                for channel in range(3):
                    difference = max(difference, abs(row[column, channel] - other_row[middle, channel]))
                if difference <= SAME_COLOUR:
                    alike |= 1 << column
    return alike


@compiled
def _columns_between(low: float, high: float, left: float, right: float) -> int:
    """A bit for each column of a box from `left` to `right` that lies between `low` and `high`."""
    first = _samples_before(low, left, right, COLUMNS)
    end = _samples_before(high, left, right, COLUMNS)
    return (1 << end) - (1 << first)


@compiled
def _sample_position(index: int, start: float, end: float, count: int) -> float:
    return start + (index + 0.5) / count * (end - start)


@compiled
def _samples_before(edge: float, start: float, end: float, count: int) -> int:
    share = (edge - start) / (end - start)
    return int(min(share, 1.0) * count + 0.5) if share > 0 else 0
