"""The one choice of frames, for images, detections and ground truth alike."""

import logging
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import model_validator

from lbt_harness import limits
from lbt_harness.contracts import Array, Sequence
from lbt_harness.errors import UsageError
from lbt_harness.setup.options import Rate, Timeline
from lbt_harness.setup.validation import Validated, require_one_rate

NOMINAL_FPS = 30.0


@dataclass(frozen=True)
class Sample:
    indices: Array
    times: Array
    stride: int
    fps: float | None
    """The rate achieved, where the source's is known."""

    def working_fps(self, name: str) -> float:
        """The rate to track at."""
        if self.fps:
            return self.fps
        logging.getLogger(__name__).warning(
            "%s states no frame rate, so it is timed at %g a second; --source-fps sets it.", name, NOMINAL_FPS
        )
        return NOMINAL_FPS / self.stride


class Sampling(Rate, Timeline, Validated):
    if TYPE_CHECKING:  # mypy does not see that pydantic takes fields from the groups.

        def __init__(self, **options: object) -> None: ...

    @model_validator(mode="after")
    def _one_rate(self) -> Self:
        require_one_rate(self.fps, self.stride)
        return self

    def span(self, sequence: Sequence) -> range:
        """The indices that `split` and `frames` leave, before any thinning."""
        if self.split and sequence.split:
            raise UsageError(
                f"the labels of {sequence.name} are its {sequence.split} already; "
                "leave out --split, or give the whole sequence's labels"
            )
        whole = sequence.half(self.split) if self.split else range(sequence.start, sequence.length)
        first, last = self.frames or (None, None)
        start = whole.start if first is None else max(whole.start, first - 1)
        stop = whole.stop if last is None else min(whole.stop, last)
        return range(start, stop)

    def sample(self, sequence: Sequence) -> Sample:
        limits.require(sequence.length, limits.FRAMES, "frames", sequence.name)
        source_fps = self.source_fps or sequence.fps
        stride = self._stride(source_fps, sequence.name)
        span = self.span(sequence)
        indices = np.arange(span.start + self.phase % stride, span.stop)
        if not len(indices):
            raise UsageError(
                f"{sequence.name} has frames {sequence.start + 1} to {sequence.length}, "
                "and --frames, --split and --phase leave none"
            )

        timestamps = None if self.source_fps else sequence.times()
        if timestamps is not None and self.fps and source_fps and stride > 1:
            indices = indices[_first_in_each_period(timestamps[indices], source_fps, stride)]
        else:
            indices = indices[::stride]
        indices.flags.writeable = False  # They decide what is scored, and a data set plugin sees them.

        times = indices / (source_fps or NOMINAL_FPS) if timestamps is None else timestamps[indices]
        achieved_fps = source_fps / stride if source_fps else None
        return Sample(indices, times, stride, achieved_fps)

    def endless(self, source_fps: float) -> range:
        """The indices that are kept of a camera's frames."""
        stride = self._stride(source_fps, "the camera")
        first, last = self.frames or (None, None)
        kept = range((first or 1) - 1 + self.phase % stride, last or sys.maxsize, stride)
        if not kept:
            raise UsageError("--frames and --phase leave no frame")
        return kept

    def _stride(self, source_fps: float | None, name: str) -> int:
        if not self.fps:
            return self.stride or 1
        if not source_fps:
            raise UsageError(
                f"--fps needs the frame rate of {name}, which states none; give --source-fps, or use --stride"
            )
        nearest = int(source_fps / self.fps + 0.5)
        return min(max(1, nearest), limits.FRAMES)


def _first_in_each_period(timestamps: Array, source_fps: float, stride: int) -> Array:
    """A mask of the frames to keep. A video's frames may be unevenly spaced, so they are chosen by time."""
    frames_elapsed = (timestamps - timestamps[0]) * source_fps
    periods = (frames_elapsed + 0.5) // stride
    return np.diff(periods, prepend=-1) > 0
