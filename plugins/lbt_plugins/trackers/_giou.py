"""A full assignment by generalised IoU, which weighs few of the pairs and is optimal all the same."""

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.assignment import assign_with_duals
from lbt_harness.kit.boxes import overlaps
from lbt_harness.kit.compiled import compiled

OFFSET = 1.001
"""A pair gains its GIoU plus this. So every gain is positive, and no two boxes of a class are both left unmatched."""
ROUNDING = 1e-12


def assign_all(a: Array, classes_a: Array, b: Array, classes_b: Array, other_class: float) -> Array:
    """For each box of `a`, its row in `b` or -1. The gain of a pair whose classes differ is scaled by `other_class`.

    It starts from the pairs that overlap, and adds those that could improve the solution until there are none.
    """
    rows, columns, _ = overlaps(a, b)
    while True:
        factors = np.where(classes_a[rows] == classes_b[columns], 1.0, other_class)
        gains = (paired_giou(a[rows], b[columns]) + OFFSET) * factors
        chosen, profits, prices = assign_with_duals(rows, columns, gains, len(a), len(b))
        more_rows, more_columns = _improving_pairs(a, classes_a, profits, b, classes_b, prices, other_class)
        if not len(more_rows):
            return chosen
        pairs = np.union1d(rows * len(b) + columns, more_rows * len(b) + more_columns)
        if len(pairs) == len(rows):  # They only seemed to improve it, through rounding.
            return chosen
        rows, columns = np.divmod(pairs, len(b))


@compiled
def paired_giou(a: Array, b: Array) -> Array:
    """The generalised IoU of each box of `a` with the same row of `b`."""
    result = np.empty(len(a))
    for i in range(len(a)):
        result[i] = _giou(a, i, b, i)
    return result


@compiled
def _giou(a: Array, i: int, b: Array, j: int) -> float:
    shared_width = max(min(a[i, 2], b[j, 2]) - max(a[i, 0], b[j, 0]), 0.0)
    shared_height = max(min(a[i, 3], b[j, 3]) - max(a[i, 1], b[j, 1]), 0.0)
    hull_width = max(a[i, 2], b[j, 2]) - min(a[i, 0], b[j, 0])
    hull_height = max(a[i, 3], b[j, 3]) - min(a[i, 1], b[j, 1])
    area_a = (a[i, 2] - a[i, 0]) * (a[i, 3] - a[i, 1])
    area_b = (b[j, 2] - b[j, 0]) * (b[j, 3] - b[j, 1])
    intersection = shared_width * shared_height
    union = area_a + area_b - intersection
    hull = hull_width * hull_height
    return float(intersection / union - (hull - union) / hull)


@compiled
def _improving_pairs(
    a: Array, classes_a: Array, profits: Array, b: Array, classes_b: Array, prices: Array, other_class: float
) -> tuple[Array, Array]:
    """The rows and columns of the pairs that gain more than their profit and price together."""
    rows = []
    columns = []
    for i in range(len(a)):
        if profits[i] >= OFFSET:  # No pair gains more than that unless it overlaps, and those are in already.
            continue
        for j in range(len(b)):
            factor = 1.0 if classes_a[i] == classes_b[j] else other_class
            if (_giou(a, i, b, j) + OFFSET) * factor > profits[i] + prices[j] + ROUNDING:
                rows.append(i)
                columns.append(j)
    return np.array(rows, np.int64), np.array(columns, np.int64)
