from itertools import count

import numpy as np
from filterpy.kalman import KalmanFilter
from scipy.optimize import linear_sum_assignment

import lbt_harness as lbt


class Nearest(lbt.Tracker):
    """A filterpy filter for each track, matched to the nearest detection."""

    class Options(lbt.Options):
        reach: float = 0.5
        """How far a match may be, in box heights."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.filters, self.ids = {}, count(1)

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        boxes, tracks, self.filters = detections.boxes[detections.scores > 0.5], list(self.filters.items()), {}
        for _, kf in tracks:
            kf.predict()
        predicted = np.array([kf.x[:4, 0] for _, kf in tracks]).reshape(-1, 4)
        cost = np.abs(boxes[:, None] - predicted).max(2) / (boxes[:, 3] - boxes[:, 1])[:, None]
        pairs = zip(*linear_sum_assignment(cost.clip(max=self.options.reach)), strict=True)
        matches = {row: tracks[column] for row, column in pairs if cost[row, column] < self.options.reach}
        for row, box in enumerate(boxes):
            key, kf = matches.get(row) or (next(self.ids), KalmanFilter(dim_x=8, dim_z=4))
            if row not in matches:
                kf.x[:4, 0], kf.F, kf.H, kf.Q = box, np.eye(8) + np.eye(8, k=4), np.eye(4, 8), np.eye(8) / 100
            kf.update(box)
            self.filters[key] = kf
        return lbt.Tracks.of(list(self.filters), boxes)


@lbt.hookimpl
def register_trackers(register: lbt.Register) -> None:
    register("nearest", Nearest)
