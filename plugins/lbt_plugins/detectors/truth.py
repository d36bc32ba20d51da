"""`truth`: the ground truth as detections, to judge association alone."""

import numpy as np

import lbt_harness as lbt


class TruthDetector(lbt.Detector):
    """The ground-truth boxes that are scored, hidden ones included, each with score 1."""

    replayed = True

    def __init__(self, options: lbt.Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        truth = context.sequence and context.sequence.truth()
        if not truth:
            raise lbt.UsageError("the truth detector needs a source with ground truth")
        self.table = truth.scored()

    def detect(self, frames: list[lbt.Frame]) -> list[lbt.Detections]:
        found = (self.table.tracks(frame.index) for frame in frames)
        in_place = (
            rows[np.argsort(rows.boxes[:, 0], kind="stable")] for rows in found
        )  # The file's order tells the ids.
        return [lbt.Detections.of(rows.boxes, classes=rows.classes) for rows in in_place]
