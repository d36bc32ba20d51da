"""Followed objects dressed as detections, with the scores and cues that they had when they were last detected."""

import numpy as np

from lbt_harness.contracts import Array, Detections, Frame, Observation, Tracks
from lbt_harness.kit.boxes import to_centres
from lbt_harness.kit.matching import match_ids


class StandIns:
    def __init__(self) -> None:
        self._keys: Array = np.empty(0, np.int64)
        self._last_detected = Detections.of()
        """A row for each key."""
        self._frame_cues: dict[str, Array] = {}
        self._last_given = Tracks.of()
        """The boxes that the tracker was given in the frame before, by key."""

    def remember(self, anchors: Tracks, taken: Detections, observation: Observation) -> None:
        """The first of the `anchors` took these detections. The others are lost, and keep what they had."""
        lost = self._last_detected[match_ids(anchors.ids[len(taken) :], self._keys)]
        self._last_detected = Detections.join([taken, lost]) if len(lost) else taken
        self._keys = anchors.ids.copy()
        self._frame_cues = observation.cues
        self._last_given = Tracks.of(self._keys[: len(taken)], taken.boxes)

    def detections(self, followed: Tracks) -> Detections:
        last = self._last_detected[match_ids(followed.ids, self._keys)]
        if "displacement" in last.cues:
            last.cues["displacement"] = _displacements(followed.boxes, last.boxes)
        return Detections(followed.boxes.copy(), last.scores, last.classes, last.cues)

    def for_undetected_frame(self, followed: Tracks, frame: Frame) -> Detections:
        """Also gives the frame the cues that the last detected frame had, so that `update` finds what it needs."""
        frame.cues.update(self._frame_cues)
        if "camera" in frame.cues:  # The next detected frame's cue covers the whole gap.
            frame.cues["camera"] = np.eye(2, 3)
        detections = self.detections(followed)
        rows = match_ids(self._last_given.ids, followed.ids)
        before = self._last_given.boxes[rows >= 0]
        rows = rows[rows >= 0]
        if "propagated" in frame.cues:
            frame.cues["propagated"] = np.hstack([before, followed.boxes[rows]])
        if "displacement" in detections.cues:
            detections.cues["displacement"][rows] = _displacements(followed.boxes[rows], before)
        self._last_given = followed
        return detections


def _displacements(boxes: Array, earlier: Array) -> Array:
    return (to_centres(earlier) - to_centres(boxes))[:, :2]
