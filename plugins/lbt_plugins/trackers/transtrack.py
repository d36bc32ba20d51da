"""The association rule of TransTrack (Sun and others, 2020)."""

from typing import Annotated

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.matching import match_boxes
from lbt_harness.kit.tracks import UnfilteredTracker, measured, open_frame
from lbt_plugins.trackers._giou import assign_all, paired_giou
from lbt_plugins.trackers._joint import JointOptions, JointRule

SAME_BOX = 0.9
"""The IoU from which a box in the cue is taken for a track's last detection. Its supplier may have rounded it."""


class TransTrack(JointRule, UnfilteredTracker):
    """TransTrack: optimal assignment by generalised IoU with the propagated boxes. With weights, its network too."""

    needs = frozenset({"propagated"})
    network = "lbt_plugins.trackers.networks.transtrack:TransTrackNetwork"

    class Options(JointOptions):
        network_only = ("size",)

        size: int = Field(800, ge=32, le=4096)
        """The short side of the network's input. It is less where the long side would pass 1333/800 of this."""
        min_score: Annotated[float, lbt.Search(0.1, 0.9)] = 0.4
        """Weaker detections are ignored."""
        max_cost: Annotated[float, lbt.Search(0.5, 1.8)] = Field(1.2, gt=0, le=2)
        """A match whose 1 - GIoU is higher is undone."""
        max_age: Annotated[int, lbt.Search(1, 100, log=True)] = Field(32, ge=0)
        """A missed track stays, frozen, and ends at this many misses in a row."""

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        self.tick(frame)
        detections = self.select(detections, detections.scores >= self.options.min_score)
        self._propagate(frame.cues["propagated"])
        tracks = self.tracks
        free = open_frame(tracks, len(detections))
        boxes = measured(tracks)
        labels = tracks["label"].copy()
        track_of = assign_all(detections.boxes, detections.classes, boxes, labels, self.other_class)

        rows = np.flatnonzero(track_of >= 0)
        cost = 1 - paired_giou(detections.boxes[rows], boxes[track_of[rows]])
        factors = self.class_factors(labels[track_of[rows]], detections.classes[rows])
        kept = rows[cost <= self.options.max_cost * factors]
        tracks["detection"][track_of[kept]] = kept
        free[kept] = False

        self.conclude(detections, free, patience=max(self.options.max_age - 1, 0))
        self._number_undone_last(is_undone=track_of[free] >= 0)
        return self.voted(self.sighted(), detections)

    def _propagate(self, propagated: Array) -> None:
        """Move the last frame's tracks. Each row of `propagated` is a box of that frame, then where it is now."""
        active = np.flatnonzero(self.tracks["misses"] == 0)
        rows = match_boxes(measured(self.tracks)[active], propagated[:, :4].copy(), SAME_BOX)
        self.tracks["box"][active[rows >= 0]] = propagated[rows[rows >= 0], 4:]

    def _number_undone_last(self, is_undone: Array) -> None:
        """Of the new tracks, those whose detections were assigned and then undone take the higher ids."""
        newborn = self.tracks[len(self.tracks) - len(is_undone) :]
        ids = newborn["id"].copy()
        newborn[:] = newborn[np.argsort(is_undone, kind="stable")]
        newborn["id"] = ids
