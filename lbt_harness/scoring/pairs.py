"""Ground truth and results, with every overlap between them as a sparse list."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lbt_harness.contracts import Array, Table
from lbt_harness.kit.assignment import assign
from lbt_harness.kit.boxes import overlaps
from lbt_harness.kit.compiled import compiled

EPSILON = np.finfo(float).eps


@dataclass(frozen=True)
class Pairs:
    truth: Table
    results: Table
    rows: Array
    """Rows of `truth`, rising."""
    columns: Array
    """Rows of `results`."""
    ious: Array

    @classmethod
    def between(cls, truth: Table, results: Table) -> Self:
        frames = np.intersect1d(truth.frames, results.frames)
        spans = np.column_stack(
            [table.frames.searchsorted(frames, side) for table in (truth, results) for side in ("left", "right")]
        )
        return cls(truth, results, *_overlaps_by_frame(truth.boxes, results.boxes, spans))

    def keep(self, truth: Array, results: Array) -> Self:
        """Only the rows in these masks."""
        if truth.all() and results.all():
            return self
        both = truth[self.rows] & results[self.columns]
        rows, columns = (truth.cumsum() - 1)[self.rows[both]], (results.cumsum() - 1)[self.columns[both]]
        return type(self)(self.truth[truth], self.results[results], rows, columns, self.ious[both])

    def matched(self, min_iou: float) -> Array:
        """For each row of the truth, the result that the best matching of its frame gives it, or -1."""
        gains = self.ious * (self.ious >= min_iou - EPSILON)
        return assign(self.rows, self.columns, gains, len(self.truth), len(self.results))

    def claimed_by(self, truth: Array) -> Array:
        """The mask of results that match a row in the mask `truth`, by the benchmarks' rule for distractors."""
        claimed = np.zeros(len(self.results) + 1, bool)
        if truth.any():
            claimed[self.matched(0.5)[truth]] = True
        return claimed[:-1]


@compiled
def _overlaps_by_frame(a: Array, b: Array, spans: Array) -> tuple[Array, Array, Array]:
    found, count = [], 0
    for a_start, a_stop, b_start, b_stop in spans:
        found.append(overlaps(a[a_start:a_stop], b[b_start:b_stop]))
        count += len(found[-1][0])
    rows, columns, ious = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    count = 0
    for frame, (i, j, values) in enumerate(found):
        for k in range(len(values)):
            rows[count], columns[count], ious[count] = i[k] + spans[frame, 0], j[k] + spans[frame, 2], values[k]
            count += 1
    return rows, columns, ious
