"""The option that the published trackers share: whether class is a wall between tracks, or evidence and a vote."""

from typing import Literal

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit import votes
from lbt_harness.kit.matching import match_ids
from lbt_harness.kit.tracks import TableTracker

OTHER_CLASS = 0.8
"""With the vote, the factor on the IoU or the gain of a track and a detection whose classes differ."""


class ClassOptions(lbt.Options):
    class_vote: bool | Literal["online"] = False
    """Let a track take detections of any class, and report their vote. `online` never relabels earlier frames."""


class PublishedTracker(TableTracker):
    """Its `update` weighs pairs by `other_class` or `class_factors`, and returns its tracks through `voted`."""

    def __init__(self, options: ClassOptions, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.other_class = 0.0
        if options.class_vote:
            self.other_class = OTHER_CLASS
            self.one_class_a_track = options.class_vote != "online"

    def class_factors(self, labels: Array, classes: Array) -> Array:
        """1 where the tracks' `labels` and the detections' `classes` agree, and `other_class` elsewhere."""
        return np.where(labels == classes, 1.0, self.other_class)

    def voted(self, shown: lbt.Tracks, detections: lbt.Detections) -> lbt.Tracks:
        """After matches and births: the tracks to report, with this frame's classes counted."""
        if self.other_class:
            votes.vote(self.tracks, detections.classes, detections.scores)
            shown.classes = self.tracks["label"][match_ids(shown.ids, self.tracks["id"])]
        return shown
