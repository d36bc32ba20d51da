"""One motion model for everything that is followed between detections, and the rules that weigh localizations in it.

Noises are in units of an object's size (the root of its area) and of seconds, for centre x, centre y, width, height.
"""

import numpy as np

from lbt_harness.contracts import Array, Detections, Frame, Localizations, Origin, Sight, Tracks
from lbt_harness.kit import kalman
from lbt_harness.kit.boxes import overlaps, paired_iou, to_centres, to_corners
from lbt_harness.kit.matching import match_ids

DETECTION = np.array([0.05, 0.05, 0.1, 0.1])
ANCHOR_BIAS = np.array([0.06, 0.06, 0.1, 0.1])
"""Localizations share the error of the box that they were anchored to. A new detection corrects it, and is no motion."""
FIRST_SPEED = np.array([1.0, 0.3, 0.05, 0.1])
ACCELERATION = np.array([0.4, 0.15, 0.03, 0.06])
WANDER = np.array([0.05, 0.04, 0.05, 0.04])
SPREAD = np.array([1.0, 1.0, 1.5, 1.5])
TAIL = 4.0
"""Degrees of freedom: a localization that surprises the model counts for less."""
LEARNING = 0.05
MOST_AGITATION = 100.0
SAME_OBJECT = 0.75
"""The IoU at which two tracks have settled on one object, unless they were detected that close."""
IN_FRAME = 0.4
HIDDEN_FOR = 1.0
GONE_FOR = 2
RESCUE_CONFIDENCE, RESCUE_FOR, RESCUE_AFTER, RESCUE_OVERLAP = 0.8, 1.5, 2, 0.3

_OBJECT = np.dtype(
    [
        *kalman.FIELDS,
        ("id", np.int64),
        ("label", np.int64),
        ("score", np.float64),
        ("anchor", np.float64, (4,)),
        ("detections", np.int64),
        ("detected", np.float64),
        ("hidden", np.float64),  # Seconds for which a localizer that can tell has not seen it.
        ("gone", np.int64),  # Frames in a row.
    ],
    align=True,
)


class Fusion:
    def __init__(self, size: tuple[int, int] | None) -> None:
        self.size, self.time, self.dt = size, 0.0, 0.0
        self.objects = np.zeros(0, _OBJECT)
        self.agitation = np.ones(4)
        """How much more than usual this scene moves, learnt from its surprises."""
        self.doubt = 0.0

    def predict(self, frame: Frame) -> Tracks:
        """The priors of all objects."""
        self.time, self.dt = frame.time, frame.time - self.time
        if frame.image is not None:
            self.size = frame.image.shape[1], frame.image.shape[0]
        areas, before = _areas(self.objects["position"]), self.objects["position"][:, 2:].copy()
        kalman.drift(self.objects, self.dt, areas * (WANDER**2 * self.agitation), areas * (ACCELERATION**2 * self.agitation))
        self.objects["position"][:, 2:] = self.objects["position"][:, 2:].clip(np.maximum(before / 2, 1e-2), 2 * before + 1)
        return _tracks(self.objects, Origin.COASTED)

    def fuse(self, found: Localizations) -> Tracks:
        """Take a localization for every object. Returns those that are still in view."""
        objects = self.objects
        seen = self._believed(found)
        self._correct(seen, to_centres(found.boxes), (SPREAD * found.spreads) ** 2, learn=True)
        looked = seen | (found.confidences > 0)
        objects["hidden"] = np.where(seen, 0, objects["hidden"] + self.dt * looked)
        objects["gone"] = np.where(found.sights == Sight.GONE, objects["gone"] + 1, objects["gone"] * ~seen)
        tracks = _tracks(objects, np.where(seen, Origin.LOCALIZED, Origin.COASTED))
        shown = (objects["gone"] < GONE_FOR) & (objects["hidden"] <= HIDDEN_FOR) & (self._in_frame(tracks.boxes) >= IN_FRAME)
        self.doubt = float((looked * (1 - found.confidences * seen)).sum() / max(len(seen), 1)) * 0.1
        return tracks[shown]

    def missed(self, detections: Detections) -> Array:
        """The mask of well-established objects that no detection covers."""
        objects = self.objects
        recent = self.time - objects["detected"] <= RESCUE_FOR
        return recent & (objects["detections"] >= RESCUE_AFTER) & ~_covered(_boxes(objects), detections.boxes, 0.5)

    def rescue(self, found: Localizations, detections: Detections) -> Tracks:
        """Those of the missed objects that the localizer is sure of."""
        sure = (found.sights == Sight.VISIBLE) & (found.confidences >= RESCUE_CONFIDENCE) & (self._in_frame(found.boxes) >= 0.8)
        found = found[sure & ~_covered(found.boxes, detections.boxes, RESCUE_OVERLAP)]
        objects = self.objects[match_ids(found.ids, self.objects["id"])]
        return Tracks.of(found.ids, found.boxes, objects["score"], objects["label"])

    def anchor(self, sighted: Tracks) -> Tracks:
        """Follow just these from now on. Returns their best boxes."""
        rows, centres = match_ids(sighted.ids, self.objects["id"]), to_centres(sighted.boxes)
        areas, known, detected = _areas(centres), rows >= 0, sighted.origins == Origin.DETECTED
        objects = np.zeros(len(rows), _OBJECT)
        kalman.start(objects, centres, areas * DETECTION**2, areas * FIRST_SPEED**2)
        objects[known] = self.objects[rows[known]]
        objects["pp"][known & detected] += areas[known & detected] * ANCHOR_BIAS**2
        self.objects = objects
        self._correct(known, centres, areas * DETECTION**2, learn=False)
        objects["id"], objects["label"], objects["score"] = sighted.ids, sighted.classes, sighted.scores
        objects["anchor"], objects["hidden"], objects["gone"] = _boxes(objects), 0, 0
        objects["detections"] += detected
        objects["detected"][detected] = self.time
        return _tracks(objects, sighted.origins)

    def _believed(self, found: Localizations) -> Array:
        """Visible objects, less those that have strayed onto another: of two, the one that moved more loses."""
        seen = (found.sights == Sight.VISIBLE) & (found.boxes[:, 2:] > found.boxes[:, :2]).all(1)
        a, b, ious = overlaps(found.boxes, found.boxes)
        clash = (ious > SAME_OBJECT) & (a != b) & seen[a] & seen[b]
        if clash.any():
            a, b, ious = a[clash], b[clash], ious[clash]
            fit = paired_iou(found.boxes, _boxes(self.objects)) * found.confidences
            apart = paired_iou(self.objects["anchor"][a], self.objects["anchor"][b]) < ious - 0.1
            seen[a[apart & ((fit[a] < fit[b]) | (fit[a] == fit[b]) & (a > b))]] = False
        return seen

    def _correct(self, chosen: Array, centres: Array, noise: Array, learn: bool) -> None:
        objects = self.objects
        surprises = (centres - objects["position"]) ** 2 / (objects["pp"] + noise)
        if learn and chosen.any():
            evidence = np.minimum(surprises[chosen, :2], 6).mean(0) - EXPECTED
            self.agitation[:2] = (self.agitation[:2] * np.exp(LEARNING * evidence)).clip(0.5, MOST_AGITATION)
            noise = noise * np.maximum(1, (TAIL + surprises[:, :2].sum(1, keepdims=True)) / (TAIL + 2))
        kalman.update(objects, np.where(chosen, np.arange(len(chosen)), -1), centres, noise)

    def _in_frame(self, boxes: Array) -> Array:
        if self.size is None:
            return np.ones(len(boxes))
        return _areas(to_centres(boxes.clip(0, self.size * 2)))[:, 0] / _areas(to_centres(boxes))[:, 0].clip(1e-9)


EXPECTED = 0.5


def _areas(centres: Array) -> Array:
    return centres[:, 2:3] * centres[:, 3:]


def _boxes(objects: Array) -> Array:
    return to_corners(kalman.positions(objects))


def _tracks(objects: Array, origins: Array | Origin) -> Tracks:
    origins = np.full(len(objects), origins, np.int8)
    return Tracks(objects["id"].copy(), _boxes(objects), objects["score"].copy(), objects["label"].copy(), origins)


def _covered(boxes: Array, others: Array, min_iou: float) -> Array:
    rows, _, ious = overlaps(boxes, others)
    return np.bincount(rows[ious >= min_iou], minlength=len(boxes)) > 0
