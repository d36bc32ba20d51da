"""Scores one run's tracks with the densest run's in place of ground truth. A worker does it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lbt_harness.contracts import Array, Table, Truth
from lbt_harness.storage.records.base import Record
from lbt_harness.storage.records.scores import Raw
from lbt_harness.studies.cell import Task

if TYPE_CHECKING:
    from lbt_harness.studies.bench import Bench

MATCH_IOU = 0.5


@dataclass(frozen=True)
class Match(Record):
    """TrackEval's results, which pool over sequences."""

    all_frames: Raw
    kept_frames: Raw


@dataclass(frozen=True)
class Matching(Task):
    densest: Table
    frames: Array
    """The indices of the densest run's frames."""
    tracks: Table
    kept: Array
    """Those that `tracks` were made on."""

    def perform(self, bench: "Bench", truth: Truth | None) -> Match:
        """Classes play no part: a box matches a box."""
        from lbt_harness.scoring.feed import evaluate
        from lbt_harness.scoring.pairs import Pairs

        on_kept = evaluate(Pairs(_on(self.densest, self.kept), _on(self.tracks, self.kept)), MATCH_IOU)
        if len(self.kept) == len(self.frames):
            return Match(on_kept, on_kept)
        return Match(evaluate(Pairs(self.densest, self._filled()), MATCH_IOU), on_kept)

    def _filled(self) -> Table:
        """A track is interpolated from one kept frame to the next if it is in both."""
        from lbt_harness.kit.gaps import fill_gaps

        place_among_kept = np.interp(self.frames, self.kept, np.arange(len(self.kept)))
        return fill_gaps(self.tracks, self.frames, place_among_kept, longest=1)


def _on(tracks: Table, indices: Array) -> Table:
    return tracks[np.isin(tracks.frames, indices)]
