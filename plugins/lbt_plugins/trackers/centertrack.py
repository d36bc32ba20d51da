"""The association rules of CenterTrack (Zhou and others, 2020) and of its extension TraDeS (Wu and others, 2021)."""

from typing import Annotated

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.assignment import assign_greedily, pairs_of
from lbt_harness.kit.boxes import overlaps, paired_iou, to_centres, to_corners
from lbt_harness.kit.tracks import UnfilteredTracker, measured, open_frame
from lbt_plugins.trackers._appearance import Appearance
from lbt_plugins.trackers._classes import ClassOptions, PublishedTracker


class CenterTrack(PublishedTracker, UnfilteredTracker):
    """CenterTrack's rule, not its network: each displaced centre takes the nearest free centre of the last frame."""

    needs = frozenset({"displacement"})
    metric = "distance"

    class Options(ClassOptions):
        min_score: Annotated[float, lbt.Search(0.1, 0.9)] = 0.4
        """Scores up to this are ignored."""

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        detections, free = self.begin(detections, frame)
        self.by_displacement(detections, free, min_iou=0)
        return self.voted(self.conclude(detections, free, patience=0), detections)

    def begin(self, detections: lbt.Detections, frame: lbt.Frame) -> tuple[lbt.Detections, Array]:
        """The detections that count, best first, and the mask of the free ones."""
        self.tick(frame)
        best_first = np.argsort(-detections.scores, kind="stable")
        counted = best_first[detections.scores[best_first] > self.options.min_score]
        return self.select(detections, counted), open_frame(self.tracks, len(counted))

    def by_displacement(self, detections: lbt.Detections, free: Array, min_iou: float) -> None:
        """The squared distance must be within the area of both boxes."""
        boxes = measured(self.tracks)
        previous = to_centres(boxes)
        displaced = to_centres(detections.boxes)
        displaced[:, :2] += detections.cues["displacement"]

        # Only a track whose box meets this square about the displaced centre can be near enough.
        side = 2 * np.sqrt(displaced[:, 2:].prod(1, keepdims=True))
        squares = to_corners(np.hstack([displaced[:, :2], side, side]))
        rows, columns, _ = overlaps(squares, boxes)

        squared_distance = ((displaced[rows, :2] - previous[columns, :2]) ** 2).sum(1)
        smaller_area = np.minimum(displaced[rows, 2:].prod(1), previous[columns, 2:].prod(1))
        factors = self.class_factors(self.tracks["label"][columns], detections.classes[rows])
        allowed = squared_distance <= smaller_area
        allowed &= 1 - paired_iou(to_corners(displaced[rows]), boxes[columns]) <= factors
        allowed &= self.tracks["misses"][columns] == 0
        allowed &= paired_iou(detections.boxes[rows], boxes[columns]) >= min_iou
        nearness = 1 / (1 + squared_distance)
        self.take_in_turn(free, rows, columns, nearness * allowed * factors)

    def take_in_turn(self, free: Array, rows: Array, columns: Array, gains: Array) -> None:
        """Greedy matching, in which each detection takes its best free track. So here detections are the rows."""
        both_free = free[rows] & (self.tracks["detection"][columns] < 0)
        chosen = assign_greedily(rows, columns, gains * both_free, len(free), len(self.tracks))
        matched = np.flatnonzero(chosen >= 0)
        self.tracks["detection"][chosen[matched]] = matched
        free[matched] = False


class Trades(CenterTrack):
    """TraDeS's rule, not its network: CenterTrack's with an overlap test, then absent identities by appearance."""

    needs = frozenset({"displacement", "embedding"})

    class Options(CenterTrack.Options):
        min_iou: Annotated[float, lbt.Search(0.0, 0.5)] = Field(0.05, ge=0, le=1)
        """The least overlap of the undisplaced boxes in the first round."""
        min_cosine: Annotated[float, lbt.Search(0.1, 0.9)] = Field(0.3, gt=0)
        """The least similarity in the second."""
        max_age: Annotated[int, lbt.Search(1, 100, log=True)] = Field(20, ge=1)
        """An absent identity can be taken up if it was last seen fewer than this many steps ago."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.appearance = Appearance()

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        detections, free = self.begin(detections, frame)
        self.by_displacement(detections, free, self.options.min_iou)
        self.by_appearance(detections, free)
        shown = self.conclude(detections, free, patience=self.options.max_age - 1)
        self.appearance.update(self.tracks, detections.cues["embedding"])
        return self.voted(shown, detections)

    def by_appearance(self, detections: lbt.Detections, free: Array) -> None:
        cosines = self.appearance.cosines(detections.cues["embedding"]).T
        allowed = cosines >= self.options.min_cosine
        allowed &= self.now - self.tracks["seen"] < self.options.max_age
        factors = self.class_factors(self.tracks["label"], detections.classes[:, None])
        rows, columns, gains = pairs_of(cosines * allowed * factors)
        self.take_in_turn(free, rows, columns, gains)
