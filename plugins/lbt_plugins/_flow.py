"""Sparse optical flow between two frames, for the plugins that use it."""

import cv2
import numpy as np

from lbt_harness import Array
from lbt_harness.kit.boxes import to_centres

LONGEST_SIDE = 960
GRID = np.array([(x, y) for y in (-0.3, -0.15, 0, 0.15) for x in (-0.15, 0, 0.15)])
"""Points on the middle of a box, where it is least likely to show background."""
_SETTINGS = {
    "winSize": (11, 11),
    "maxLevel": 2,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
}


class Grey:
    """A frame in grey, halved until it is small enough."""

    def __init__(self, image: Array) -> None:
        self.image, self.scale = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 1.0
        while max(self.image.shape) > LONGEST_SIDE:
            self.image, self.scale = (
                cv2.resize(self.image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
                self.scale / 2,
            )


def track_points(start: Grey, end: Grey, points: Array, guesses: Array, levels: int = 2) -> tuple[Array, Array]:
    """Where the points went, and the mask of those that also find their way back."""
    if not len(points):
        return points, np.zeros(0, bool)
    settings = _SETTINGS | {"flags": cv2.OPTFLOW_USE_INITIAL_FLOW, "maxLevel": levels}
    points, guesses = ((each * start.scale).astype(np.float32) for each in (points, guesses))
    there, found, _ = cv2.calcOpticalFlowPyrLK(start.image, end.image, points, guesses.copy(), **settings)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(end.image, start.image, there, there - (guesses - points), **settings)
    return there / start.scale, (found & returned).ravel().astype(bool) & (np.abs(back - points).max(1) < 1)


def box_shifts(start: Grey, end: Grey, boxes: Array, guesses: Array, levels: int = 2) -> tuple[Array, Array, Array]:
    """For each box: the median shift of its points, their scatter about it, and the share that were tracked."""
    centres = to_centres(boxes)
    points = centres[:, None, :2] + GRID * centres[:, None, 2:]
    there, good = track_points(start, end, points.reshape(-1, 2), (points + guesses[:, None]).reshape(-1, 2), levels)
    good = good.reshape(-1, len(GRID), 1)
    shifts, count = there.reshape(points.shape) - points, good.sum(1)
    middle = np.take_along_axis(np.sort(np.where(good, shifts, np.inf), 1), count[:, None] // 2, 1)[:, 0]
    middle = np.where(count > 0, middle, guesses)
    return middle, (np.abs(shifts - middle[:, None]) * good).sum(1) / count.clip(1), count[:, 0] / len(GRID)
