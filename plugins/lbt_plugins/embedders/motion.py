"""Cues about motion since the last detected frame, for detectors that have no head for them."""

from collections.abc import Mapping

import cv2
import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_plugins._flow import Grey, box_shifts, track_points

LEVELS = 4
ENOUGH_POINTS = 12


class _Motion(lbt.Embedder):
    needs = frozenset({"images"})
    stateful = True
    before: Grey | None = None


class FlowDisplacement(_Motion):
    """Each detection's displacement back to the last detected frame, by sparse optical flow."""

    supplies = frozenset({"displacement"})

    def embed(self, detections: lbt.Detections, frame: lbt.Frame) -> Mapping[str, Array]:
        now, still = Grey(frame.pixels), np.zeros((len(detections), 2))
        before, self.before = self.before, now
        return {"displacement": box_shifts(now, before, detections.boxes, still, LEVELS)[0] if before else still}


class CameraMotion(_Motion):
    """The camera's shift, turn and zoom since the last detected frame, from corners outside the detections."""

    supplies = frozenset({"camera"})

    def embed(self, detections: lbt.Detections, frame: lbt.Frame) -> Mapping[str, Array]:
        now = Grey(frame.pixels)
        before, self.before = self.before, now
        background = np.ones(now.image.shape, np.uint8)
        for left, top, right, bottom in (detections.boxes[detections.scores > 0.3] * now.scale).clip(0).astype(int):
            background[top:bottom, left:right] = 0
        corners = cv2.goodFeaturesToTrack(now.image, 300, 0.01, 12, mask=background) if before else None
        if before is None or corners is None:
            return {}
        points = corners[:, 0] / now.scale
        earlier, good = track_points(now, before, points, points, LEVELS)
        if good.sum() < ENOUGH_POINTS:
            return {}
        matrix, inliers = cv2.estimateAffinePartial2D(earlier[good], points[good], ransacReprojThreshold=2 / now.scale)
        return {"camera": matrix} if matrix is not None and inliers.sum() >= ENOUGH_POINTS else {}


class Propagation(_Motion):
    """Where the last detected frame's boxes are now, by a localizer."""

    supplies = frozenset({"propagated"})

    class Options(lbt.Options):
        localizer: str | None = None
        """By default, the default localizer."""
        min_score: float = 0.3
        """Weaker detections are not propagated."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.localizer, self.last = context.build("localizer", options.localizer), lbt.Tracks.of()
        self.needs = self.localizer.needs

    def embed(self, detections: lbt.Detections, frame: lbt.Frame) -> Mapping[str, Array]:
        last = self.last
        found = self.localizer.localize(last, frame) if len(last) else lbt.Localizations.unseen(last)
        moved = np.where((found.sights == lbt.Sight.VISIBLE)[:, None], found.boxes, last.boxes)
        strong = detections[detections.scores >= self.options.min_score]
        self.last = lbt.Tracks.of(np.arange(len(strong)), strong.boxes, strong.scores, strong.classes)
        self.localizer.anchor(self.last, frame)
        return {"propagated": np.hstack([last.boxes, moved])}
