"""Objects at the image's edge. Some detectors give the whole box there, and some only the part that is in view.

A cut box changes its size and slows its centre as the object crosses the edge, which no motion model foresees. So it is
completed beyond the edge, followed whole, and cut again when it is reported. Sides are numbered as a box's coordinates.
"""

from collections import deque

import numpy as np

from lbt_harness.contracts import Array, Tracks
from lbt_harness.kit.boxes import paired_iou, to_centres

TOLERANCE = 0.007
"""A side that is this near the edge, as a share of the image's longer side, touches it."""
NEIGHBOURS = 5
SHAPE_MEMORY = 500
"""A cut box is completed to the shape of the nearest whole boxes of its class, among the latest so many of any."""
FIRST_GROWTH = 1.5
MOST_GROWTH = 3.0
"""Without any, its length is multiplied by the first of these. It never is by more than the second."""
IN_VIEW = 0.75
"""An object has left once less of it is in view than this, unless the detector has been finding such objects."""
LEAST_IN_VIEW = 0.15
EDGE_MEMORY = 200
RARE = 0.2
"""It is not counted on to find those with less in view than all but this share of its detections at the edge had."""


class Edges:
    def __init__(self, size: tuple[int, int] | None) -> None:
        self.size = size
        self.least_in_view = IN_VIEW
        self._touching = 0
        self._crossing = 0
        self._shares: deque[float] = deque(maxlen=EDGE_MEMORY)
        """How much was in view of the latest detections at the edge."""
        self._whole = Tracks.of()
        """The latest detections in full view."""

    @property
    def detector_cuts(self) -> bool:
        return self._touching > self._crossing

    def completed(self, detected: Tracks, predicted: Array) -> tuple[Array, Array]:
        """The whole boxes of these detections, and for each the mask of the sides that had to be guessed.

        `predicted` is NaN for an object that has not been seen whole. The detections are also learnt from.
        """
        boxes = detected.boxes.copy()
        is_guessed = np.zeros(boxes.shape, bool)
        if self.size is None:
            return boxes, is_guessed
        tolerance = TOLERANCE * max(self.size)
        margins = np.hstack([boxes[:, :2], self.size - boxes[:, 2:]])
        touches = np.abs(margins) <= tolerance
        is_at_edge = (margins <= tolerance).any(1)
        self._touching += int(touches.any(1).sum())
        self._crossing += int((margins < -tolerance).any(1).sum())
        self._whole = Tracks.join([self._whole, detected[~is_at_edge]])[-SHAPE_MEMORY:]

        if self.detector_cuts:
            for row in np.flatnonzero(touches.sum(1) == 1):  # In a corner, neither length tells the other.
                side = int(touches[row].argmax())
                axis = side % 2
                length = boxes[row, axis + 2] - boxes[row, axis]
                whole_length = predicted[row, axis + 2] - predicted[row, axis]
                if np.isnan(whole_length):
                    whole_length = self._guessed_length(detected[row : row + 1], axis)
                    is_guessed[row, side] = True
                missing = max(whole_length - length, 0)
                boxes[row, side] += missing if side >= 2 else -missing
        if is_at_edge.any():
            self._shares.extend(self.share_in_view(boxes[is_at_edge]).tolist())
            rare_share = sorted(self._shares)[int(RARE * len(self._shares))]
            self.least_in_view = min(max(rare_share, LEAST_IN_VIEW), IN_VIEW)
        return boxes, is_guessed

    def as_detected(self, boxes: Array) -> Array:
        """Whole boxes as the detector would give them. One that is wholly outside stays as it is."""
        if not self.detector_cuts:
            return boxes
        cut = self._cut(boxes)
        return np.where((cut[:, 2:] > cut[:, :2]).all(1, keepdims=True), cut, boxes)

    def share_in_view(self, boxes: Array) -> Array:
        return paired_iou(boxes, self._cut(boxes))

    def _cut(self, boxes: Array) -> Array:
        return boxes if self.size is None else boxes.clip(0, self.size * 2)

    def _guessed_length(self, cut: Tracks, axis: int) -> float:
        """The longest among its neighbours' shapes, since a box that is too long stays right while it is cut."""
        (own,) = to_centres(cut.boxes)
        length, breadth = own[2 + axis], own[3 - axis]
        others = to_centres(self._whole.boxes[self._whole.classes == cut.classes[0]])
        if not len(others):
            return float(FIRST_GROWTH * length)
        nearest = others[np.argsort(np.hypot(*(others - own)[:, :2].T))[:NEIGHBOURS]]
        proportion = (nearest[:, 2 + axis] / nearest[:, 3 - axis]).max()
        return float(min(breadth * proportion, MOST_GROWTH * length))
