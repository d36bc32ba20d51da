"""The rules, the same for every tracker and localizer, that decide which localizations count and what is reported."""

import numpy as np

from lbt_harness.contracts import Array, Detections, Frame, Localizations, Origin, Sight, Tracks
from lbt_harness.kit.boxes import overlaps, paired_iou, to_centres, to_corners
from lbt_harness.kit.matching import match_ids, taken
from lbt_harness.pipeline.motion import Motion

SAME_OBJECT = 0.75
"""The IoU at which two tracks have settled on one object, unless they were detected about that close."""
IN_FRAME = 0.75
"""An object has left once less of its box is in the image than this share of what was when it was detected."""
HIDDEN_FOR = 1.0
"""Seconds for which a hidden object is still reported."""
GONE_FOR = 2
"""Frames in a row after which a localizer is believed that an object is gone."""
RESCUE_AFTER, RESCUE_FOR = 2, 2.0
"""An object that the detector misses is looked for if it had this many detections, the last within these seconds."""
RESCUE_CONFIDENCE, RESCUE_OVERLAP = 0.8, 0.3
"""It counts as found from this confidence on, if no other box overlaps it by this IoU."""

_HISTORY = np.dtype(
    [("detections", np.int64), ("detected", np.float64), ("hidden", np.float64), ("gone", np.int64), ("lost", np.bool_)]
)


class Fusion:
    def __init__(self, size: tuple[int, int] | None) -> None:
        self.size, self.time, self.dt = size, 0.0, 0.0
        self.motion, self.anchors, self.history = Motion(), Tracks.of(), np.zeros(0, _HISTORY)
        self.priors = self.anchors
        self.doubt = 0.0
        """The share of the objects that the localizer was unsure of in the last frame."""

    def predict(self, frame: Frame) -> Tracks:
        """The priors of all objects."""
        self.time, self.dt = frame.time, frame.time - self.time
        if frame.image is not None:
            self.size = frame.image.shape[1], frame.image.shape[0]
        self.motion.predict(self.dt)
        self.priors = self._tracks(Origin.COASTED)
        return self.priors

    def fuse(self, found: Localizations) -> Tracks:
        """Take a localization for every object. Returns those that are still in view."""
        history, seen = self.history, self._believed(found)
        if (doubtful := seen & history["lost"]).any():
            seen[doubtful] = self._sure(found[doubtful], self.priors.boxes[~history["lost"]])
        self.motion.localized(seen, to_centres(found.boxes), found.spreads)
        looked = seen | (found.confidences > 0)
        history["lost"] &= ~seen
        history["hidden"] = np.where(seen, 0, history["hidden"] + self.dt * looked)
        history["gone"] = np.where(found.sights == Sight.GONE, history["gone"] + 1, history["gone"] * ~seen)
        tracks = self._tracks(np.where(seen, Origin.LOCALIZED, Origin.COASTED))
        inside = self._in_frame(tracks.boxes) >= IN_FRAME * self._in_frame(self.anchors.boxes)
        doubts = (looked * (1 - found.confidences * seen))[~history["lost"]]
        self.doubt = float(doubts.sum() / max(len(doubts), 1))
        return tracks[inside & (history["gone"] < GONE_FOR) & (history["hidden"] <= HIDDEN_FOR)]

    def missed(self, detections: Detections) -> Array:
        """The mask of established objects that no detection covers."""
        return self._established() & ~_covered(self.priors.boxes, detections.boxes, 0.5)

    def rescue(self, found: Localizations, detections: Detections) -> Tracks:
        """Those of the missed objects that the localizer is sure of."""
        found = found[self._sure(found, detections.boxes)]
        before = self.anchors[match_ids(found.ids, self.anchors.ids)]
        return Tracks.of(found.ids, found.boxes, before.scores, before.classes)

    def anchor(self, sighted: Tracks, reported: Array, search: bool) -> Tracks:
        """Follow these from now on and, with `search`, established objects that are lost. Returns their best boxes.

        A lost object is reported once it is found, or meanwhile if it is among the boxes that the tracker `reported`.
        """
        wanted = (
            self._established() & (self._in_frame(self.priors.boxes) >= IN_FRAME) & (self.history["gone"] < GONE_FOR)
        )
        followed = Tracks.join([sighted, self.priors[search & wanted & (match_ids(self.priors.ids, sighted.ids) < 0)]])
        rows, detected = match_ids(followed.ids, self.anchors.ids), followed.origins == Origin.DETECTED
        self.motion.detected(rows, to_centres(followed.boxes), followed.origins)
        history = self.history = taken(self.history, rows, 0)
        history["detections"] += detected
        history["detected"][detected], history["gone"], history["lost"] = (
            self.time,
            0,
            np.arange(len(rows)) >= len(sighted),
        )
        history["hidden"] = np.where(history["lost"] & ~_covered(followed.boxes, reported, 0.5), np.inf, 0)
        self.anchors = followed
        self.anchors = self._tracks(followed.origins)
        return self.anchors.copy()

    def _believed(self, found: Localizations) -> Array:
        """Visible objects, less those that have strayed onto another: of two, the one further from its prior loses."""
        seen = (found.sights == Sight.VISIBLE) & (found.boxes[:, 2:] > found.boxes[:, :2]).all(1)
        a, b, ious = overlaps(found.boxes, found.boxes)
        if (clash := (ious > SAME_OBJECT) & (a != b) & seen[a] & seen[b]).any():
            a, b, fit = a[clash], b[clash], paired_iou(found.boxes, self.priors.boxes) * found.confidences
            closed_in = paired_iou(self.anchors.boxes[a], self.anchors.boxes[b]) < ious[clash] - 0.1
            seen[a[closed_in & ((fit[a] < fit[b]) | (fit[a] == fit[b]) & (a > b))]] = False
        return seen

    def _established(self) -> Array:
        return (self.history["detections"] >= RESCUE_AFTER) & (self.time - self.history["detected"] <= RESCUE_FOR)

    def _sure(self, found: Localizations, others: Array) -> Array:
        """Clearly seen, well inside the image, and not on any of the `others`."""
        clear = (found.sights == Sight.VISIBLE) & (found.confidences >= RESCUE_CONFIDENCE)
        return clear & (self._in_frame(found.boxes) >= IN_FRAME) & ~_covered(found.boxes, others, RESCUE_OVERLAP)

    def _tracks(self, origins: Array | Origin) -> Tracks:
        anchors = self.anchors
        return Tracks(
            anchors.ids,
            to_corners(self.motion.centres()),
            anchors.scores,
            anchors.classes,
            np.full(len(anchors), origins, np.int8),
        )

    def _in_frame(self, boxes: Array) -> Array:
        return paired_iou(boxes, boxes.clip(0, self.size * 2)) if self.size else np.ones(len(boxes))


def _covered(boxes: Array, others: Array, min_iou: float) -> Array:
    rows, _, ious = overlaps(boxes, others)
    return np.bincount(rows[ious >= min_iou], minlength=len(boxes)) > 0
