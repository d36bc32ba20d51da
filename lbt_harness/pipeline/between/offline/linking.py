"""Linking detections across a gap, where the two passes agree on a match that the tracker did not make."""

from itertools import count

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.kit.assignment import assign
from lbt_harness.kit.boxes import overlaps
from lbt_harness.pipeline.between.offline.passes import Pass

LEAST_EVIDENCE = 0.3
"""Of a link: how much more its paths agree than those of the tracker's matches, times the localizer's confidence."""
NONE = -1


def links(forward: Pass, backward: Pass) -> Array:
    """Pairs of detections' numbers: one from before the gap, and one at its end.

    Two paths agree by their mean IoU over the gap. One was followed forward from its detection, and the other backward.
    """
    pairs = [overlaps(forward.boxes[index], boxes) for index, boxes in backward.boxes.items()]
    rows, columns, ious = map(np.concatenate, zip(*pairs, strict=True))
    (rows, columns), places = np.unique([rows, columns], axis=1, return_inverse=True)
    agreement = np.bincount(places, ious, len(rows)) / len(pairs)

    is_trackers = (forward.keys[rows] == backward.keys[columns]) & backward.is_detected[columns]
    forward_own = np.bincount(rows, agreement * is_trackers, len(forward.keys))
    backward_own = np.bincount(columns, agreement * is_trackers, len(backward.keys))
    confidence = np.minimum(forward.confidences[rows], backward.confidences[columns])
    evidence = confidence * (agreement - np.maximum(forward_own[rows], backward_own[columns]))
    gains = np.where((evidence >= LEAST_EVIDENCE) & backward.is_detected[columns], evidence, 0.0)
    chosen = assign(rows.copy(), columns.copy(), gains, len(forward.keys), len(backward.keys))
    return np.column_stack([forward.sources[chosen >= 0], backward.sources[chosen[chosen >= 0]]])


def linked_ids(detections: Array, pairs: Array) -> Array:
    """Each detection's id, once the first of each pair leads to the second. The ends that they leave are joined."""
    ids = detections["id"]
    following, preceding = _neighbours(ids)
    for earlier, later in pairs.tolist():
        head, tail = preceding[later], following[earlier]
        if tail == later:
            continue
        are_in_order = NONE not in (head, tail) and detections["frame"][head] < detections["frame"][tail]
        if head != NONE:
            following[head] = tail if are_in_order else NONE
        if tail != NONE:
            preceding[tail] = head if are_in_order else NONE
        following[earlier] = later
        preceding[later] = earlier

    linked = np.full(len(ids), NONE)
    fresh_ids = count(ids.max(initial=0) + 1)
    used: set[int] = set()
    for first in np.flatnonzero(preceding == NONE):
        track = [first]
        while following[track[-1]] != NONE:
            track.append(following[track[-1]])
        reported = ids[track][ids[track] != NONE]
        if len(reported):
            linked[track] = next(fresh_ids) if reported[0] in used else reported[0]
            used.add(reported[0])
    return linked


def _neighbours(ids: Array) -> tuple[Array, Array]:
    """For each detection, the next and the last with its id."""
    order = np.argsort(ids, kind="stable")
    is_same = (np.diff(ids[order]) == 0) & (ids[order[1:]] != NONE)
    following = np.full(len(ids), NONE)
    preceding = np.full(len(ids), NONE)
    following[order[:-1][is_same]] = order[1:][is_same]
    preceding[order[1:][is_same]] = order[:-1][is_same]
    return following, preceding
