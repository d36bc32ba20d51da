"""The association rule of TransTrack (Sun and others, 2020)."""

from typing import Annotated

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.assignment import pairs_of
from lbt_harness.kit.tracks import UnfilteredTracker, match, measured, open_frame
from lbt_plugins.trackers._classes import ClassOptions, PublishedTracker

ABOVE_ANY_COST = 2.001
"""As the limit of the assignment, it leaves no track and detection both unmatched."""


class TransTrack(PublishedTracker, UnfilteredTracker):
    """TransTrack's rule, not its network: optimal assignment by generalised IoU with the propagated boxes."""

    needs = frozenset({"propagated"})

    class Options(ClassOptions):
        min_score: Annotated[float, lbt.Search(0.1, 0.9)] = 0.4
        """Weaker detections are ignored."""
        max_cost: Annotated[float, lbt.Search(0.5, 1.8)] = Field(1.2, gt=0, le=2)
        """A match whose 1 - GIoU is higher is undone."""
        max_age: Annotated[int, lbt.Search(1, 100, log=True)] = Field(32, ge=0)
        """A missed track stays, frozen, and ends at this many misses in a row."""

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        self.tick(frame)
        detections = self.select(detections, detections.scores >= self.options.min_score)
        self._propagate(frame.cues["propagated"])
        tracks = self.tracks
        free = open_frame(tracks, len(detections))
        cost = 1 - _generalised_iou(measured(tracks), detections.boxes)
        factors = self.class_factors(tracks["label"][:, None], detections.classes)
        match(tracks, free, *pairs_of((ABOVE_ANY_COST - cost) * factors), False)

        matched = np.flatnonzero(tracks["detection"] >= 0)
        pairs = matched, tracks["detection"][matched]
        undone = matched[cost[pairs] > self.options.max_cost * factors[pairs]]
        free[tracks["detection"][undone]] = True
        tracks["detection"][undone] = -1
        shown = self.conclude(detections, free, patience=max(self.options.max_age - 1, 0))
        return self.voted(shown, detections)

    def _propagate(self, propagated: Array) -> None:
        """Move the last frame's tracks. Each row of `propagated` is a box of that frame, then where it is now."""
        moved = {_key(row[:4]): row[4:] for row in propagated}
        for track in np.flatnonzero(self.tracks["misses"] == 0):
            box = self.tracks["box"][track]
            box[:] = moved.get(_key(box), box)


def _key(box: Array) -> bytes:
    """A track's box is its last detection itself, which a network may have passed on in single precision."""
    return box.astype(np.float32).tobytes()


def _generalised_iou(a: Array, b: Array) -> Array:
    a = a[:, None]
    shared = (np.minimum(a[..., 2:], b[:, 2:]) - np.maximum(a[..., :2], b[:, :2])).clip(0).prod(2)
    hull = (np.maximum(a[..., 2:], b[:, 2:]) - np.minimum(a[..., :2], b[:, :2])).prod(2)
    union = (a[..., 2:] - a[..., :2]).prod(2) + (b[:, 2:] - b[:, :2]).prod(1) - shared
    return shared / union - (hull - union) / hull
