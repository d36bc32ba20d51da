"""The association rules of CenterTrack (Zhou and others, 2020) and of its extension TraDeS (Wu and others, 2021)."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.assignment import assign_greedily, pairs_of
from lbt_harness.kit.boxes import overlaps, paired_iou, to_centres, to_corners
from lbt_harness.kit.tracks import FIELDS, UnfilteredTracker, measured, open_frame
from lbt_plugins.trackers._appearance import Appearance
from lbt_plugins.trackers._joint import DlaOptions, JointRule
from lbt_plugins.trackers._pixels import widened


class CenterTrack(JointRule, UnfilteredTracker):
    """CenterTrack's rule, or with `weights` its network: each displaced centre takes the nearest free earlier one."""

    network = "lbt_plugins.trackers.networks.dla.centertrack:CenterTrackNetwork"
    dtype = np.dtype([*FIELDS, ("peak_offset", np.float64, (2,))], align=True)
    needs = frozenset({"displacement"})
    metric = "distance"

    class Options(DlaOptions):
        network_only: ClassVar[tuple[str, ...]] = (*DlaOptions.network_only, "prior_score")

        min_score: Annotated[float, lbt.Search(0.1, 0.9)] = 0.4
        """Scores up to this are ignored."""
        names: tuple[str, ...] | None = None
        """The names of the checkpoint's classes, in order. By default person for 1, KITTI's for 3, COCO's for 80."""
        prior_score: float | None = Field(None, ge=0, le=1)
        """The network's prior heat map shows tracks from this score. By default 0.5, or with several classes all."""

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

    def peak_offsets(self, detections: lbt.Detections) -> Array:
        """From the middle of each box to the object's centre, which for a network is the peak of its heat map."""
        return np.zeros((len(detections), 2))

    def conclude(self, detections: lbt.Detections, births: Array, patience: int) -> lbt.Tracks:
        shown = super().conclude(detections, births, patience)
        rows = self.tracks["detection"]
        self.tracks["peak_offset"][rows >= 0] = self.peak_offsets(detections)[rows[rows >= 0]]
        return shown

    def by_displacement(self, detections: lbt.Detections, free: Array, min_iou: float) -> None:
        """The squared distance must be within the area of both boxes."""
        last_boxes = measured(self.tracks)
        boxes = last_boxes + np.tile(self.tracks["peak_offset"], 2)
        previous = to_centres(boxes)
        displaced = to_centres(detections.boxes)
        displaced[:, :2] += self.peak_offsets(detections) + detections.cues["displacement"]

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
        undisplaced = widened(detections.boxes[rows], self.extra_pixel)
        allowed &= paired_iou(undisplaced, widened(last_boxes[columns], self.extra_pixel)) >= min_iou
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
    """TraDeS's rule, or with `weights` its network: CenterTrack's with an overlap test, then appearance."""

    network = "lbt_plugins.trackers.networks.dla.trades:TradesNetwork"
    needs = frozenset({"displacement", "embedding"})

    class Options(CenterTrack.Options):
        network_only: ClassVar[tuple[str, ...]] = (*CenterTrack.Options.network_only, "clip_len", "min_inside")

        min_iou: Annotated[float, lbt.Search(0.0, 0.5)] = Field(0.05, ge=0, le=1)
        """The least overlap of the undisplaced boxes in the first round."""
        min_cosine: Annotated[float, lbt.Search(0.1, 0.9)] = Field(0.3, gt=0)
        """The least similarity in the second."""
        max_age: Annotated[int, lbt.Search(1, 100, log=True)] = Field(20, ge=1)
        """An absent identity can be taken up if it was last seen fewer than this many steps ago."""
        clip_len: int = Field(3, ge=2, le=8)
        """The frames whose features the network mixes, the current one included. The authors take 2 for CrowdHuman."""
        min_inside: float = Field(0.25, ge=0, le=1)
        """With a network of one class, a box is reported only if this share of it is on the inner side of each edge."""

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
