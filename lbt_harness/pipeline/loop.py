"""The one frame loop. A plain run is LBT with d=0."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self

from lbt_harness.contracts import (
    Capabilities,
    Frame,
    JointTracker,
    Observation,
    Sequence,
    Table,
    Tracker,
    Tracks,
)
from lbt_harness.pipeline import checks
from lbt_harness.pipeline.background import Background
from lbt_harness.pipeline.caller import Caller
from lbt_harness.pipeline.late import Delayed, LatePerception
from lbt_harness.pipeline.nothing import WARM_UP, Unanswered
from lbt_harness.pipeline.perception import Perception
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.sampling import Sample
from lbt_harness.setup.settings import Recipe, require_images

if TYPE_CHECKING:
    from lbt_harness.pipeline.between import BetweenFrames

MOST_FRAMES_AHEAD = 64
"""No more frames than this are held back to fill a detector's batch."""


class Pipeline:
    """The plugins of one sequence, stepped a frame at a time."""

    def __init__(self, recipe: Recipe, sequence: Sequence | None, fps: float, name: str = "stream") -> None:
        """`name` is what messages call a source that is no sequence."""
        self.recipe = recipe
        self.d = recipe.settings.lbt.d
        self.context = recipe.context(sequence, fps)
        self.call = Caller(sequence.name if sequence else name)
        self.late: LatePerception | None = None
        if recipe.settings.live:
            self.late = Background(recipe, self.context, self.call.sequence)
        elif delay := recipe.settings.lbt.delay:
            self.late = Delayed(Perception(recipe, self.context, self.call), delay)
        self.perception = self.late.perception if self.late else Perception(recipe, self.context, self.call)
        self.tracker: Tracker = self.perception.joint or recipe.tracker.build(self.context)
        self.between: BetweenFrames | None = None
        if recipe.localizer:
            from lbt_harness.pipeline import between  # Late, since a plain run needs none of its compiled code.

            self.between = between.BetweenFrames(recipe, self.tracker, self.context, self.call)
        self.decode_every = self._decode_every(sequence)
        """Every how many frames an image is needed, or 0 for never."""
        self.frames = 0
        self.detected = 0
        self.unanswered = Unanswered()
        self._has_reported = False
        self._has_relabelled = False
        self.call.stopwatch.restart()

    @property
    def lookahead(self) -> int:
        """How many frames make up one batch for the detector."""
        batch = self.perception.batch
        if batch == 1 or self.d == "auto" or batch * self.d > MOST_FRAMES_AHEAD:
            return 1
        return batch * (self.d + 1)

    def with_tracker(self, recipe: Recipe) -> Self:
        """For replaying what this one has perceived to a new tracker, that of `recipe`."""
        other = copy(self)
        other.recipe = recipe
        other.tracker = recipe.tracker.build(replace(self.context, notes={}))
        return other

    def detect_ahead(self, frames: list[Frame]) -> None:
        """Detect, in one batch, those that are due among the next `lookahead` frames."""
        self.perception.detect_ahead(frames[:: int(self.d) + 1])

    def step(self, frame: Frame) -> Tracks:
        self.frames += 1
        if self.between:
            tracks = self._step_with_lbt(self.between, frame)
        else:
            detections = self._observe(frame).detections
            tracks = self.call(self.recipe.tracker, "track", checks.tracks, self.tracker.update, detections, frame)
        if len(tracks) and self.detected > WARM_UP and not self.tracker.offline:  # An offline step may remove them.
            self._has_reported = True
        return self.call.with_area(tracks)

    def _step_with_lbt(self, between: "BetweenFrames", frame: Frame) -> Tracks:
        if self.late and (observation := self.late.arrived()):
            between.arrive(self._counted(observation))
        if not between.schedule.due or (self.late and not self.late.is_free):
            return between.follow(frame)
        if self.late:
            self.late.start(frame)
            return between.postpone(frame)
        return between.update(self._observe(frame), frame)

    def _observe(self, frame: Frame) -> Observation:
        return self._counted(self.perception.observe(frame))

    def _counted(self, observation: Observation) -> Observation:
        self.detected += 1
        if not self._has_reported:
            self.unanswered.add(observation.detections)
        return observation

    def finish(self, results: Table, sample: Sample) -> Table:
        """The offline steps."""
        if self.between:
            results = self.between.finish(results, sample)
        if self.tracker.one_class_a_track:
            from lbt_harness.kit.votes import final_classes

            classes = final_classes(results)
            self._has_relabelled = bool((classes != results.classes).any())
            results = replace(results, classes=classes)
        if self.tracker.offline:
            check = partial(checks.results, frames=sample.indices)
            results = self.call(self.recipe.tracker, "track", check, self.tracker.finish, results, sample.indices)
        if self.recipe.settings.smooth:
            from lbt_harness.kit.gaps import smooth

            self.call.stopwatch.restart()
            results = smooth(results, sample.indices, sample.times)
            self.call.stopwatch.lap("track")
        return results

    @property
    def localizations(self) -> int:
        return self.between.localizations if self.between else 0

    @property
    def offline_steps(self) -> list[str]:
        """The names of the steps that look at later frames."""
        steps = []
        if self.perception.looks_ahead:
            steps.append("score mapping")
        if self.recipe.settings.lbt.offline:
            steps.append("LBT")
        if self._has_relabelled:
            steps.append("class vote")
        if self.tracker.offline and not self.recipe.settings.live:
            steps.append(self.recipe.tracker.entry.name)
        if self.recipe.settings.smooth:
            steps.append("smooth")
        return steps

    def _decode_every(self, sequence: Sequence | None) -> int:
        on_detected_frames = [stage.choice for stage in self.perception.stages if stage.capabilities.needs_images]
        on_all_frames: list[Choice] = []
        tracker = self.recipe.tracker
        is_joint = isinstance(self.tracker, JointTracker)  # It is among the stages.
        if Capabilities.of(self.tracker, tracker.options, sequence).needs_images and not is_joint:
            on_all_frames.append(tracker)
        if self.between and self.between.needs_images:
            on_all_frames.append(self.between.choice)
        require_images(on_all_frames + on_detected_frames, sequence)
        if not on_all_frames and not on_detected_frames:
            return 0
        if on_all_frames or self.d == "auto":
            return 1
        return self.d + 1
