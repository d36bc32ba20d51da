"""The control for offline runs: straight lines between a track's boxes in the detected frames."""

import numpy as np

from lbt_harness.contracts import Array, Table, Tracks
from lbt_harness.kit.gaps import fill_gaps
from lbt_harness.pipeline.between.offline.filling import LONGEST_LOST
from lbt_harness.pipeline.between.views import View
from lbt_harness.pipeline.between.watcher import Watcher
from lbt_harness.setup.sampling import Sample


class Interpolation(Watcher):
    def __init__(self) -> None:
        self._detected_frames: list[int] = []

    def anchored(self, view: View, tracks: Tracks, keys: Array) -> None:
        self._detected_frames.append(view.frame.index)

    def finish(self, results: Table, sample: Sample) -> Table:
        """The frames after the last detected one have no far end, and stay as they coasted."""
        times = sample.times[sample.indices.searchsorted(self._detected_frames)]
        longest_gap = np.diff(times).max(initial=0)
        is_kept = np.isin(results.frames, self._detected_frames) | (results.frames > self._detected_frames[-1])
        return fill_gaps(results[is_kept], sample.indices, sample.times, longest_gap + LONGEST_LOST)
