"""Box geometry. Corners are `x1, y1, x2, y2`; centres are `cx, cy, width, height`."""

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.kit.compiled import compiled


@compiled
def to_centres(boxes: Array) -> Array:
    centres = np.empty((len(boxes), 4))
    for i in range(len(boxes)):
        for k in range(2):
            centres[i, k], centres[i, k + 2] = (boxes[i, k] + boxes[i, k + 2]) / 2, boxes[i, k + 2] - boxes[i, k]
    return centres


@compiled
def to_corners(centres: Array) -> Array:
    boxes = np.empty((len(centres), 4))
    for i in range(len(centres)):
        for k in range(2):
            boxes[i, k], boxes[i, k + 2] = centres[i, k] - centres[i, k + 2] / 2, centres[i, k] + centres[i, k + 2] / 2
    return boxes


def grow(boxes: Array, across: float, down: float) -> Array:
    """The boxes scaled about their centres."""
    return to_corners(to_centres(boxes) * (1, 1, across, down))


@compiled
def iou(a: Array, i: int, b: Array, j: int) -> float:
    """The intersection over union of `a[i]` and `b[j]`."""
    width, height = min(a[i, 2], b[j, 2]) - max(a[i, 0], b[j, 0]), min(a[i, 3], b[j, 3]) - max(a[i, 1], b[j, 1])
    areas = (a[i, 2] - a[i, 0]) * (a[i, 3] - a[i, 1]) + (b[j, 2] - b[j, 0]) * (b[j, 3] - b[j, 1])
    return float(width * height / (areas - width * height)) if (width > 0) & (height > 0) else 0.0


@compiled
def paired_iou(a: Array, b: Array) -> Array:
    """The IoU of each box of `a` with the same row of `b`."""
    result = np.empty(len(a))
    for i in range(len(a)):
        result[i] = iou(a, i, b, i)
    return result


@compiled
def overlaps(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """Every pair that overlaps: its row in `a` (rising), its row in `b`, and its IoU.

    The boxes of `b` are sorted into a grid by their top left corners, so the time follows the number of neighbours.
    """
    left, top, cell_width, cell_height, across, down, starts, order = _grid(b)
    pairs, count = np.empty((2, 8 * len(a) + len(b)), np.int64), np.uint64(0)
    for i in range(len(a)):
        if count + len(b) > pairs.shape[1]:
            pairs = _doubled(pairs)
        x1, y1, x2, y2 = a[i, 0], a[i, 1], a[i, 2], a[i, 3]
        first, last = _cell(x1 - left, cell_width, across, -REACH), _cell(x2 - left, cell_width, across, 0)
        for band in range(_cell(y1 - top, cell_height, down, -REACH), _cell(y2 - top, cell_height, down, 0) + 1):
            for place in range(starts[band * across + first], starts[band * across + last + 1]):
                j = np.uint64(order[np.uint64(place)])  # Unsigned indices and no branch: this is the innermost loop.
                pairs[0, count], pairs[1, count] = i, j
                count += np.uint64((min(x2, b[j, 2]) > max(x1, b[j, 0])) & (min(y2, b[j, 3]) > max(y1, b[j, 1])))
    ious = np.empty(count)
    for k in range(len(ious)):
        ious[k] = iou(a, pairs[0, k], b, pairs[1, k])
    return pairs[0, : len(ious)], pairs[1, : len(ious)], ious


REACH = 2
"""No box is larger than this many cells."""


@compiled
def _grid(boxes: Array) -> tuple[float, float, float, float, int, int, Array, Array]:
    left = top = np.inf
    right = bottom = -np.inf
    widest = tallest = 1e-9
    for i in range(len(boxes)):
        left, right, widest = min(left, boxes[i, 0]), max(right, boxes[i, 0]), max(widest, boxes[i, 2] - boxes[i, 0])
        top, bottom, tallest = min(top, boxes[i, 1]), max(bottom, boxes[i, 1]), max(tallest, boxes[i, 3] - boxes[i, 1])
    cell_width, cell_height = (
        max(widest / REACH, (right - left) / (len(boxes) + 1)),
        max(tallest / REACH, (bottom - top) / 32),
    )
    across, down = _cell(right - left, cell_width, len(boxes) + 2, 0) + 1, _cell(bottom - top, cell_height, 33, 0) + 1
    cells = np.empty(len(boxes), np.int64)
    for i in range(len(boxes)):
        cells[i] = _cell(boxes[i, 1] - top, cell_height, down, 0) * across + _cell(
            boxes[i, 0] - left, cell_width, across, 0
        )
    starts, order = grouped(cells, across * down)
    return left, top, cell_width, cell_height, across, down, starts, order


@compiled
def grouped(keys: Array, count: int) -> tuple[Array, Array]:
    """A counting sort: `order[starts[k]:starts[k + 1]]` are the rows whose key is `k`, for `k` below `count`."""
    starts, order = np.zeros(count + 2, np.int64), np.empty(len(keys), np.int64)
    for key in keys:
        starts[key + 2] += 1
    for k in range(count):
        starts[k + 2] += starts[k + 1]
    for row, key in enumerate(keys):
        order[starts[key + 1]] = row
        starts[key + 1] += 1
    return starts, order


@compiled
def _cell(offset: float, size: float, cells: int, shift: int) -> int:
    place = offset / size + shift
    return int(min(place, cells - 1)) if place > 0 else 0


@compiled
def _doubled(pairs: Array) -> Array:
    larger = np.empty((2, 2 * pairs.shape[1]), np.int64)
    for k in range(pairs.shape[1]):
        larger[0, k], larger[1, k] = pairs[0, k], pairs[1, k]
    return larger
