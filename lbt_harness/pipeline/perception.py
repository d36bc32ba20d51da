"""From a frame to its observation: the detector, then a joint tracker's network, then the embedders."""

from typing import Any

import numpy as np

from lbt_harness.contracts import (
    Context,
    Detector,
    Embedder,
    Frame,
    JointTracker,
    Observation,
    Tracks,
)
from lbt_harness.errors import PluginError
from lbt_harness.pipeline.caller import Caller
from lbt_harness.pipeline.stages import Stage
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.settings import Recipe


class Perception:
    def __init__(self, recipe: Recipe, context: Context, call: Caller) -> None:
        self._call = call
        self._threshold = recipe.settings.threshold
        self.choice = recipe.detector(context.sequence)
        """What finds the boxes: a detector, or a joint tracker."""
        self._detector: Stage[Detector] | None = None
        if self.choice is not recipe.tracker:
            self._detector = Stage(self.choice, "detect", recipe, context, call)
        self._joint: Stage[JointTracker] | None = None
        if issubclass(recipe.tracker.entry.plugin, JointTracker):
            self._joint = Stage(recipe.tracker, "embed" if self._detector else "detect", recipe, context, call)
        self.stages: list[Stage[Any]] = [stage for stage in (self._detector, self._joint) if stage]
        supplied = frozenset(cue for stage in self.stages for cue in stage.capabilities.supplies)
        is_decoded = any(stage.capabilities.needs_images for stage in self.stages)
        self._embedders: list[Stage[Embedder]] = [
            Stage(choice, "embed", recipe, context, call)
            for choice in recipe.suppliers(supplied, context.sequence, is_decoded)
        ]
        self.stages += self._embedders
        self.sources = {
            cue: stage.choice.label for stage in self.stages for cue in stage.capabilities.supplies & context.wanted
        }
        """For each cue that the tracker gets, the plugin that supplies it."""
        self.passed: list[tuple[int, Tracks]] = []
        """With a threshold, the boxes that passed it, for the detector's own precision and recall."""
        self._ahead: dict[int, Observation] = {}

    @property
    def joint(self) -> JointTracker | None:
        return self._joint.plugin if self._joint else None

    @property
    def embedder_choices(self) -> list[Choice]:
        return [stage.choice for stage in self._embedders]

    @property
    def detector(self) -> Detector | JointTracker:
        """The plugin of `choice`."""
        return self.stages[0].plugin

    @property
    def batch(self) -> int:
        return self._detector.plugin.batch if self._detector else 1

    @property
    def looks_ahead(self) -> bool:
        return bool(self._detector and self._detector.plugin.looks_ahead)

    @property
    def replayed(self) -> bool:
        """Whether any answer was read and not computed."""
        return any(stage.replayed for stage in self.stages)

    def detect_ahead(self, frames: list[Frame]) -> None:
        """Run the detector on these coming frames in one batch."""
        assert self._detector
        found = self._detector.observe(self._detector.plugin.observe_frames, frames)
        self._ahead = {observation.index: observation for observation in found}

    def observe(self, frame: Frame) -> Observation:
        """Called on each detected frame, in order. The observation's cues are put in `frame.cues` too."""
        observation = None
        if self._detector:
            if not self._ahead:
                self.detect_ahead([frame])
            observation = self._usable(self._ahead.pop(frame.index), frame)
        is_filtered = False
        if self._joint:
            if observation is not None:  # The threshold is for the detector's scores, not the network's.
                observation = self._above_threshold(observation)
                is_filtered = True
            observation = self._usable(self._observed_jointly(self._joint, observation, frame), frame)
        assert observation is not None
        for stage in self._embedders:
            if stage.plugin.compares_boxes and not is_filtered:
                observation = self._above_threshold(observation)
                is_filtered = True
            observation = self._usable(self._refined(stage, observation, frame), frame)

        cues = observation.detections.cues
        if "embedding" in cues:
            cues["embedding"] = cues["embedding"] / np.linalg.norm(cues["embedding"], axis=1, keepdims=True).clip(1e-12)
        return observation if is_filtered else self._above_threshold(observation)

    def _observed_jointly(self, stage: Stage[JointTracker], given: Observation | None, frame: Frame) -> Observation:
        if given is None:
            return stage.observe(lambda frames: [stage.plugin.observe(frames[0], None)], [frame])[0]
        (found,) = stage.observe(lambda own, frames: [stage.plugin.observe(frames[0], own.detections)], [frame], given)
        dropped = {name: cue for name, cue in given.detections.cues.items() if name not in found.detections.cues}
        if np.array_equal(found.detections.boxes, given.detections.boxes):
            found.detections.cues.update(dropped)
        elif needed := sorted(dropped.keys() & self.sources.keys()):
            raise PluginError(f"{stage.choice} changed the given boxes, and dropped their cue '{needed[0]}'")
        return found

    def _refined(self, stage: Stage[Embedder], observation: Observation, frame: Frame) -> Observation:
        return stage.observe(
            lambda given, frames: [stage.plugin.refine_observation(given, frames[0])], [frame], observation
        )[0]

    def _usable(self, observation: Observation, frame: Frame) -> Observation:
        frame.cues.update(observation.cues)
        has_area = self._call.count_without_area(observation.detections)
        return observation if has_area is None else observation.keep(has_area)

    def _above_threshold(self, observation: Observation) -> Observation:
        if self._threshold is None:
            return observation
        observation = observation.keep(observation.detections.stated_scores >= self._threshold)
        boxes = observation.detections.boxes.copy()
        self.passed.append((observation.index, Tracks.of(np.arange(len(boxes)), boxes)))
        return observation
