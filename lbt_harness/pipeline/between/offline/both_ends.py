"""As each gap ends, the objects are followed back through it. Then its images are let go."""

import numpy as np

from lbt_harness.contracts import Array, Localizations, Origin, Table, Tracks
from lbt_harness.kit.boxes import to_log_centres
from lbt_harness.kit.matching import match_ids, taken
from lbt_harness.pipeline.between.fusion import Fusion
from lbt_harness.pipeline.between.offline.evidence import DETECTION, LOCALIZATION
from lbt_harness.pipeline.between.offline.filling import filled
from lbt_harness.pipeline.between.offline.linking import linked_ids, links
from lbt_harness.pipeline.between.offline.passes import Pass
from lbt_harness.pipeline.between.search import Search
from lbt_harness.pipeline.between.views import View, thin
from lbt_harness.pipeline.between.watcher import Watcher
from lbt_harness.setup.sampling import Sample

MOST_FRAMES = 32
"""Of a longer gap, only about so many images are kept for the backward pass."""


class BothEnds(Watcher):
    wants_far_ends = True

    def __init__(self, search: Search, fusion: Fusion) -> None:
        self._search = search
        self._fusion = fusion
        self._views: list[View] = []
        """From the last detected frame on."""
        self._forward: Pass | None = None
        self._camera_offsets: list[Array] = []
        self._detections = [np.zeros(0, DETECTION)]
        self._detection_count = 0
        self._localizations = [np.zeros(0, LOCALIZATION)]
        self._links = [np.zeros((0, 2), np.int64)]
        self._ids: dict[int, int] = {}
        """By key: the id under which it was first reported."""

    def looked(self, view: View, found: Localizations) -> None:
        self._camera_offsets.append(view.camera_offset)
        if self._forward:
            self._forward.note(view.frame, self._fusion, found)
        if not view.is_detected:
            self._views.append(view)
            thin(self._views, MOST_FRAMES)

    def reported(self, tracks: Tracks, keys: Array) -> None:
        for key, each in zip(keys.tolist(), tracks.ids.tolist(), strict=True):
            self._ids.setdefault(key, each)

    def anchored(self, view: View, tracks: Tracks, keys: Array) -> None:
        fusion = self._fusion
        is_detected = fusion.anchors.origins == Origin.DETECTED
        detections = _followed_detections(fusion, is_detected, tracks, keys)
        sources = np.full(len(is_detected), -1)
        if self._forward:
            sources = taken(self._forward.sources, match_ids(fusion.anchors.ids, self._forward.keys), -1)
        sources[is_detected] = self._detection_count + np.arange(len(detections))

        is_unfollowed = (tracks.origins == Origin.DETECTED) & (match_ids(keys, fusion.anchors.ids) < 0)
        detections = np.concatenate([detections, _unfollowed_detections(fusion, tracks[is_unfollowed])])
        for field in ("frame", "first_frame", "last_frame"):
            detections[field] = view.frame.index

        if self._forward:
            self._close(self._forward, self._forward.reach(view.frame.index))
        if self._forward and len(self._views) > 1:  # Some frames were skipped.
            backward = self._backward(view, sources)
            detections["first_frame"][: is_detected.sum()] = backward.reach(self._forward.start)[is_detected]
            self._localizations.append(np.concatenate(backward.localizations))
            self._links.append(links(self._forward, backward))
        self._detections.append(detections)
        self._detection_count += len(detections)
        self._forward = Pass(view.frame, fusion, sources)
        self._views = [view]

    def finish(self, results: Table, sample: Sample) -> Table:
        if self._forward:
            self._close(self._forward, self._forward.last_in_view)
        detections = np.concatenate(self._detections)
        detections["id"] = self._with_later_ids(detections)
        detections["id"] = linked_ids(detections, np.concatenate(self._links))
        localizations = np.concatenate(self._localizations)
        return filled(detections, localizations, sample, np.array(self._camera_offsets), self._fusion.edges)

    def _with_later_ids(self, detections: Array) -> Array:
        """Their ids. A tentative one takes that which its key was given later, unless that has a detection already."""
        is_tentative = detections["id"] < 0
        ids = detections["id"].copy()
        ids[is_tentative] = [self._ids.get(key, -1) for key in detections["key"][is_tentative].tolist()]
        order = np.lexsort((is_tentative, ids, detections["frame"]))
        is_repeated = (np.diff(detections["frame"][order]) == 0) & (np.diff(ids[order]) == 0)
        ids[order[1:][is_repeated]] = -1
        return ids

    def _backward(self, view: View, sources: Array) -> Pass:
        fusion = self._fusion.reversed()
        backward = Pass(view.frame, fusion, sources)
        for earlier in reversed(self._views):
            fusion.predict(earlier)
            chosen = backward.is_detected & (earlier.is_detected | self._search.due(fusion))
            backward.note(earlier.frame, fusion, self._search.look(fusion, chosen, earlier.frame))
        self._search.anchor(self._fusion, view.frame)  # For a localizer that goes from frame to frame.
        return backward

    def _close(self, forward: Pass, reach: Array) -> None:
        self._detections[-1]["last_frame"][: forward.is_detected.sum()] = reach[forward.is_detected]
        self._localizations.append(np.concatenate(forward.localizations))


def _followed_detections(fusion: Fusion, is_detected: Array, tracks: Tracks, keys: Array) -> Array:
    """Those that the fusion was anchored on."""
    objects = fusion.detected[is_detected]
    rows = match_ids(objects.ids, keys)
    detections = np.zeros(len(objects), DETECTION)
    detections["key"] = objects.ids
    detections["id"] = taken(tracks.ids, rows, -1)
    detections["score"] = objects.scores
    detections["label"] = np.where(rows >= 0, taken(tracks.classes, rows, -1), objects.classes)
    detections["position"] = to_log_centres(objects.boxes)
    detections["shown"] = fusion.motion.positions[is_detected]
    detections["log_noise"] = fusion.motion.log_noise(fusion.motion.weights[is_detected])
    return detections


def _unfollowed_detections(fusion: Fusion, tracks: Tracks) -> Array:
    """For tracks whose boxes lie on no detection, so that the tracker's word is all there is."""
    tracks = tracks[(tracks.boxes[:, 2:] > tracks.boxes[:, :2]).all(1)]
    detections = np.zeros(len(tracks), DETECTION)
    detections["id"] = tracks.ids
    detections["score"] = tracks.scores
    detections["label"] = tracks.classes
    detections["position"] = detections["shown"] = to_log_centres(tracks.boxes)
    detections["log_noise"] = fusion.motion.log_noise(fusion.motion.scene_weights())
    return detections
