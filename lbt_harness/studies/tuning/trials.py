"""What a worker does for a search. This module, with all that it imports, is the harness's part of a trial's key."""

import traceback
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np

from lbt_harness.contracts import Sequence, Truth
from lbt_harness.errors import PluginError, describe
from lbt_harness.pipeline.sequences import track_sequence
from lbt_harness.scoring.objective import Objective, Tally
from lbt_harness.setup.options import Metric
from lbt_harness.setup.settings import Lbt, Recipe, Settings
from lbt_harness.studies.bench import Bench, require_same_code
from lbt_harness.studies.cell import Failure, Sources, Task
from lbt_harness.studies.tuning.replay import Recording, is_replayable
from lbt_harness.studies.watched import Watched

HIGHEST_THRESHOLD = 0.9
"""No threshold is tried that drops more than this share of the detections."""

T = TypeVar("T")


@dataclass(frozen=True)
class _SearchTask(Task):
    search: str
    """Tells one search from the next, so that a worker keeps the recordings of one alone."""
    runs: list[Settings]
    """One for each rate and phase."""
    recorded_threshold: float | None
    """The threshold, unless it is searched."""

    def _sequence(self, bench: Bench, truth: Truth) -> Sequence:
        bench.lasting.built.clear()
        return cast(Sequence, Watched(bench.contents[self.sequence].sequence, truth))

    def _recording(self, bench: Bench, place: int, recipe: Recipe, sequence: Sequence) -> Recording:
        """Of the run at `place`. An option may change the cues that the tracker wants."""

        def record() -> Recording:
            settings = recipe.settings.model_copy(update={"threshold": self.recorded_threshold})
            return Recording(bench.recipe(settings), sequence)

        return self._kept(bench, (Recording, place, recipe.tracker.capabilities(sequence)), record)

    def _kept(self, bench: Bench, key: Hashable, make: Callable[[], T]) -> T:
        by_search = bench.lasting.shared.setdefault(_SearchTask, {})
        if self.search not in by_search:
            by_search.clear()
        kept = by_search.setdefault(self.search, {})
        if (self.sequence, key) not in kept:
            kept[self.sequence, key] = make()
        return cast(T, kept[self.sequence, key])


@dataclass(frozen=True)
class ScoreSurvey(_SearchTask):
    def perform(self, bench: Bench, truth: Truth) -> tuple[float, float] | None:
        """The lowest and the highest threshold worth trying, or None if the detector's scores are all alike."""
        sequence = self._sequence(bench, truth)
        recipe = bench.recipe(self.runs[0])
        if is_replayable(recipe):
            recording = self._recording(bench, 0, recipe, sequence)
        else:  # Only the frames that LBT detects.
            d = recipe.settings.lbt.d
            plain = bench.recipe(recipe.settings.model_copy(update={"lbt": Lbt()}))
            recording = Recording(plain, sequence, step=1 if d == "auto" else d + 1)
        scores = recording.scores()
        if not len(scores):
            return None
        lowest = float(scores.min())
        highest = float(np.quantile(scores, HIGHEST_THRESHOLD))
        return (lowest, highest) if lowest < highest else None


@dataclass(frozen=True)
class TrialTask(_SearchTask):
    metric: Metric
    code: Sources
    """The tracker's source files as they were when the search began."""

    def perform(self, bench: Bench, truth: Truth) -> list[Tally] | Failure:
        """One for each run."""
        sequence = self._sequence(bench, truth)
        recipes = [bench.recipe(settings) for settings in self.runs]
        require_same_code(self.code, [recipes[0].tracker])
        try:
            return [self._tally(bench, place, recipe, sequence, truth) for place, recipe in enumerate(recipes)]
        except PluginError as error:
            if not is_replayable(recipes[0]):
                raise
            # A tracker may refuse much of its space, and a new process would have to perceive everything again.
            return Failure(describe(error), traceback.format_exc(), is_contained=True)

    def _tally(self, bench: Bench, place: int, recipe: Recipe, sequence: Sequence, truth: Truth) -> Tally:
        def prepare() -> Objective:
            return Objective(sequence, truth, recipe.settings.sample(sequence).indices, recipe.settings, self.metric)

        objective = self._kept(bench, (Objective, place), prepare)
        if is_replayable(recipe):
            recording = self._recording(bench, place, recipe, sequence)
            return objective.tally(recording.track(recipe), recording.class_names)
        tracked = track_sequence(recipe, sequence)
        return objective.tally(tracked.table, tracked.record.class_names)
