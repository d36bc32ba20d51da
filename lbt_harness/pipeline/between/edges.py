"""Objects at the image's edge. Some detectors give the whole box there, and some only the part that is in view.

A cut box changes its size and slows its centre as the object crosses the edge, which no motion model foresees. So it is
completed to the shape that is usual for its class, followed whole, and cut again when it is reported.
"""

from collections import deque

import numpy as np

from lbt_harness.contracts import Array, Tracks
from lbt_harness.kit.boxes import paired_iou

TOLERANCE = 0.005
"""A side that is this near the edge, as a share of the image's longer side, touches it."""
MOST_GROWTH = 3.0
FIRST_GROWTH = 1.5
"""A cut box is completed to at most so many times its length; by this until a whole one of its class has been seen."""
ASPECT_MEMORY = 200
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
        self._log_aspects: dict[int, tuple[float, int]] = {}
        """By class: the mean log of width over height of boxes in full view, and their count."""

    @property
    def detector_cuts(self) -> bool:
        return self._touching > self._crossing

    def completed(self, detected: Tracks) -> Array:
        """The whole boxes of these detections. It also learns from them."""
        if self.size is None:
            return detected.boxes
        tolerance = TOLERANCE * max(self.size)
        margins = np.hstack([detected.boxes[:, :2], self.size - detected.boxes[:, 2:]])
        touches = np.abs(margins) <= tolerance
        is_at_edge = (margins <= tolerance).any(1)
        self._touching += int(touches.any(1).sum())
        self._crossing += int((margins < -tolerance).any(1).sum())
        self._learn_aspects(detected[~is_at_edge])

        boxes = detected.boxes.copy()
        if self.detector_cuts:
            for row in np.flatnonzero(touches.sum(1) == 1):  # In a corner, neither length tells the other.
                self._complete(boxes[row], int(touches[row].argmax()), int(detected.classes[row]))
        if is_at_edge.any():
            self._shares.extend(self.share_in_view(boxes[is_at_edge]).tolist())
            rare_share = sorted(self._shares)[int(RARE * len(self._shares))]
            self.least_in_view = min(max(rare_share, LEAST_IN_VIEW), IN_VIEW)
        return boxes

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

    def _complete(self, box: Array, side: int, label: int) -> None:
        """Move one side, numbered as the box's coordinates are, outwards."""
        width, height = box[2:] - box[:2]
        is_across = side % 2 == 0
        length = width if is_across else height
        whole_length = FIRST_GROWTH * length
        if label in self._log_aspects:
            aspect = np.exp(self._log_aspects[label][0])
            whole_length = np.clip(height * aspect if is_across else width / aspect, length, MOST_GROWTH * length)
        box[side] += whole_length - length if side >= 2 else length - whole_length

    def _learn_aspects(self, whole: Tracks) -> None:
        sides = whole.boxes[:, 2:] - whole.boxes[:, :2]
        log_aspects = np.log(sides[:, 0] / sides[:, 1])
        for label in set(whole.classes.tolist()):
            own = log_aspects[whole.classes == label]
            mean, count = self._log_aspects.get(label, (0.0, 0))
            total = mean * count + own.sum()
            count += len(own)
            self._log_aspects[label] = total / count, min(count, ASPECT_MEMORY)
