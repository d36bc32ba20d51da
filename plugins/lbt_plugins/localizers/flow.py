"""`flow`: Lucas-Kanade from each frame to the next."""

import numpy as np

import lbt_harness as lbt
from lbt_harness.kit.boxes import to_centres
from lbt_harness.kit.flow import Grey, box_shifts
from lbt_harness.kit.matching import match_ids

MIN_TRACKED = 0.3
"""The share of a box's points that must be tracked."""
MAX_CONFIDENCE = 0.7
"""Points that agree may all be on an occluder, so flow is never sure."""


class Flow(lbt.Localizer):
    """Sparse optical flow: moves each box by the median motion of points on it. It keeps the box's size."""

    needs = frozenset({"images"})

    def anchor(self, tracks: lbt.Tracks, frame: lbt.Frame) -> None:
        self.grey = Grey(frame.pixels)
        self.ids = tracks.ids
        self.boxes = tracks.boxes.copy()

    def localize(self, priors: lbt.Tracks, frame: lbt.Frame) -> lbt.Localizations:
        grey = Grey(frame.pixels)
        rows = match_ids(priors.ids, self.ids)
        previous = self.boxes[rows]
        positions, sizes = np.hsplit(to_centres(previous), 2)
        predicted_shifts = to_centres(priors.boxes)[:, :2] - positions
        shifts, scatter, tracked_share = box_shifts(self.grey, grey, previous, predicted_shifts)

        visible = tracked_share >= MIN_TRACKED
        boxes = np.where(visible[:, None], previous + np.tile(shifts, 2), priors.boxes)
        sights = np.where(visible, lbt.Sight.VISIBLE, lbt.Sight.HIDDEN)
        spreads = np.hstack([2 * scatter + 0.02 * sizes, 0.1 * sizes])

        self.grey = grey
        self.boxes[rows] = boxes
        return lbt.Localizations(priors.ids, boxes, MAX_CONFIDENCE * tracked_share, spreads, sights)
