"""The objects that are followed: where each is, whether it is worth localizing, and whether it is still in view."""

from copy import deepcopy
from typing import Self

import numpy as np

from lbt_harness.contracts import Array, Localizations, Origin, Sight, Tracks
from lbt_harness.kit.boxes import covered_shares
from lbt_harness.kit.matching import match_ids, taken
from lbt_harness.pipeline.between import misses
from lbt_harness.pipeline.between.belief import are_believed, are_sure
from lbt_harness.pipeline.between.edges import IN_VIEW, Edges
from lbt_harness.pipeline.between.misses import Miss, Misses
from lbt_harness.pipeline.between.motion import Motion
from lbt_harness.pipeline.between.status import STATUS
from lbt_harness.pipeline.between.views import View

FITTED_ON = ("ETH-Sunnyday", "MOT17-09*", "MOT20-01", "PETS09-S2L1")
"""The sequences on which the constants of this package were chosen. A study of any of them says so."""

UNSURE = 1.6
"""An object is worth localizing once it may have strayed from its prediction by so many of the localizer's spreads."""
FIRST_SPREAD = 0.04
"""In sizes. It stands for that spread until the localizer has looked at an object."""
LONGEST_UNCHECKED = 0.2
"""Seconds. No motion model foresees that an object stops or is hidden."""
BEHIND = 0.6
"""An object is behind another that covers this share of it."""
HIDDEN_FOR = 1.0
"""Seconds for which a hidden object is still reported."""
GONE_FOR = 2
"""Localizations in a row after which a localizer is believed that an object is gone."""


class Fusion:
    """One row for each object, in the order of `anchors`. Its own boxes are whole, also at the image's edge."""

    def __init__(self, size: tuple[int, int] | None) -> None:
        self.motion = Motion()
        self.edges = Edges(size)
        self.misses = Misses()
        self.status = np.zeros(0, STATUS)
        self.anchors = Tracks.of()
        """The objects as they were in the last detected frame."""
        self.detected = Tracks.of()
        """The same, with the boxes of their detections."""
        self._time = 0.0
        self._camera_offset: Array = np.zeros(2)

    @property
    def unsure(self) -> float:
        """The share of the objects that the localizer is unsure of."""
        doubts = self.status["doubt"][~self.status["lost"]]
        return float(doubts.sum() / max(len(doubts), 1))

    def reversed(self) -> Self:
        """A copy, to be given earlier frames."""
        other = deepcopy(self)
        other.motion.reverse()
        return other

    def predict(self, view: View) -> None:
        frame = view.frame
        if frame.image is not None:
            self.edges.size = frame.image.shape[1], frame.image.shape[0]
        dt = abs(frame.time - self._time)
        self.motion.predict(dt, view.camera_offset - self._camera_offset)
        self.status["unchecked_for"] += dt
        self.status["localized"] = False
        self._time = frame.time
        self._camera_offset = view.camera_offset

    def estimates(self) -> Tracks:
        anchors = self.anchors
        origins = np.where(self.status["localized"], Origin.LOCALIZED, Origin.COASTED).astype(np.int8)
        return Tracks(anchors.ids, self.motion.boxes, anchors.scores, anchors.classes, origins)

    def in_view(self) -> Array:
        """The mask of the objects that have not left, and have not been hidden for long."""
        edges = self.edges
        needed = np.minimum(edges.least_in_view, IN_VIEW * edges.share_in_view(self.anchors.boxes))
        is_inside = edges.share_in_view(self.motion.boxes) >= needed
        return is_inside & (self.status["gone_for"] < GONE_FOR) & (self.status["hidden_for"] <= HIDDEN_FOR)

    def shown(self, chosen: Array) -> Tracks:
        """The objects in a mask, with boxes as the detector would give them."""
        objects = self.estimates()[chosen]
        objects.boxes = self.edges.as_detected(objects.boxes)
        return objects

    def worth_localizing(self) -> Array:
        """The mask of the objects of which a localization would tell more than the motion model knows."""
        is_unsure = self.motion.unseen_deviations() >= UNSURE * self.status["spread"]
        is_overdue = self.status["unchecked_for"] >= LONGEST_UNCHECKED
        return is_unsure | is_overdue | self.status["tentative"]

    def fuse(self, rows: Array, found: Localizations) -> None:
        """Take a localization for each of the objects at `rows`."""
        status = self.status[rows]
        priors = self.motion.boxes
        seen = are_believed(found, priors[rows], self.anchors.boxes[rows])
        found_again = seen & status["lost"]
        if found_again.any():
            seen[found_again] = are_sure(found[found_again], priors[~self.status["lost"]], self.edges)
            misses.note(status, seen & found_again, Miss.FOUND)
        self.motion.localized(rows[seen], found.boxes[seen], found.spreads[seen])

        in_vain = ~seen & (found.confidences > 0)  # Coasting looks for nothing, and so hides nothing.
        is_back = seen if self.misses.is_trusted(Miss.FOUND) else seen & ~status["lost"]
        status["hidden_for"][in_vain] += status["unchecked_for"][in_vain]
        status["hidden_for"][is_back] = 0
        status["lost"][is_back] = False
        status["gone_for"][found.sights == Sight.GONE] += 1
        status["gone_for"][seen] = 0
        status["tentative"][seen] = False
        status["doubt"] = np.where(seen, 1 - found.confidences, in_vain)
        status["spread"] = found.spreads[:, :2].mean(1) / self.motion.sizes[rows]
        status["unchecked_for"] = 0
        status["localized"] = seen
        self.status[rows] = status

    def anchor(self, matched: Tracks, lost: Tracks, reported: Array) -> None:
        """Follow these from now on, in this order. `reported` has the keys that the tracker reported.

        A lost object is shown meanwhile if the tracker reports it or it is behind another, and else once it is found.
        """
        objects = Tracks.join([matched, lost])
        is_detected = objects.origins == Origin.DETECTED
        rows = match_ids(objects.ids, self.anchors.ids)
        status = taken(self.status, rows, 0)
        status["span"][is_detected] += taken(self.motion.undetected_for, rows, 0)[is_detected]
        completed = self._completed(objects[is_detected], rows[is_detected])
        objects.boxes[is_detected], status["guessed"][is_detected] = completed
        self.motion.detected(rows, objects.boxes, objects.scores, is_detected)

        is_dropped = match_ids(self.anchors.ids, objects.ids) < 0
        self.misses.count(returned=status["miss"][is_detected], ended=self.status["miss"][is_dropped])
        status["miss"][is_detected] = Miss.NONE
        status["detections"][is_detected] += 1
        status["unchecked_for"][is_detected] = 0
        status["spread"][is_detected] = FIRST_SPREAD
        status["doubt"] = 0
        status["gone_for"] = 0

        is_lost = np.arange(len(objects)) >= len(matched)
        is_reported = match_ids(objects.ids, reported) >= 0
        is_behind = is_lost & (self.motion.undetected_for <= np.minimum(status["span"], HIDDEN_FOR))
        is_behind[is_behind] = covered_shares(objects.boxes[is_behind], matched.boxes) >= BEHIND
        misses.note(status, is_behind, Miss.BEHIND)
        was_shown = (status["hidden_for"] < np.inf) & ~status["tentative"]
        stays_shown = is_behind & was_shown & self.misses.is_trusted(Miss.BEHIND)
        status["hidden_for"] = np.where(is_lost, self.motion.undetected_for, 0)
        status["hidden_for"][is_lost & ~is_reported & ~stays_shown] = np.inf
        status["lost"] = is_lost
        status["tentative"] = ~is_lost & ~is_reported

        self.status = status
        self.detected = objects
        self.anchors = Tracks(objects.ids, self.motion.boxes, objects.scores, objects.classes, objects.origins)

    def _completed(self, detected: Tracks, rows: Array) -> tuple[Array, Array]:
        """As `Edges.completed`. A length that was guessed before is replaced, since its change is no motion."""
        predicted = taken(self.motion.boxes, rows, np.nan)
        was_guessed = taken(self.status["guessed"], rows, False)
        is_revised = np.any(was_guessed, axis=1)
        boxes, is_guessed = self.edges.completed(detected, np.where(is_revised[:, None], np.nan, predicted))
        lengths = boxes[:, 2:] - boxes[:, :2]
        from_opposite_sides = np.hstack([predicted[:, 2:] - lengths, predicted[:, :2] + lengths])
        revised = np.where(was_guessed, from_opposite_sides, predicted)
        self.motion.move(rows[is_revised], revised[is_revised])
        return boxes, is_guessed
