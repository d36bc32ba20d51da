"""Perceives a sequence once, and replays it to one tracker after another."""

from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np

from lbt_harness.contracts import Array, Capabilities, JointTracker, Observation, Sequence, Table, Tracker
from lbt_harness.errors import blame
from lbt_harness.formats.mot import as_written
from lbt_harness.pipeline import checks
from lbt_harness.pipeline.loop import Pipeline
from lbt_harness.pipeline.reading import read_frames
from lbt_harness.setup.settings import Recipe


def is_replayable(recipe: Recipe) -> bool:
    """Under LBT what is perceived depends on the tracks, and a joint tracker's network on its options."""
    return not recipe.localizer and not issubclass(recipe.tracker.entry.plugin, JointTracker)


class Recording:
    """The detections and cues of every `step`-th kept frame."""

    def __init__(self, recipe: Recipe, sequence: Sequence, step: int = 1) -> None:
        sample = recipe.settings.sample(sequence)
        self._sample = replace(sample, indices=sample.indices[::step], times=sample.times[::step])
        self._sequence = sequence
        pipeline = Pipeline(recipe, sequence, sample.working_fps(sequence.name))
        self._pipeline = pipeline
        self._observations = self._observed(pipeline)
        self.class_names = dict(pipeline.perception.detector.class_names)

    def scores(self) -> Array:
        """Those that a threshold applies to."""
        return np.concatenate([each.detections.stated_scores for each in self._observations])

    def track(self, recipe: Recipe) -> Table:
        """What a run of `recipe` would give. The tracker's answers are checked together, after the last frame."""
        pipeline = self._pipeline.with_tracker(recipe)
        with blame(f"{recipe.tracker}, {self._sequence.name}"):
            table = checks.results(self._tracked(pipeline.tracker, recipe), self._sample.indices)
        return as_written(pipeline.finish(pipeline.call.with_area(table), self._sample))

    def _observed(self, pipeline: Pipeline) -> list[Observation]:
        observations: list[Observation] = []
        with closing(read_frames(self._sequence, self._sample, pipeline.decode_every)) as frames:
            while batch := list(islice(frames, pipeline.lookahead)):
                if pipeline.lookahead > 1:
                    pipeline.detect_ahead(batch)
                observations += map(pipeline.perception.observe, batch)
        return observations

    def _tracked(self, tracker: Tracker, recipe: Recipe) -> Table:
        choice = recipe.tracker
        threshold = recipe.settings.threshold
        needs_images = Capabilities.of(tracker, choice.options, self._sequence).needs_images
        reported = []
        with closing(read_frames(self._sequence, self._sample, decode_every=1 if needs_images else 0)) as frames:
            for frame, observation in zip(frames, self._observations, strict=True):
                if threshold is not None:
                    observation = observation.keep(observation.detections.stated_scores >= threshold)
                if not choice.entry.is_built_in:  # It may change its arguments.
                    observation = observation.copy()
                frame.cues.update(observation.cues)
                reported.append((frame.index, tracker.update(observation.detections, frame).copy()))
        return Table.stack(reported)
