"""`flow`: Lucas-Kanade from each frame to the next."""

import numpy as np

import lbt_harness as lbt
from lbt_harness.kit.boxes import to_centres
from lbt_harness.kit.matching import match_ids
from lbt_plugins._flow import Grey, box_shifts

ENOUGH = 0.3
"""The share of a box's points that must be tracked."""


class Flow(lbt.Localizer):
    """Sparse optical flow: moves each box by the median motion of points on it. It keeps the box's size."""

    needs = frozenset({"images"})

    def anchor(self, tracks: lbt.Tracks, frame: lbt.Frame) -> None:
        self.grey, self.ids, self.boxes = Grey(frame.pixels), tracks.ids, tracks.boxes.copy()

    def localize(self, priors: lbt.Tracks, frame: lbt.Frame) -> lbt.Localizations:
        rows, grey = match_ids(priors.ids, self.ids), Grey(frame.pixels)
        before, expected = to_centres(self.boxes[rows]), to_centres(priors.boxes)
        shifts, scatter, tracked = box_shifts(self.grey, grey, self.boxes[rows], expected[:, :2] - before[:, :2])
        seen = tracked >= ENOUGH
        self.grey, self.boxes[rows] = grey, np.where(seen[:, None], self.boxes[rows] + np.tile(shifts, 2), priors.boxes)
        spreads = np.hstack([2 * scatter + 0.02 * before[:, 2:], 0.1 * before[:, 2:]])
        # Points that agree may all be on an occluder, so flow is never sure.
        return lbt.Localizations(
            priors.ids, self.boxes[rows], 0.7 * tracked, spreads, np.where(seen, lbt.Sight.VISIBLE, lbt.Sight.HIDDEN)
        )
