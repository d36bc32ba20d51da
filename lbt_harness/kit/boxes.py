"""Box geometry. Corners are `x1, y1, x2, y2`; centres are `cx, cy, width, height`."""

import math

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.kit.compiled import compiled

REACH = 2
"""In the grid of `overlaps`, no box is larger than this many cells."""
BANDS = 32
"""Its cells are tall enough for this many rows of them to span all the boxes' corners."""


@compiled
def to_centres(boxes: Array) -> Array:
    centres = np.empty((len(boxes), 4))
    for i in range(len(boxes)):
        for k in range(2):
            low, high = boxes[i, k], boxes[i, k + 2]
            centres[i, k] = (low + high) / 2
            centres[i, k + 2] = high - low
    return centres


@compiled
def to_corners(centres: Array) -> Array:
    boxes = np.empty((len(centres), 4))
    for i in range(len(centres)):
        for k in range(2):
            middle = centres[i, k]
            half_size = centres[i, k + 2] / 2
            boxes[i, k] = middle - half_size
            boxes[i, k + 2] = middle + half_size
    return boxes


@compiled
def to_log_centres(boxes: Array) -> Array:
    """Centres with the logarithms of width and height."""
    positions = to_centres(boxes)
    for i in range(len(positions)):
        for k in range(2, 4):
            positions[i, k] = math.log(positions[i, k])
    return positions


@compiled
def from_log_centres(positions: Array) -> Array:
    centres = positions.copy()
    for i in range(len(centres)):
        for k in range(2, 4):
            centres[i, k] = math.exp(centres[i, k])
    return to_corners(centres)


def log_variances(boxes: Array, spreads: Array) -> Array:
    """The variances of `to_log_centres(boxes)`, from standard deviations of centre, width and height."""
    variances = spreads**2
    variances[:, 2:] /= (boxes[:, 2:] - boxes[:, :2]) ** 2
    return variances


def grow(boxes: Array, across: float, down: float) -> Array:
    """The boxes scaled about their centres."""
    return to_corners(to_centres(boxes) * (1, 1, across, down))


@compiled
def iou(a: Array, i: int, b: Array, j: int) -> float:
    """The intersection over union of `a[i]` and `b[j]`."""
    width = min(a[i, 2], b[j, 2]) - max(a[i, 0], b[j, 0])
    height = min(a[i, 3], b[j, 3]) - max(a[i, 1], b[j, 1])
    area_a = (a[i, 2] - a[i, 0]) * (a[i, 3] - a[i, 1])
    area_b = (b[j, 2] - b[j, 0]) * (b[j, 3] - b[j, 1])
    intersection = width * height
    union = area_a + area_b - intersection
    overlapping = (width > 0) & (height > 0)
    return float(intersection / union) if overlapping else 0.0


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
    pairs = np.empty((2, 8 * len(a) + len(b)), np.int64)
    count = np.uint64(0)
    for i in range(len(a)):
        if count + len(b) > pairs.shape[1]:
            pairs = _doubled(pairs)
        x1, y1, x2, y2 = a[i, 0], a[i, 1], a[i, 2], a[i, 3]
        first_column = _cell(x1 - left, cell_width, across, -REACH)
        last_column = _cell(x2 - left, cell_width, across, 0)
        first_band = _cell(y1 - top, cell_height, down, -REACH)
        last_band = _cell(y2 - top, cell_height, down, 0)
        for band in range(first_band, last_band + 1):
            for place in range(starts[band * across + first_column], starts[band * across + last_column + 1]):
                # The innermost loop has unsigned indices and no branch. So each candidate is written down, and the
                # next one overwrites it unless it overlaps.
                j = np.uint64(order[np.uint64(place)])
                pairs[0, count] = i
                pairs[1, count] = j
                overlaps_in_x = min(x2, b[j, 2]) > max(x1, b[j, 0])
                overlaps_in_y = min(y2, b[j, 3]) > max(y1, b[j, 1])
                count += np.uint64(overlaps_in_x & overlaps_in_y)
    ious = np.empty(count)
    for k in range(len(ious)):
        ious[k] = iou(a, pairs[0, k], b, pairs[1, k])
    return pairs[0, : len(ious)], pairs[1, : len(ious)], ious


@compiled
def covered_shares(boxes: Array, others: Array) -> Array:
    """For each box, the greatest share of it that one of the `others` covers."""
    shares = np.zeros(len(boxes))
    rows, columns, _ = overlaps(boxes, others)
    for n, row in enumerate(rows):
        shares[row] = max(
            shares[row], common_area(boxes[row], others[columns[n]]) / common_area(boxes[row], boxes[row])
        )
    return shares


@compiled
def common_area(a: Array, b: Array) -> float:
    width: float = min(a[2], b[2]) - max(a[0], b[0])
    height: float = min(a[3], b[3]) - max(a[1], b[1])
    return max(width, 0.0) * max(height, 0.0)


@compiled
def _grid(boxes: Array) -> tuple[float, float, float, float, int, int, Array, Array]:
    """The grid's origin, its cells' size, their number across and down, and the boxes `grouped` by cell."""
    left = top = np.inf
    right = bottom = -np.inf
    widest = tallest = 1e-9
    for i in range(len(boxes)):
        left = min(left, boxes[i, 0])
        right = max(right, boxes[i, 0])
        top = min(top, boxes[i, 1])
        bottom = max(bottom, boxes[i, 1])
        widest = max(widest, boxes[i, 2] - boxes[i, 0])
        tallest = max(tallest, boxes[i, 3] - boxes[i, 1])
    cell_width = max(widest / REACH, (right - left) / (len(boxes) + 1))
    cell_height = max(tallest / REACH, (bottom - top) / BANDS)
    across = _cell(right - left, cell_width, len(boxes) + 2, 0) + 1
    down = _cell(bottom - top, cell_height, BANDS + 1, 0) + 1
    cells = np.empty(len(boxes), np.int64)
    for i in range(len(boxes)):
        column = _cell(boxes[i, 0] - left, cell_width, across, 0)
        band = _cell(boxes[i, 1] - top, cell_height, down, 0)
        cells[i] = band * across + column
    starts, order = grouped(cells, across * down)
    return left, top, cell_width, cell_height, across, down, starts, order


@compiled
def grouped(keys: Array, count: int) -> tuple[Array, Array]:
    """A counting sort: `order[starts[k]:starts[k + 1]]` are the rows whose key is `k`, for `k` below `count`."""
    starts = np.zeros(count + 2, np.int64)
    order = np.empty(len(keys), np.int64)
    for key in keys:
        starts[key + 2] += 1
    for k in range(count):
        starts[k + 2] += starts[k + 1]
    for row, key in enumerate(keys):  # starts[key + 1] moves from the key's first place to the next key's.
        order[starts[key + 1]] = row
        starts[key + 1] += 1
    return starts, order


@compiled
def _cell(offset: float, size: float, cells: int, shift: int) -> int:
    """The cell at `offset`, moved by `shift` and held within the grid."""
    place = offset / size + shift
    return int(min(place, cells - 1)) if place > 0 else 0


@compiled
def _doubled(pairs: Array) -> Array:
    larger = np.empty((2, 2 * pairs.shape[1]), np.int64)
    for k in range(pairs.shape[1]):
        larger[0, k] = pairs[0, k]
        larger[1, k] = pairs[1, k]
    return larger
