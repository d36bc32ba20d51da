"""The layer between detections, which is Localization-based Tracking around any tracker.

Identity is the tracker's, and is decided on detected frames. This layer gives it evidence, and fills in the boxes of
the other frames: it predicts each object, has the localizer look for it, and fuses the two.
"""

from copy import deepcopy
from functools import partial

import numpy as np

from lbt_harness.contracts import (
    Array,
    Capabilities,
    Context,
    Detections,
    FollowingTracker,
    Frame,
    Localizations,
    Localizer,
    Observation,
    Origin,
    Table,
    Tracker,
    Tracks,
)
from lbt_harness.kit.gaps import fill_gaps
from lbt_harness.kit.matching import match_ids, taken
from lbt_harness.pipeline import checks
from lbt_harness.pipeline.between.following import ByDetections, ById, Follower, Update
from lbt_harness.pipeline.between.fusion import Fusion
from lbt_harness.pipeline.between.history import History, Step, Waiting
from lbt_harness.pipeline.between.schedule import Schedule
from lbt_harness.pipeline.between.stand_ins import StandIns
from lbt_harness.pipeline.caller import Caller
from lbt_harness.setup.sampling import Sample
from lbt_harness.setup.settings import Recipe


class BetweenFrames:
    """Each frame goes to one of `update`, `follow` and `postpone`, in order."""

    def __init__(self, recipe: Recipe, tracker: Tracker, context: Context, call: Caller) -> None:
        assert recipe.localizer
        self.choice = recipe.localizer
        self._localizer: Localizer = self.choice.build(context)
        self.needs_images = Capabilities.of(self._localizer, self.choice.options, context.sequence).needs_images
        self._call = call
        self._rescues = recipe.settings.lbt.rescue
        self.schedule = Schedule(recipe.settings.lbt.d, context.fps)
        self.history = History()
        self.localizations = 0
        self._fusion = Fusion(context.sequence.size if context.sequence else None)
        self._stand_ins = StandIns()
        self._follower: Follower
        if isinstance(tracker, FollowingTracker):
            self._follower = ById(recipe.tracker, tracker, call)
        else:
            self._follower = ByDetections(recipe.tracker, tracker, call, self._stand_ins.for_undetected_frame)
        self._reported_keys: Array = np.empty(0, np.int64)
        """The key of each track of the history's last step."""
        self._preview: Fusion | None = None
        """While frames wait, a copy of the fusion that goes on without the tracker."""
        self._postponed: Localizations | None = None
        """What the localizer found in the first frame that waits."""

    def update(self, observation: Observation, frame: Frame) -> Tracks:
        """A detected frame."""
        self.schedule.detecting(frame.time)
        return self._update(observation, frame)

    def _update(self, observation: Observation, frame: Frame) -> Tracks:
        priors = self._fusion.predict(frame)
        detections = observation.detections
        first_rescued = len(detections)
        rescued = self._rescued(priors, detections, frame)
        if len(rescued):
            detections = Detections.join([detections, self._stand_ins.detections(rescued)])
        self._call.stopwatch.lap("track")
        update = self._follower.update(detections, frame)

        keys, rows = update.association.ids, update.association.rows
        taken_detections = detections[rows]
        matched = Tracks.of(keys, taken_detections.boxes, taken_detections.scores, taken_detections.classes)
        matched.origins[(rows >= first_rescued) & np.isin(keys, rescued.ids)] = Origin.LOCALIZED
        entered = match_ids(keys, priors.ids) < 0
        self.schedule.detected(int(entered.sum()), len(keys))
        coasting = update.keys[update.reported.origins == Origin.COASTED]
        anchors = self._fusion.anchor(matched, coasting, self._rescues)
        self._stand_ins.remember(anchors, taken_detections, observation)
        self._call.stopwatch.lap("track")
        self._call(self.choice, "localize", lambda _: None, self._localizer.anchor, anchors, frame)
        return self._settled(frame, _with_rescues_marked(update, first_rescued), update.keys, is_detected=True)

    def follow(self, frame: Frame) -> Tracks:
        """A frame between detections."""
        tracks = self._follow(frame)
        self.schedule.followed(frame.time, (self._preview or self._fusion).unsure)
        return tracks

    def finish(self, results: Table, sample: Sample) -> Table:
        return fill_gaps(results[results.origins == Origin.DETECTED], sample.indices, sample.times, 1.5)

    def _follow(self, frame: Frame) -> Tracks:
        if self.history.waiting:
            return self._previewed(Waiting(frame, is_detected=False))
        priors = self._fusion.predict(frame)
        self._call.stopwatch.lap("track")
        followed = self._fusion.fuse(self._localize(priors, frame))
        self._call.stopwatch.lap("track")
        reported, keys = self._follower.follow(followed, frame)
        return self._settled(frame, reported, keys, is_detected=False)

    def postpone(self, frame: Frame) -> Tracks:
        """A frame whose observation will `arrive` later. Until then, the last reported tracks are followed."""
        self.schedule.detecting(frame.time)
        return self._previewed(Waiting(frame, is_detected=True))

    def arrive(self, observation: Observation) -> list[Step]:
        """The observation of the earliest postponed frame. Returns that frame and all since, tracked again."""
        first, *later = self.history.waiting
        assert observation.index == first.frame.index
        self.history.waiting = []
        self._preview = None
        first.frame.cues.update(observation.cues)
        steps = [Step(first.frame, self._update(observation, first.frame))]
        self._postponed = None
        for waiting in later:
            tracks = self._previewed(waiting) if waiting.is_detected else self._follow(waiting.frame)
            steps.append(Step(waiting.frame, tracks))
        return steps

    def _previewed(self, waiting: Waiting) -> Tracks:
        if self._preview is None:
            self._preview = deepcopy(self._fusion)
        found = self._localize(self._preview.predict(waiting.frame), waiting.frame)
        if not self.history.waiting:
            self._postponed = found.copy()
        self.history.waiting.append(waiting)
        followed = self._preview.fuse(found)
        rows = match_ids(followed.ids, self._reported_keys)
        tracks = followed[rows >= 0]
        if len(tracks):
            last_reported = self.history.steps[-1].tracks[rows[rows >= 0]]
            tracks.ids = last_reported.ids
            tracks.classes = last_reported.classes
        return tracks

    def _rescued(self, priors: Tracks, detections: Detections, frame: Frame) -> Tracks:
        """Established objects that the detector missed, and that the localizer is sure of."""
        if not self._rescues:
            return priors[:0]
        missed = self._fusion.missed(detections)
        # A localizer that has gone on to later frames cannot look at this one again.
        found = self._localize(priors[missed], frame) if self._postponed is None else self._postponed[missed]
        return self._fusion.rescue(found, detections)

    def _localize(self, priors: Tracks, frame: Frame) -> Localizations:
        self.localizations += len(priors)
        if not len(priors):
            return Localizations.unseen(priors)
        check = partial(checks.localizations, priors=priors)
        return self._call(self.choice, "localize", check, self._localizer.localize, priors, frame)

    def _settled(self, frame: Frame, tracks: Tracks, keys: Array, is_detected: bool) -> Tracks:
        self.history.add(frame, tracks.copy(), is_detected)
        self._reported_keys = keys.copy()
        return tracks


def _with_rescues_marked(update: Update, first_rescued: int) -> Tracks:
    """The reported tracks. One that took a rescued box in place of a detection is `LOCALIZED`."""
    rows = taken(update.association.rows, match_ids(update.keys, update.association.ids), -1)
    tracks = update.reported.copy()
    tracks.origins[rows >= first_rescued] = Origin.LOCALIZED
    return tracks
