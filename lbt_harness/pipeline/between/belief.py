"""Which localizations are believed."""

import numpy as np

from lbt_harness.contracts import Array, Localizations, Sight
from lbt_harness.kit.boxes import overlaps, paired_iou
from lbt_harness.pipeline.between.edges import IN_VIEW, Edges

MERGED = 0.75
"""The IoU at which two localizations have settled on one object, unless they were detected about that close."""
SURE_CONFIDENCE = 0.8
SURE_OVERLAP = 0.3
"""An object that the detector missed counts as found from this confidence on, if no box overlaps it by this IoU."""


def are_believed(found: Localizations, priors: Array, anchors: Array) -> Array:
    """The mask of visible objects, less those whose localization has strayed onto another object."""
    has_area = (found.boxes[:, 2:] > found.boxes[:, :2]).all(1)
    seen = (found.sights == Sight.VISIBLE) & has_area
    own, other, ious = overlaps(found.boxes, found.boxes)
    merged = (ious > MERGED) & (own != other) & seen[own] & seen[other]
    if not merged.any():
        return seen
    own, other, ious = own[merged], other[merged], ious[merged]
    were_apart = paired_iou(anchors[own], anchors[other]) < ious - 0.1
    # Of two, the one that agrees less with its own prediction has strayed. A tie goes to the earlier row.
    agreement = paired_iou(found.boxes, priors) * found.confidences
    is_worse = agreement[own] < agreement[other]
    loses_tie = (agreement[own] == agreement[other]) & (own > other)
    has_strayed = were_apart & (is_worse | loses_tie)
    seen[own[has_strayed]] = False
    return seen


def are_sure(found: Localizations, others: Array, edges: Edges) -> Array:
    """Clearly seen, well inside the image, and not on any of the `others`."""
    is_clear = (found.sights == Sight.VISIBLE) & (found.confidences >= SURE_CONFIDENCE)
    is_inside = edges.share_in_view(found.boxes) >= IN_VIEW
    return is_clear & is_inside & ~are_overlapped(found.boxes, others, SURE_OVERLAP)


def are_overlapped(boxes: Array, others: Array, min_iou: float) -> Array:
    rows, _, ious = overlaps(boxes, others)
    is_overlapped = np.zeros(len(boxes), bool)
    is_overlapped[rows[ious >= min_iou]] = True
    return is_overlapped
