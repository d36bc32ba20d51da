"""What a run costs when nothing is cached."""

import math
from dataclasses import dataclass
from typing import Literal

from lbt_harness.setup.settings import Recipe
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.studies.grid import Grid

OTHER_STAGES = ("decode", "embed", "localize", "track")
"""`harness` is left out, since in a study it is mostly reading the cache, and waiting for other cells to fill it."""


@dataclass(frozen=True)
class Cost:
    detected_frames: int
    detect_seconds: float | None
    other_seconds: float


class Costs:
    """A detector has one time a frame on each sequence, so that chance does not decide between two settings.

    It is that of the run which detected the most frames. A cached answer counts with the time that it first took.
    """

    def __init__(self, grid: Grid, runs: list[RunRecord]) -> None:
        self._given = grid.plan.detector_seconds
        self._from_files = _replaying_detectors(grid)
        self._seconds_a_frame: dict[tuple[str, str], float] = {}
        """By the detector's label and the sequence."""
        for name in grid.sequences:
            for run in sorted(runs, key=lambda each: _detected_frames(each, name), reverse=True):
                seconds = run.timing.sequences[name].seconds["detect"] / max(_detected_frames(run, name), 1)
                self._seconds_a_frame.setdefault((run.config.sequences[name].detector.label, name), seconds)

    @property
    def detector_time(self) -> Literal["measured", "given", "unknown"]:
        if not self._from_files:
            return "measured"
        return "unknown" if self._given is None else "given"

    def of(self, run: RunRecord, sequence: str) -> Cost:
        detector = run.config.sequences[sequence].detector.label
        a_frame = self._given if detector in self._from_files else self._seconds_a_frame[detector, sequence]
        detected = _requested_frames(run, sequence)
        seconds = run.timing.sequences[sequence].seconds
        return Cost(
            detected_frames=detected,
            detect_seconds=None if a_frame is None else a_frame * detected,
            other_seconds=sum(seconds.get(stage, 0.0) for stage in OTHER_STAGES),
        )


def _detected_frames(run: RunRecord, sequence: str) -> int:
    timing = run.timing.sequences[sequence]
    return round(timing.detected_share * timing.frames)


def _requested_frames(run: RunRecord, sequence: str) -> int:
    """Under a delay the last detections never arrive. They count, or a delay would pass for a saving."""
    lbt = run.request.settings.lbt
    if lbt.delay and lbt.d != "auto":
        return math.ceil(run.timing.sequences[sequence].frames / (lbt.d + 1))
    return _detected_frames(run, sequence)


def _replaying_detectors(grid: Grid) -> set[str]:
    """The labels of those that read their boxes, so that their own time says nothing."""
    labels = set()
    for detector in grid.plan.detector or [None]:
        recipe = Recipe(grid.registry, grid.runs[0].settings.model_copy(update={"detector": detector}))
        choices = map(recipe.detector, grid.sequences.values())
        labels |= {choice.label for choice in choices if choice.entry.plugin.replayed}
    return labels
