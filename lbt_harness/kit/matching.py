"""Matching rows by overlap or by id."""

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.kit.assignment import assign
from lbt_harness.kit.boxes import overlaps


def match_boxes(a: Array, b: Array, min_iou: float) -> Array:
    """For each box of `a`, its row in `b` or -1, with the greatest total IoU."""
    rows, columns, ious = overlaps(a, b)
    gains = np.where(ious >= min_iou, ious, 0.0)
    return assign(rows, columns, gains, len(a), len(b))


def suppress(boxes: Array, scores: Array, groups: Array, max_iou: float) -> Array:
    """Non-maximum suppression within each group. Returns the rows that stay, best first."""
    order = np.argsort(-scores, kind="stable")
    rows, columns, ious = overlaps(boxes[order], boxes[order])
    same_group = groups[order[rows]] == groups[order[columns]]
    clash = (ious > max_iou) & (rows < columns) & same_group
    keep = np.ones(len(order), bool)
    for better, worse in zip(rows[clash].tolist(), columns[clash].tolist(), strict=True):
        if keep[better]:
            keep[worse] = False
    return order[keep]


def match_ids(ids: Array, among: Array) -> Array:
    """For each id, its row in `among`, or -1."""
    rows = {key: row for row, key in enumerate(among.tolist())}
    return np.array([rows.get(key, -1) for key in ids.tolist()], np.int64)


def taken(values: Array, rows: Array, default: float) -> Array:
    """`values[rows]`, with `default` where the row is -1."""
    if not len(values):
        return np.full((len(rows), *values.shape[1:]), default, values.dtype)
    chosen = values.take(rows, axis=0)
    chosen[rows < 0] = default
    return chosen
