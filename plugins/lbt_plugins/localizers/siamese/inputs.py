"""The network's view of an object, the same in training and in use. Any box is stretched to 20 x 40 pixels."""

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.boxes import grow, overlaps
from lbt_harness.kit.compiled import compiled

OBJECT = 20, 40
TEMPLATE = 32, 56
SEARCH = 48, 72
STRIDE = 4
GRID = 6, 12
"""The template's feature cells, less a border of one."""
UNITS = np.array([0.2, 0.1, 0.1, 0.1])
"""The outputs, shift over size and log of scale, are in these units."""


def windows(boxes: Array, size: tuple[int, int]) -> Array:
    return grow(boxes, size[0] / OBJECT[0], size[1] / OBJECT[1])


def cover(boxes: Array, ids: Array, others: Array, other_ids: Array, image: Array) -> Array:
    """For each cell of each box: 1 behind another tracked object, -1 outside the image, and 0 in the open.

    Of two objects, the one whose box ends lower is taken to be nearer. This tells the network which pixels are
    likely to be an occluder's.
    """
    rows, columns, _ = overlaps(boxes, others)
    nearer = (ids[rows] != other_ids[columns]) & (others[columns, 3] > boxes[rows, 3])
    return _paint_cover(boxes, rows[nearer], others[columns[nearer]], image.shape[1], image.shape[0])


@compiled
def _paint_cover(boxes: Array, rows: Array, occluders: Array, width: int, height: int) -> Array:
    result = np.zeros((len(boxes), 1, GRID[1], GRID[0]), np.float32)
    for j in range(GRID[1]):
        for i in range(GRID[0]):
            u, v = (
                0.5 + (i + 0.5 - GRID[0] / 2) * STRIDE / OBJECT[0],
                0.5 + (j + 0.5 - GRID[1] / 2) * STRIDE / OBJECT[1],
            )
            for pair, row in enumerate(rows):
                x, y = _point(boxes, row, u, v)
                left, top, right, bottom = occluders[pair]
                depth = min(
                    4 * min(x - left, right - x) / (right - left), 8 * min(y - top, bottom - y) / (bottom - top)
                )
                result[row, 0, j, i] = max(result[row, 0, j, i], min(depth, 1.0))
            for row in range(len(boxes)):
                x, y = _point(boxes, row, u, v)
                if not (0 <= x < width and 0 <= y < height):
                    result[row, 0, j, i] = -1
    return result


@compiled
def _point(boxes: Array, row: int, u: float, v: float) -> tuple[float, float]:
    return boxes[row, 0] * (1 - u) + boxes[row, 2] * u, boxes[row, 1] * (1 - v) + boxes[row, 3] * v


def moved(centres: Array, steps: Array) -> Array:
    """Centres shifted by a share of their size and scaled by an exponent."""
    return np.hstack([centres[:, :2] + steps[:, :2] * centres[:, 2:], centres[:, 2:] * np.exp(steps[:, 2:])])


def steps_between(start: Array, end: Array) -> Array:
    """The inverse of `moved`."""
    return np.hstack([(end[:, :2] - start[:, :2]) / start[:, 2:], np.log(end[:, 2:] / start[:, 2:])])
