"""The layer between detections as the frame loop sees it: a frame is detected now, or later, or not at all."""

from copy import deepcopy

from lbt_harness.contracts import Context, Frame, Localizations, Observation, Table, Tracker, Tracks
from lbt_harness.errors import UsageError
from lbt_harness.pipeline.between.camera import Camera
from lbt_harness.pipeline.between.fusion import Fusion
from lbt_harness.pipeline.between.schedule import Schedule
from lbt_harness.pipeline.between.search import Search
from lbt_harness.pipeline.between.tracking import Tracking
from lbt_harness.pipeline.between.views import View, thin
from lbt_harness.pipeline.between.watcher import Watcher
from lbt_harness.pipeline.caller import Caller
from lbt_harness.setup.sampling import Sample
from lbt_harness.setup.settings import Recipe

MOST_WAITING = 4
"""For each detection that is awaited, about so many frames are kept, and tracked again once it has come."""


class BetweenFrames:
    """Each frame goes to one of `update`, `follow` and `postpone`, in order."""

    def __init__(self, recipe: Recipe, tracker: Tracker, context: Context, call: Caller) -> None:
        assert recipe.localizer
        options = recipe.settings.lbt
        if (options.offline or options.delay) and not tracker.reports_online:
            raise UsageError(
                f"--lbt {options.typed} works on the tracks of each frame, and {recipe.tracker.entry.name} gives its "
                f"own only after the last frame; use --lbt d={options.d}"
            )
        self.choice = recipe.localizer
        self.schedule = Schedule(options.d, context.fps)
        self._stopwatch = call.stopwatch
        self._camera = Camera()
        self._fusion = Fusion(context.sequence.size if context.sequence else None)
        self._search = Search(self.choice, context, call)
        self._watcher = self._offline_watcher() if options.offline else Watcher()
        self._tracking = Tracking(recipe, tracker, self._fusion, self._search, self._watcher, call)
        self._waiting: list[View] = []
        """Frames that the tracker has not been shown, since their detection or an earlier frame's has not come yet."""
        self._preview: Fusion | None = None
        """While frames wait, a copy of the fusion that goes on without the tracker."""
        self._found_then: Localizations | None = None
        """What the localizer found in the first frame that waits."""

    @property
    def needs_images(self) -> bool:
        return self._search.needs_images

    @property
    def localizations(self) -> int:
        return self._search.count

    def update(self, observation: Observation, frame: Frame) -> Tracks:
        """A detected frame."""
        self.schedule.detecting(frame.time)
        return self._update(observation, self._view(frame, is_detected=True), None)

    def follow(self, frame: Frame) -> Tracks:
        """A frame between detections."""
        view = self._view(frame, is_detected=False)
        tracks = self._previewed(view) if self._waiting else self._tracking.follow(view)
        self.schedule.followed(frame.time, (self._preview or self._fusion).unsure)
        return tracks

    def postpone(self, frame: Frame) -> Tracks:
        """A frame whose observation will `arrive` later. Until then, the last reported tracks are followed."""
        self.schedule.detecting(frame.time)
        return self._previewed(self._view(frame, is_detected=True))

    def arrive(self, observation: Observation) -> None:
        """The observation of the earliest postponed frame. It is carried forward through the frames since."""
        first, *later = self._waiting
        assert observation.index == first.frame.index
        self._waiting = []
        self._preview = None
        first.frame.cues.update(observation.cues)
        self._update(observation, first, self._found_then)
        for view in later:
            if view.is_detected or self._waiting:
                self._previewed(view)
            else:
                self._tracking.follow(view)

    def finish(self, results: Table, sample: Sample) -> Table:
        """The offline step, if there is one."""
        self._stopwatch.restart()
        results = self._watcher.finish(results, sample)
        self._stopwatch.lap("track")
        return results

    def _offline_watcher(self) -> Watcher:
        from lbt_harness.pipeline.between import offline  # Late, since it imports SciPy's sparse matrices.

        if self._search.is_blind:
            return offline.Interpolation()
        return offline.BothEnds(self._search, self._fusion)

    def _view(self, frame: Frame, is_detected: bool) -> View:
        if self.needs_images:
            self._stopwatch.lap("harness")
            self._camera.look(frame, (self._preview or self._fusion).motion.boxes)
            self._stopwatch.lap("localize")
        return View(frame, self._camera.offset, is_detected)

    def _update(self, observation: Observation, view: View, found_then: Localizations | None) -> Tracks:
        tracks = self._tracking.update(observation, view, found_then)
        status = self._fusion.status
        matched = status[~status["lost"]]
        self.schedule.detected(entered=int((matched["detections"] == 1).sum()), objects=len(matched))
        return tracks

    def _previewed(self, view: View) -> Tracks:
        if self._preview is None:
            self._preview = deepcopy(self._fusion)
        preview = self._preview
        preview.predict(view)
        found = self._search.look(preview, self._search.due(preview), view.frame)
        if not self._waiting:
            self._found_then = found.copy()
        self._waiting.append(view)
        awaited = sum(each.is_detected for each in self._waiting)
        thin(self._waiting, MOST_WAITING * awaited)
        tracks, _ = self._tracking.as_last_reported(preview.shown(preview.in_view()))
        return tracks
