"""The rules, the same for every tracker and localizer, that decide which localizations count and what is reported."""

import numpy as np

from lbt_harness.contracts import Array, Detections, Frame, Localizations, Origin, Sight, Tracks
from lbt_harness.kit.boxes import overlaps, paired_iou, to_centres, to_corners
from lbt_harness.kit.matching import match_ids, taken
from lbt_harness.pipeline.between.motion import Motion

FITTED_ON = ("ETH-Sunnyday", "MOT17-09*", "MOT20-01", "PETS09-S2L1", "TUD-Stadtmitte")
"""The sequences on which the constants below were chosen. A study of any of them says so."""

MERGED = 0.75
"""The IoU at which two localizations have settled on one object, unless they were detected about that close."""
IN_FRAME = 0.75
"""An object has left once less of its box is in the image than this share of what was when it was detected."""
HIDDEN_FOR = 1.0
"""Seconds for which a hidden object is still reported."""
GONE_FOR = 2
"""Frames in a row after which a localizer is believed that an object is gone."""
MISSED_UNDER = 0.5
"""The detector has missed an object if no detection overlaps its prediction by this IoU."""
RESCUE_AFTER = 2
RESCUE_FOR = 2.0
"""A missed object is looked for if it has had so many detections, the last of them within so many seconds."""
RESCUE_CONFIDENCE = 0.8
RESCUE_OVERLAP = 0.3
"""It counts as found from this confidence on, if no other box overlaps it by this IoU."""

_STATUS = np.dtype(
    [
        ("detections", np.int64),  # How many it has had.
        ("detected_at", np.float64),  # The time of the last.
        ("hidden_for", np.float64),  # Seconds since it was last seen.
        ("gone_for", np.int64),  # Frames in which the localizer has called it gone.
        ("lost", np.bool_),  # It had no detection in the last detected frame, and has not been found since.
    ]
)


class Fusion:
    """One row for each followed object, in the order of `anchors`."""

    def __init__(self, size: tuple[int, int] | None) -> None:
        self.size = size
        self.time = 0.0
        self.dt = 0.0
        self.motion = Motion()
        self.status = np.zeros(0, _STATUS)
        self.anchors = Tracks.of()
        """The objects as they were in the last detected frame."""
        self.priors = Tracks.of()
        """The objects as they are predicted for this frame."""
        self.unsure = 0.0
        """The share of the objects that the localizer was unsure of in the last frame."""

    def predict(self, frame: Frame) -> Tracks:
        """The priors of all objects."""
        self.dt = frame.time - self.time
        self.time = frame.time
        if frame.image is not None:
            self.size = frame.image.shape[1], frame.image.shape[0]
        self.motion.predict(self.dt)
        self.priors = self._estimates(Origin.COASTED)
        return self.priors

    def fuse(self, found: Localizations) -> Tracks:
        """Take a localization for every object. Returns those that are still in view."""
        status = self.status
        seen = self._believed(found)
        found_again = seen & status["lost"]
        if found_again.any():
            seen[found_again] = self._is_sure(found[found_again], self.priors.boxes[~status["lost"]])
        self.motion.localized(seen, to_centres(found.boxes), found.spreads)

        looked_for = seen | (found.confidences > 0)  # Coasting looks for nothing, and so hides nothing.
        is_gone = found.sights == Sight.GONE
        status["lost"][seen] = False
        status["hidden_for"][looked_for] += self.dt
        status["hidden_for"][seen] = 0
        status["gone_for"][is_gone] += 1
        status["gone_for"][seen] = 0

        confidences = np.where(seen, found.confidences, 0)
        doubts = np.where(looked_for, 1 - confidences, 0)[~status["lost"]]
        self.unsure = float(doubts.sum() / max(len(doubts), 1))

        tracks = self._estimates(np.where(seen, Origin.LOCALIZED, Origin.COASTED))
        is_inside = self._share_in_frame(tracks.boxes) >= IN_FRAME * self._share_in_frame(self.anchors.boxes)
        return tracks[is_inside & (status["gone_for"] < GONE_FOR) & (status["hidden_for"] <= HIDDEN_FOR)]

    def missed(self, detections: Detections) -> Array:
        """The mask of established objects that no detection covers."""
        return self._is_established() & ~_is_covered(self.priors.boxes, detections.boxes, MISSED_UNDER)

    def rescue(self, found: Localizations, detections: Detections) -> Tracks:
        """Those of the missed objects that the localizer is sure of."""
        found = found[self._is_sure(found, detections.boxes)]
        before = self.anchors[match_ids(found.ids, self.anchors.ids)]
        return Tracks.of(found.ids, found.boxes, before.scores, before.classes)

    def anchor(self, matched: Tracks, coasting: Array, keeps_lost: bool) -> Tracks:
        """Follow the `matched` from now on and, with `keeps_lost`, established objects that are not among them.

        A lost object is reported once it is found, or meanwhile if the tracker reports it: if its id is in `coasting`.
        Returns the best boxes of all, the matched first.
        """
        followed = Tracks.join([matched, self._lost(matched)]) if keeps_lost else matched
        rows = match_ids(followed.ids, self.anchors.ids)
        self.motion.detected(rows, to_centres(followed.boxes), followed.origins)

        is_detected = followed.origins == Origin.DETECTED
        is_lost = np.arange(len(followed)) >= len(matched)
        status = taken(self.status, rows, 0)
        status["detections"][is_detected] += 1
        status["detected_at"][is_detected] = self.time
        status["gone_for"] = 0
        status["lost"] = is_lost
        status["hidden_for"] = np.where(is_lost & ~np.isin(followed.ids, coasting), np.inf, 0)
        self.status = status

        boxes = to_corners(self.motion.centres())
        self.anchors = Tracks(followed.ids, boxes, followed.scores, followed.classes, followed.origins).copy()
        return self.anchors.copy()

    def _lost(self, matched: Tracks) -> Tracks:
        """The objects without a detection that are worth looking for."""
        is_in_view = (self._share_in_frame(self.priors.boxes) >= IN_FRAME) & (self.status["gone_for"] < GONE_FOR)
        is_unmatched = match_ids(self.priors.ids, matched.ids) < 0
        return self.priors[self._is_established() & is_in_view & is_unmatched]

    def _believed(self, found: Localizations) -> Array:
        """The mask of visible objects, less those whose localization has strayed onto another object."""
        has_area = (found.boxes[:, 2:] > found.boxes[:, :2]).all(1)
        seen = (found.sights == Sight.VISIBLE) & has_area
        own, other, ious = overlaps(found.boxes, found.boxes)
        merged = (ious > MERGED) & (own != other) & seen[own] & seen[other]
        if not merged.any():
            return seen
        own, other, ious = own[merged], other[merged], ious[merged]
        were_apart = paired_iou(self.anchors.boxes[own], self.anchors.boxes[other]) < ious - 0.1
        # Of two, the one that agrees less with its own prediction has strayed. A tie goes to the earlier row.
        agreement = paired_iou(found.boxes, self.priors.boxes) * found.confidences
        is_worse = agreement[own] < agreement[other]
        loses_tie = (agreement[own] == agreement[other]) & (own > other)
        has_strayed = were_apart & (is_worse | loses_tie)
        seen[own[has_strayed]] = False
        return seen

    def _is_established(self) -> Array:
        is_recent = self.time - self.status["detected_at"] <= RESCUE_FOR
        return is_recent & (self.status["detections"] >= RESCUE_AFTER)

    def _is_sure(self, found: Localizations, others: Array) -> Array:
        """Clearly seen, well inside the image, and not on any of the `others`."""
        is_clear = (found.sights == Sight.VISIBLE) & (found.confidences >= RESCUE_CONFIDENCE)
        is_inside = self._share_in_frame(found.boxes) >= IN_FRAME
        return is_clear & is_inside & ~_is_covered(found.boxes, others, RESCUE_OVERLAP)

    def _estimates(self, origins: Array | Origin) -> Tracks:
        anchors = self.anchors
        boxes = to_corners(self.motion.centres())
        return Tracks(anchors.ids, boxes, anchors.scores, anchors.classes, np.full(len(anchors), origins, np.int8))

    def _share_in_frame(self, boxes: Array) -> Array:
        if self.size is None:
            return np.ones(len(boxes))
        width, height = self.size
        return paired_iou(boxes, boxes.clip(0, (width, height, width, height)))


def _is_covered(boxes: Array, others: Array, min_iou: float) -> Array:
    rows, _, ious = overlaps(boxes, others)
    return np.bincount(rows[ious >= min_iou], minlength=len(boxes)) > 0
