"""Cues about motion since the last detected frame, for detectors that have no head for them."""

from collections.abc import Mapping

import cv2
import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.flow import Grey, box_shifts, track_points

LEVELS = 4
ENOUGH_POINTS = 12


class _Motion(lbt.Embedder):
    needs = frozenset({"images"})
    stateful = True
    _before: Grey | None = None

    def before_and_now(self, frame: lbt.Frame) -> tuple[Grey | None, Grey]:
        """The last detected frame, if there was one, and this one."""
        before = self._before
        self._before = Grey(frame.pixels)
        return before, self._before


class FlowDisplacement(_Motion):
    """Each detection's displacement back to the last detected frame, by sparse optical flow."""

    supplies = frozenset({"displacement"})

    def embed(self, detections: lbt.Detections, frame: lbt.Frame) -> Mapping[str, Array]:
        before, now = self.before_and_now(frame)
        displacement = np.zeros((len(detections), 2))
        if before is not None:
            displacement, _, _ = box_shifts(now, before, detections.boxes, displacement, LEVELS)
        return {"displacement": displacement}


class CameraMotion(_Motion):
    """The camera's shift, turn and zoom since the last detected frame, from corners outside the detections."""

    supplies = frozenset({"camera"})

    def embed(self, detections: lbt.Detections, frame: lbt.Frame) -> Mapping[str, Array]:
        before, now = self.before_and_now(frame)
        if before is None:
            return {}
        background = np.ones(now.image.shape, np.uint8)
        for left, top, right, bottom in (detections.boxes[detections.scores > 0.3] * now.scale).clip(0).astype(int):
            background[top:bottom, left:right] = 0
        corners = cv2.goodFeaturesToTrack(now.image, 300, 0.01, 12, mask=background)
        if corners is None:
            return {}
        points = corners[:, 0] / now.scale
        earlier, good = track_points(now, before, points, points, LEVELS)
        if good.sum() < ENOUGH_POINTS:
            return {}
        matrix, inliers = cv2.estimateAffinePartial2D(earlier[good], points[good], ransacReprojThreshold=2 / now.scale)
        if matrix is None or inliers.sum() < ENOUGH_POINTS:
            return {}
        return {"camera": matrix}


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
        self.localizer = context.build("localizer", options.localizer)
        self.last = lbt.Tracks.of()

    def embed(self, detections: lbt.Detections, frame: lbt.Frame) -> Mapping[str, Array]:
        last = self.last
        found = self.localizer.localize(last, frame) if len(last) else lbt.Localizations.unseen(last)
        moved = np.where((found.sights == lbt.Sight.VISIBLE)[:, None], found.boxes, last.boxes)
        strong = detections[detections.scores >= self.options.min_score]
        self.last = lbt.Tracks.of(np.arange(len(strong)), strong.boxes, strong.scores, strong.classes)
        self.localizer.anchor(self.last, frame)
        return {"propagated": np.hstack([last.boxes, moved])}
