"""Localizers that read the ground truth, so that a test decides what they get wrong."""

import numpy as np

import lbt_harness as lbt
from helpers import sequence
from lbt_harness import Sight


def scripted(answer, **attributes):
    """A localizer for which `answer(found, frame)` edits a perfect localization."""

    class Scripted(lbt.Localizer):
        def localize(self, priors, frame):
            true = self.context.sequence.truth().table.tracks(frame.index).boxes
            found = lbt.Localizations.unseen(priors)
            if not len(true):
                return found
            found.boxes = true[np.abs(priors.boxes[:, None] - true).sum(2).argmin(1)]
            found.confidences[:], found.spreads[:], found.sights[:] = 1, 0.3, Sight.VISIBLE
            answer(found, frame)
            return found

    return type("Scripted", (Scripted,), attributes)


PERFECT = scripted(lambda found, frame: None)


def follow(localizer, folder=None, d=7, tracker="bytetrack"):
    return lbt.run(folder or sequence(), tracker=tracker, lbt=d, localizer=localizer).tracks["walk"]


class Numbering(lbt.Tracker):
    """It has `update` alone, and numbers the detections from top to bottom."""

    def update(self, detections, frame):
        return lbt.Tracks.of(70 + detections.boxes[:, 1].argsort().argsort(), detections.boxes)
