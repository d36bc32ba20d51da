"""Sparse optical flow between two frames."""

import cv2
import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.kit.boxes import to_centres

LONGEST_SIDE = 960
GRID = np.array([(x, y) for y in (-0.3, -0.15, 0, 0.15) for x in (-0.15, 0, 0.15)])
"""Points on the middle of a box, where it is least likely to show background."""
_SETTINGS = {
    "winSize": (11, 11),
    "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
}


class Grey:
    """A frame in grey, halved until it is small enough."""

    def __init__(self, image: Array, longest_side: int = LONGEST_SIDE) -> None:
        self.image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        self.scale = 1.0
        while max(self.image.shape) > longest_side:
            self.image = cv2.resize(self.image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self.scale /= 2


def track_points(start: Grey, end: Grey, points: Array, guesses: Array, levels: int = 2) -> tuple[Array, Array]:
    """Where the points went, and the mask of those that pass the forward-backward check to within a pixel."""
    if not len(points):
        return points, np.zeros(0, bool)
    settings = _SETTINGS | {"maxLevel": levels}
    points = (points * start.scale).astype(np.float32)
    guesses = (guesses * start.scale).astype(np.float32)
    forward, found_forward, _ = cv2.calcOpticalFlowPyrLK(start.image, end.image, points, guesses.copy(), **settings)
    guesses_back = forward - (guesses - points)
    backward, found_backward, _ = cv2.calcOpticalFlowPyrLK(end.image, start.image, forward, guesses_back, **settings)
    found = (found_forward & found_backward).ravel().astype(bool)
    consistent = np.abs(backward - points).max(1) < 1
    return forward / start.scale, found & consistent


def box_shifts(start: Grey, end: Grey, boxes: Array, guesses: Array, levels: int = 2) -> tuple[Array, Array, Array]:
    """For each box: the median shift of its points, their scatter about it, and the share that were tracked."""
    centres = to_centres(boxes)
    points = centres[:, None, :2] + GRID * centres[:, None, 2:]
    guessed_points = points + guesses[:, None]
    moved, tracked = track_points(start, end, points.reshape(-1, 2), guessed_points.reshape(-1, 2), levels)
    shifts = moved.reshape(points.shape) - points
    tracked = tracked.reshape(-1, len(GRID), 1)
    counts = tracked.sum(1)

    ascending = np.sort(np.where(tracked, shifts, np.inf), 1)  # Lost points come last.
    medians = np.take_along_axis(ascending, counts[:, None] // 2, 1)[:, 0]
    medians = np.where(counts > 0, medians, guesses)
    deviations = np.where(tracked, np.abs(shifts - medians[:, None]), 0)
    scatter = deviations.sum(1) / counts.clip(1)
    return medians, scatter, counts[:, 0] / len(GRID)
