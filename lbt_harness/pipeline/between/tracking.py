"""The tracker's frames, in order.

Identity is the tracker's, and is decided on detected frames. It is given evidence there, and the boxes of the other
frames are filled in: each object is predicted, the localizer looks for it, and the two are fused.
"""

import numpy as np

from lbt_harness.contracts import (
    Array,
    Detections,
    FollowingTracker,
    Frame,
    Localizations,
    Observation,
    Origin,
    Tracker,
    Tracks,
)
from lbt_harness.kit.matching import match_ids, taken
from lbt_harness.pipeline.between import rescue
from lbt_harness.pipeline.between.expectation import expected
from lbt_harness.pipeline.between.following import ByDetections, ById, Follower, Update
from lbt_harness.pipeline.between.fusion import Fusion
from lbt_harness.pipeline.between.search import Search
from lbt_harness.pipeline.between.stand_ins import StandIns
from lbt_harness.pipeline.between.views import View
from lbt_harness.pipeline.between.watcher import Watcher
from lbt_harness.pipeline.caller import Caller
from lbt_harness.setup.settings import Recipe


class Tracking:
    def __init__(
        self, recipe: Recipe, tracker: Tracker, fusion: Fusion, search: Search, watcher: Watcher, call: Caller
    ) -> None:
        self._fusion = fusion
        self._search = search
        self._watcher = watcher
        self._stopwatch = call.stopwatch
        self._rescues = recipe.settings.lbt.rescue
        self._stand_ins = StandIns()
        self._follower: Follower
        if isinstance(tracker, FollowingTracker):
            self._follower = ById(recipe.tracker, tracker, call)
        else:
            self._follower = ByDetections(recipe.tracker, tracker, call, self._stand_ins.for_undetected_frame)
        self._is_in_gap = False
        """Whether the last frame had no detections."""
        self._reported = Tracks.of()
        self._reported_keys: Array = np.empty(0, np.int64)
        """What was reported in that frame, and the key of each."""

    def update(self, observation: Observation, view: View, found_then: Localizations | None = None) -> Tracks:
        """A detected frame. If it is late, `found_then` is what the localizer found in it when it was new."""
        fusion = self._fusion
        frame = view.frame
        detections = observation.detections
        fusion.predict(view)
        found = self._look(detections, frame, found_then)
        self._watcher.looked(view, found)

        first_rescued = len(detections)
        rescued = rescue.rescued(fusion, found, detections) if self._rescues else Tracks.of()
        if len(rescued):
            detections = Detections.join([detections, self._stand_ins.detections(rescued)])
        self._stopwatch.lap("track")
        if self._is_in_gap:
            self._follower.expect(expected(fusion), frame)
        update = self._follower.update(detections, frame)
        tracks = _with_rescues_marked(update, first_rescued)

        keys, rows = update.association.ids, update.association.rows
        taken_detections = detections[rows]
        matched = Tracks.of(keys, taken_detections.boxes, taken_detections.scores, taken_detections.classes)
        matched.origins[(rows >= first_rescued) & np.isin(keys, rescued.ids)] = Origin.LOCALIZED
        fusion.anchor(matched, rescue.lost(fusion, matched) if self._rescues else Tracks.of(), update.keys)
        self._stand_ins.remember(fusion.anchors, taken_detections, observation)
        self._search.anchor(fusion, frame)
        self._watcher.anchored(view, tracks, update.keys)
        self._is_in_gap = False

        hidden, hidden_keys = self.as_last_reported(fusion.shown(fusion.in_view() & fusion.status["lost"]))
        hidden.origins[:] = Origin.COASTED
        is_added = match_ids(hidden.ids, tracks.ids) < 0
        return self._settled(Tracks.join([tracks, hidden[is_added]]), np.append(update.keys, hidden_keys[is_added]))

    def follow(self, view: View) -> Tracks:
        """A frame between detections."""
        fusion = self._fusion
        fusion.predict(view)
        self._watcher.looked(view, self._search.look(fusion, self._search.due(fusion), view.frame))
        followed = fusion.shown(fusion.in_view())
        self._stopwatch.lap("track")
        reported, keys = self._follower.follow(followed, view.frame)
        self._is_in_gap = True
        if fusion.status["tentative"].any():  # Coasting confirms nothing.
            is_confirmed = match_ids(keys, fusion.anchors.ids[fusion.status["tentative"]]) < 0
            return self._settled(reported[is_confirmed], keys[is_confirmed])
        return self._settled(reported, keys)

    def as_last_reported(self, objects: Tracks) -> tuple[Tracks, Array]:
        """Those that were reported in the last frame, under the ids and classes that they had; and their keys."""
        rows = match_ids(objects.ids, self._reported_keys)
        tracks = objects[rows >= 0]
        keys = tracks.ids
        tracks.ids = self._reported.ids[rows[rows >= 0]]
        tracks.classes = self._reported.classes[rows[rows >= 0]]
        return tracks, keys

    def _look(self, detections: Detections, frame: Frame, found_then: Localizations | None) -> Localizations:
        """Before a detected frame is matched: for the objects that were missed, and those that may have strayed."""
        fusion = self._fusion
        chosen = np.zeros(len(fusion.anchors), bool)
        if self._rescues:
            chosen |= rescue.missed(fusion, detections)
        if self._is_in_gap:
            chosen |= self._watcher.wants_far_ends | self._search.due(fusion)
        if found_then is None or self._search.skips_frames:
            return self._search.look(fusion, chosen, frame)
        # A localizer that goes from frame to frame has gone on to later ones, and cannot look at this one again.
        fusion.fuse(np.flatnonzero(chosen), found_then[chosen])
        return found_then[chosen]

    def _settled(self, tracks: Tracks, keys: Array) -> Tracks:
        self._watcher.reported(tracks, keys)
        self._reported = tracks.copy()
        self._reported_keys = keys.copy()
        return tracks


def _with_rescues_marked(update: Update, first_rescued: int) -> Tracks:
    """The reported tracks. One that took a rescued box in place of a detection is `LOCALIZED`."""
    rows = taken(update.association.rows, match_ids(update.keys, update.association.ids), -1)
    tracks = update.reported.copy()
    tracks.origins[rows >= first_rescued] = Origin.LOCALIZED
    return tracks
