"""Any tracker, as the layer between detections needs it: it says what it matched, and passes undetected frames.

Objects are followed under keys. A key is the track's id, except for a tracker with `update` alone, whose tentative
tracks have no id to be seen.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from lbt_harness.contracts import (
    Array,
    Association,
    Detections,
    FollowingTracker,
    Frame,
    Localizations,
    Origin,
    Tracker,
    Tracks,
)
from lbt_harness.kit.matching import match_boxes, match_ids, taken
from lbt_harness.pipeline import checks
from lbt_harness.pipeline.caller import Caller
from lbt_harness.setup.choice import Choice

SAME_OBJECT = 0.3
"""The IoU at which a reported box is taken for a detection, where the tracker cannot say which it took."""
SAME_BOX = 0.5
"""The same for the boxes of `sighted`, which are meant to be the detections' own."""
WORTH_FOLLOWING = 0.4
"""A detection that such a tracker did not report is followed from this score, since it may be a tentative track."""


@dataclass(frozen=True)
class Update:
    """What a tracker made of one frame's detections."""

    reported: Tracks
    keys: Array
    """The key of each reported track, or -1 if it is not being followed."""
    association: Association
    """The row of the detection that each key took."""


class Follower:
    def __init__(self, choice: Choice, tracker: Tracker, call: Caller) -> None:
        self._tracker = tracker
        self._call = partial(call, choice, "track")

    def update(self, detections: Detections, frame: Frame) -> Update:
        raise NotImplementedError

    def expect(self, expected: Localizations, frame: Frame) -> None:
        """Before the `update` that ends a gap."""

    def follow(self, followed: Tracks, frame: Frame) -> tuple[Tracks, Array]:
        """The tracks to report in a frame without detections, and their keys."""
        raise NotImplementedError

    def _updated(self, detections: Detections, frame: Frame) -> tuple[Tracks, Association | None]:
        reported = self._call(checks.tracks, self._tracker.update, detections, frame)
        check = partial(checks.association, detections=detections)
        return reported, self._call(check, lambda given, _: self._tracker.last_association(given), detections, frame)


class ById(Follower):
    """For a `FollowingTracker`, which is told of localizations by id."""

    _tracker: FollowingTracker

    def update(self, detections: Detections, frame: Frame) -> Update:
        reported, association = self._updated(detections, frame)
        if association is None:
            sighted = self._call(checks.tracks, lambda _: self._tracker.sighted(), frame)
            association = _association_by_iou(sighted, detections, SAME_BOX)
        return Update(reported, reported.ids, association)

    def expect(self, expected: Localizations, frame: Frame) -> None:
        self._call(lambda _: None, self._tracker.expect, expected, frame)

    def follow(self, followed: Tracks, frame: Frame) -> tuple[Tracks, Array]:
        reported = self._call(checks.tracks, self._tracker.follow, followed, frame)
        return reported, reported.ids


class ByDetections(Follower):
    """For a tracker with `update` alone, which is given localizations as if they were detections."""

    def __init__(
        self, choice: Choice, tracker: Tracker, call: Caller, as_detections: Callable[[Tracks, Frame], Detections]
    ) -> None:
        super().__init__(choice, tracker, call)
        self._as_detections = as_detections
        self._fresh_keys = count(1)
        self._key_of: dict[int, int] = {}
        """By id, for the tracks that took a detection in the last frame."""

    def update(self, detections: Detections, frame: Frame) -> Update:
        reported, association, is_complete = self._associated(detections, frame)
        id_of_row = np.full(len(detections), -1)
        id_of_row[association.rows] = association.ids
        is_followed = id_of_row >= 0
        if not is_complete:
            is_followed |= detections.scores >= WORTH_FOLLOWING
        rows = np.flatnonzero(is_followed)
        ids = id_of_row[rows].tolist()
        keys = [self._key_of.get(each) or next(self._fresh_keys) for each in ids]
        earlier_keys = self._key_of
        self._key_of = {each: key for each, key in zip(ids, keys, strict=True) if each >= 0}
        return Update(reported, _keys(reported, earlier_keys | self._key_of), Association.of(keys, rows))

    def follow(self, followed: Tracks, frame: Frame) -> tuple[Tracks, Array]:
        reported, association, _ = self._associated(self._as_detections(followed, frame), frame)
        self._key_of = dict(zip(association.ids.tolist(), followed.ids[association.rows].tolist(), strict=True))
        rows = taken(association.rows, match_ids(reported.ids, association.ids), -1)
        origins = taken(followed.origins, rows, Origin.COASTED)
        tracks = Tracks(reported.ids, reported.boxes, reported.scores, reported.classes, origins)
        return tracks, _keys(tracks, self._key_of)

    def _associated(self, detections: Detections, frame: Frame) -> tuple[Tracks, Association, bool]:
        """The last value is whether the association is the tracker's own, and so includes its tentative tracks."""
        reported, association = self._updated(detections, frame)
        if association is None:
            return reported, _association_by_iou(reported, detections, SAME_OBJECT), False
        return reported, association, True


def _association_by_iou(tracks: Tracks, detections: Detections, min_iou: float) -> Association:
    """The one place where identity is recovered from boxes."""
    rows = match_boxes(tracks.boxes, detections.boxes, min_iou)
    return Association(tracks.ids[rows >= 0], rows[rows >= 0])


def _keys(tracks: Tracks, key_of: dict[int, int]) -> Array:
    return np.array([key_of.get(each, -1) for each in tracks.ids.tolist()], np.int64)
