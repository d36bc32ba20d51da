"""The association rule of TransTrack (Sun and others, 2020)."""

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.assignment import pairs_of
from lbt_harness.kit.matching import match_boxes
from lbt_harness.kit.tracks import UnfilteredTracker, match, measured, open_frame


class TransTrack(UnfilteredTracker):
    """TransTrack's rule, not its network: optimal assignment by generalised IoU with the propagated boxes."""

    needs = frozenset({"propagated"})

    class Options(lbt.Options):
        min_score: float = 0.4
        """Weaker detections are ignored."""
        max_cost: float = Field(1.2, gt=0, le=2)
        """A match whose 1 - GIoU is higher is undone."""
        max_age: int = Field(32, ge=0)
        """Steps for which a missed track stays, frozen."""

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        self.tick(frame)
        d, tracks = detections[detections.scores >= self.options.min_score], self.tracks
        active, propagated = np.flatnonzero(tracks["misses"] == 0), frame.cues["propagated"]
        rows = match_boxes(measured(tracks[active]), propagated[:, :4].copy(), 0.9)
        tracks["box"][active[rows >= 0]] = propagated[rows[rows >= 0], 4:]
        free, cost = open_frame(tracks, len(d)), 1 - _generalised_iou(measured(tracks), d.boxes)
        match(tracks, free, *pairs_of((2.001 - cost) * (tracks["label"][:, None] == d.classes)), False)
        matched = np.flatnonzero(tracks["detection"] >= 0)
        undone = matched[cost[matched, tracks["detection"][matched]] > self.options.max_cost]
        free[tracks["detection"][undone]], tracks["detection"][undone] = True, -1
        return self.conclude(d, free, self.options.max_age)


def _generalised_iou(a: Array, b: Array) -> Array:
    a = a[:, None]
    shared = (np.minimum(a[..., 2:], b[:, 2:]) - np.maximum(a[..., :2], b[:, :2])).clip(0).prod(2)
    hull = (np.maximum(a[..., 2:], b[:, 2:]) - np.minimum(a[..., :2], b[:, :2])).prod(2)
    union = (a[..., 2:] - a[..., :2]).prod(2) + (b[:, 2:] - b[:, :2]).prod(1) - shared
    return shared / union - (hull - union) / hull
