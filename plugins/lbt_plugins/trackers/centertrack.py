"""The association rules of CenterTrack (Zhou and others, 2020) and of its extension TraDeS (Wu and others, 2021)."""

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.assignment import assign_greedily, pairs_of
from lbt_harness.kit.boxes import overlaps, paired_iou, to_centres, to_corners
from lbt_harness.kit.tracks import UnfilteredTracker, measured, open_frame
from lbt_plugins.trackers._appearance import Looks


class CenterTrack(UnfilteredTracker):
    """CenterTrack's rule, not its network: each displaced centre takes the nearest free centre of the last frame."""

    needs = frozenset({"displacement"})
    metric = "distance"

    class Options(lbt.Options):
        min_score: float = 0.4
        """Weaker detections are ignored."""

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        d, free = self.begin(detections, frame)
        self.by_displacement(d, free, min_iou=0)
        return self.conclude(d, free, patience=0)

    def begin(self, detections: lbt.Detections, frame: lbt.Frame) -> tuple[lbt.Detections, Array]:
        """The detections that count, best first, and the mask of the free ones."""
        self.tick(frame)
        d = detections[
            np.argsort(-detections.scores, kind="stable")[: (detections.scores >= self.options.min_score).sum()]
        ]
        return d, open_frame(self.tracks, len(d))

    def by_displacement(self, d: lbt.Detections, free: Array, min_iou: float) -> None:
        """The squared distance must be within the area of both boxes."""
        tracks, boxes = self.tracks, measured(self.tracks)
        before, back = to_centres(boxes), to_centres(d.boxes)
        back[:, :2] += d.cues["displacement"]
        reach = 2 * np.sqrt(back[:, 2:].prod(1, keepdims=True))
        rows, columns, _ = overlaps(to_corners(np.hstack([back[:, :2], reach, reach])), boxes)
        squared = ((back[rows, :2] - before[columns, :2]) ** 2).sum(1)
        allowed = (squared <= np.minimum(back[rows, 2:].prod(1), before[columns, 2:].prod(1))) & (
            d.classes[rows] == tracks["label"][columns]
        )
        allowed &= (tracks["misses"][columns] == 0) & (paired_iou(d.boxes[rows], boxes[columns]) >= min_iou)
        self.take_in_turn(free, rows, columns, allowed / (1 + squared))

    def take_in_turn(self, free: Array, rows: Array, columns: Array, gains: Array) -> None:
        """Here the detections choose, so they are the rows."""
        chosen = assign_greedily(
            rows, columns, gains * free[rows] * (self.tracks["detection"][columns] < 0), len(free), len(self.tracks)
        )
        self.tracks["detection"][chosen[chosen >= 0]] = np.flatnonzero(chosen >= 0)
        free[chosen >= 0] = False


class Trades(CenterTrack):
    """TraDeS's rule, not its network: CenterTrack's with an overlap test, then absent identities by appearance."""

    needs = frozenset({"displacement", "embedding"})

    class Options(CenterTrack.Options):
        min_iou: float = Field(0.05, ge=0, le=1)
        """The least overlap of the undisplaced boxes in the first round."""
        min_cosine: float = Field(0.3, gt=0)
        """The least similarity in the second."""
        max_age: int = Field(20, ge=1)
        """Steps for which an absent identity can be taken up."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.looks = Looks()

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        d, free = self.begin(detections, frame)
        self.by_displacement(d, free, self.options.min_iou)
        cosines = self.looks.similarity(d.cues["embedding"]).T
        self.take_in_turn(
            free,
            *pairs_of(cosines * (cosines >= self.options.min_cosine) * (d.classes[:, None] == self.tracks["label"])),
        )
        shown = self.conclude(d, free, patience=self.options.max_age - 1)
        self.looks.absorb(self.tracks, d.cues["embedding"])
        return shown
