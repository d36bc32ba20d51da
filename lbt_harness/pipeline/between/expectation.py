"""What the tracker is told before it matches the detections that end a gap."""

import numpy as np

from lbt_harness.contracts import Localizations, Sight
from lbt_harness.kit.boxes import overlaps
from lbt_harness.pipeline.between.fusion import Fusion

CROWDED = 0.2
CROWDED_SPREADS = (0.1, 0.05, 0.05, 0.05)
CROWDED_TIME = 1.0
"""From this IoU with another object on, the localizer may have followed either. Where it ends up is then unsure by so
many more sizes, and counts only after a gap of so many seconds, when the tracker has nothing better."""
GUESS_SPREAD = 0.3
"""The uncertainty of a length that was guessed, as a share of it."""


def expected(fusion: Fusion) -> Localizations:
    """Where the detector should find the objects, how precisely that is known, and how far it is to be believed."""
    motion = fusion.motion
    boxes = fusion.edges.as_detected(motion.boxes)
    confidences = 1 - fusion.status["doubt"]

    own, other, ious = overlaps(boxes, boxes)
    is_crowded = np.zeros(len(boxes), bool)
    is_crowded[own[(own != other) & (ious >= CROWDED)]] = True
    confidences[is_crowded & (motion.undetected_for < CROWDED_TIME)] = 0
    confusion = np.outer(is_crowded * motion.sizes, CROWDED_SPREADS)

    is_guessed = fusion.status["guessed"][:, :2] | fusion.status["guessed"][:, 2:]
    length_spreads = GUESS_SPREAD * is_guessed * (boxes[:, 2:] - boxes[:, :2])
    guesswork = np.hstack([length_spreads / 2, length_spreads])

    spreads = np.sqrt(motion.spreads() ** 2 + confusion**2 + guesswork**2)
    sights = np.where(fusion.in_view(), Sight.VISIBLE, Sight.HIDDEN).astype(np.int8)
    return Localizations(fusion.anchors.ids, boxes, confidences, spreads, sights)
