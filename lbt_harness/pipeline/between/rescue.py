"""Rescue: going on with an established object that the detector has missed."""

from lbt_harness.contracts import Array, Detections, Localizations, Origin, Tracks
from lbt_harness.kit.matching import match_ids
from lbt_harness.pipeline.between import misses
from lbt_harness.pipeline.between.belief import are_overlapped, are_sure
from lbt_harness.pipeline.between.edges import IN_VIEW
from lbt_harness.pipeline.between.fusion import GONE_FOR, Fusion
from lbt_harness.pipeline.between.misses import Miss

MISSED_UNDER = 0.5
"""The detector has missed an object if no detection overlaps its prediction by this IoU."""
RESCUE_AFTER = 2
RESCUE_FOR = 2.0
"""An object is established if it has had so many detections, the last of them within so many seconds."""


def missed(fusion: Fusion, detections: Detections) -> Array:
    """The mask of established objects that no detection covers."""
    predicted = fusion.edges.as_detected(fusion.motion.boxes)
    return _are_established(fusion) & ~are_overlapped(predicted, detections.boxes, MISSED_UNDER)


def rescued(fusion: Fusion, found: Localizations, detections: Detections) -> Tracks:
    """Once the fusion has taken what was `found`: the missed objects that are to stand in for their detections."""
    sure = found.ids[are_sure(found, detections.boxes, fusion.edges)]
    is_found = _are_established(fusion) & fusion.status["localized"] & (match_ids(fusion.anchors.ids, sure) >= 0)
    misses.note(fusion.status, is_found, Miss.FOUND)
    if not fusion.misses.is_trusted(Miss.FOUND):
        return Tracks.of()
    return fusion.shown(is_found)


def lost(fusion: Fusion, matched: Tracks) -> Tracks:
    """The objects that are not among the `matched`, and are worth looking for."""
    objects = fusion.estimates()
    objects.origins[:] = Origin.COASTED
    is_in_view = (fusion.edges.share_in_view(objects.boxes) >= IN_VIEW) & (fusion.status["gone_for"] < GONE_FOR)
    is_unmatched = match_ids(objects.ids, matched.ids) < 0
    return objects[_are_established(fusion) & is_in_view & is_unmatched]


def _are_established(fusion: Fusion) -> Array:
    return (fusion.motion.undetected_for <= RESCUE_FOR) & (fusion.status["detections"] >= RESCUE_AFTER)
