"""LBT for a tracker that has `update` alone: localizations go back to it as detections."""

from collections.abc import Callable
from itertools import count

import numpy as np

from lbt_harness.contracts import Array, Detections, Frame, Origin, Tracks
from lbt_harness.kit.matching import match_boxes, taken

WORTH_FOLLOWING = 0.4
"""A detection that the tracker did not report is followed from this score, since it may be a track on probation."""
SAME_OBJECT = 0.3


class Adapter:
    """Objects are followed under keys of the adapter's own, since one on probation has no id yet."""

    def __init__(
        self, update: Callable[[Detections, Frame], Tracks], as_detections: Callable[[Tracks], Detections]
    ) -> None:
        self._update, self._as_detections = update, as_detections
        self._fresh, self._key_of = count(1), dict[int, int]()
        self._sighted = Tracks.of()

    def update(self, detections: Detections, frame: Frame) -> Tracks:
        shown = self._update(detections.copy(), frame)
        ids = taken(shown.ids, match_boxes(detections.boxes, shown.boxes, SAME_OBJECT), -1)
        keep = (ids >= 0) | (detections.scores >= WORTH_FOLLOWING)
        keys = np.array([self._key_of.get(each) or next(self._fresh) for each in ids[keep].tolist()], np.int64)
        self._sighted = Tracks.of(keys, detections.boxes[keep], detections.scores[keep], detections.classes[keep])
        self._link(ids[keep], keys)
        return shown

    def sighted(self, frame: Frame) -> Tracks:
        return self._sighted

    def follow(self, followed: Tracks, frame: Frame) -> Tracks:
        shown = self._update(self._as_detections(followed), frame)
        rows = match_boxes(shown.boxes, followed.boxes, SAME_OBJECT)
        self._link(shown.ids[rows >= 0], followed.ids[rows[rows >= 0]])
        return Tracks(
            shown.ids, shown.boxes, shown.scores, shown.classes, taken(followed.origins, rows, Origin.COASTED)
        )

    def _link(self, ids: Array, keys: Array) -> None:
        self._key_of = {each: key for each, key in zip(ids.tolist(), keys.tolist(), strict=True) if each >= 0}
