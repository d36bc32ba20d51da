"""What CLEAR makes of each box of one run on one sequence. Its counts are the sums of these masks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lbt_harness.contracts import Array, Table
from lbt_harness.scoring.clear import ClearMatching
from lbt_harness.scoring.pairs import Pairs

MISSED = -1
"""In place of a track's number, for a true box that no result matches."""
UNSCORED = -2
"""The same for a true box in a frame on which only the other run is scored."""


@dataclass(frozen=True)
class Matching:
    """Tracks are numbered from 0, in the order of their ids."""

    frames: Array
    """The indices of the frames that are scored."""
    times: Array
    period: float
    """The usual seconds from one of those frames to the next."""
    track_ids: Array
    truth: Table
    """With the cues `given`, the track that matches the box; `previous`, the track that last matched its object; and
    the masks `switched` and `resumed`."""
    results: Table
    """With the cues `track`, and the mask `false`."""
    removed: Table
    """The results that the protocol took out before scoring, with the cue `track`."""

    @classmethod
    def of(cls, parts: list[Pairs], min_iou: float, results: Table, frames: Array, times: Array, period: float) -> Self:
        """Each of the `parts` is matched by itself. They are what the protocol left of the `results` on `frames`."""
        results = results[np.isin(results.frames, frames)]
        track_ids = np.unique(results.ids)
        matched = [_matched(pairs, min_iou, track_ids) for pairs in parts]
        scored = _joined([pairs.results for pairs in matched])
        results = _with_cues(results, track=track_ids.searchsorted(results.ids))
        is_scored = np.isin(_keys(results, len(track_ids)), _keys(scored, len(track_ids)))
        truth = _joined([pairs.truth for pairs in matched])
        return cls(frames, times, period, track_ids, truth, scored, removed=results[~is_scored])

    def false_results(self) -> Table:
        return self.results[self.results.cues["false"]]


def _matched(pairs: Pairs, min_iou: float, track_ids: Array) -> Pairs:
    clear = ClearMatching.of(pairs, min_iou)
    tracks = track_ids.searchsorted(pairs.results.ids)
    found = np.flatnonzero(clear.chosen >= 0)
    given = np.full(len(pairs.truth), MISSED)
    given[found] = tracks[clear.chosen[found]]
    is_false = np.ones(len(tracks), bool)
    is_false[clear.chosen[found]] = False

    by_object = found[np.argsort(pairs.truth.ids[found], kind="stable")]
    is_same_object = np.diff(pairs.truth.ids[by_object]) == 0
    previous = np.full(len(given), MISSED)
    previous[by_object[1:][is_same_object]] = given[by_object[:-1][is_same_object]]
    return Pairs(
        _with_cues(pairs.truth, given=given, previous=previous, switched=clear.switched, resumed=clear.resumed),
        _with_cues(pairs.results, track=tracks, false=is_false),
    )


def _with_cues(table: Table, **cues: Array) -> Table:
    return Table(table.frames, table.ids, table.boxes, table.scores, table.classes, table.origins, cues)


def _joined(tables: list[Table]) -> Table:
    """As `Table.join`, but with the cues."""
    order = np.argsort(np.concatenate([table.frames for table in tables]), kind="stable")
    cues = {name: np.concatenate([table.cues[name] for table in tables])[order] for name in tables[0].cues}
    return _with_cues(Table.join(tables), **cues)


def _keys(results: Table, track_count: int) -> Array:
    """One number for each frame and track."""
    return results.frames * track_count + results.cues["track"]
