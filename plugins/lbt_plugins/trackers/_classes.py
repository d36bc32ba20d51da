"""The option that the published trackers share: whether class is a wall between tracks, or evidence and a vote."""

from typing import Literal

import numpy as np
from pydantic import ValidationError, ValidatorFunctionWrapHandler, field_validator

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit import votes
from lbt_harness.kit.matching import match_ids
from lbt_harness.kit.tracks import TableTracker

DISAGREEMENT = (0.01, 0.1)
OTHER_CLASS = (0.4, 0.9)
"""The factor on a pair whose classes differ rises with the share of detections that have disagreed with their track.

So class counts for much where the detector is steady, which keeps a rider's track off the motorcycle.
"""
PRIOR_DETECTIONS = 10
"""The share starts at its upper end, as if from this many detections."""


class ClassOptions(lbt.Options):
    class_vote: bool | Literal["online"] = False
    """Let a track take detections of any class, and report their vote. `online` never relabels earlier frames."""

    @field_validator("class_vote", mode="wrap")
    @classmethod
    def _known_mode(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError("give true, false or online") from None


class PublishedTracker(TableTracker):
    """Its `update` weighs pairs by `other_class` or `class_factors`, and returns its tracks through `voted`."""

    def __init__(self, options: ClassOptions, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.one_class_a_track = options.class_vote is True
        self.other_class = OTHER_CLASS[1] if options.class_vote else 0.0
        self._voters = PRIOR_DETECTIONS
        self._disagreeing = PRIOR_DETECTIONS * DISAGREEMENT[1]

    def class_factors(self, labels: Array, classes: Array) -> Array:
        """1 where the tracks' `labels` and the detections' `classes` agree, and `other_class` elsewhere."""
        return np.where(labels == classes, 1.0, self.other_class)

    def voted(self, shown: lbt.Tracks, detections: lbt.Detections) -> lbt.Tracks:
        """After matches and births: the tracks to report, with this frame's classes counted."""
        if self.options.class_vote:
            self._learn_other_class(detections.classes)
            votes.vote(self.tracks, detections.classes, detections.scores)
            shown.classes = self.tracks["label"][match_ids(shown.ids, self.tracks["id"])]
        return shown

    def _learn_other_class(self, classes: Array) -> None:
        rows = self.tracks["detection"]
        labels = self.tracks["label"][rows >= 0]
        self._voters += len(labels)
        self._disagreeing += int((labels != classes[rows[rows >= 0]]).sum())
        self.other_class = float(np.interp(self._disagreeing / self._voters, DISAGREEMENT, OTHER_CLASS))
