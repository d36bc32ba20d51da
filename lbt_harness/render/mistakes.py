"""Misses, false positives and id switches, frame by frame, for drawing. The scores are TrackEval's."""

import numpy as np

from lbt_harness.contracts import Array, Table, Truth
from lbt_harness.kit.assignment import assign
from lbt_harness.kit.boxes import overlaps
from lbt_harness.scoring.protocol import prepared


class Mistakes:
    """Matches as CLEAR does: a pair of the last frame goes on while it overlaps enough."""

    def __init__(self, truth: Truth, results: Table, indices: Array) -> None:
        self.pairs, self.iou = prepared(truth, results, indices)[0], truth.protocol.iou
        self.last: dict[int, int] = {}
        self.previous: set[tuple[int, int]] = set()

    def at(self, index: int) -> dict[str, Array]:
        """The boxes of each kind. Frames are asked for in order."""
        truth, results = self.pairs.truth.tracks(index), self.pairs.results.tracks(index)
        rows, columns, ious = overlaps(truth.boxes, results.boxes)
        goes_on = np.array(
            [
                pair in self.previous
                for pair in zip(truth.ids[rows].tolist(), results.ids[columns].tolist(), strict=True)
            ]
        )
        chosen = assign(rows, columns, (ious + 1000 * goes_on) * (ious >= self.iou), len(truth), len(results))
        found = chosen[chosen >= 0]
        pairs = list(zip(truth.ids[chosen >= 0].tolist(), results.ids[found].tolist(), strict=True))
        switched = np.array([self.last.get(own, given) != given for own, given in pairs], bool)
        self.last.update(pairs)
        self.previous = set(pairs)
        return {
            "miss": truth.boxes[chosen < 0],
            "false": np.delete(results.boxes, found, 0),
            "switch": results.boxes[found[switched]],
        }
