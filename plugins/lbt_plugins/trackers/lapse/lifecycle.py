"""Track management: birth, confirmation and deletion, all in seconds and not in frames."""

import math

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse import flow
from lbt_plugins.trackers.lapse.measurements import overlaps_of
from lbt_plugins.trackers.lapse.motion import note_size, unit_of
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import (
    Detection,
    Records,
    Scene,
    Track,
)

MAX_BIRTH_SCORE = 0.99
SAME_OBJECT = 0.8
"""Boxes of different classes with a higher IoU are a detector's two names for one object."""
MIN_SCORE_RANGE = 0.05
"""Stands in for `1 - birth`, where the user's `birth` leaves less."""
LIFETIME_PER_AGE = 2.0
"""A lost track is looked for no longer than this many times the span of its detections."""
MIN_REST_TIME = 0.5
"""An object that was seen in one place for this many seconds stood still."""


@compiled
def age(tracks: Records[Track], detections: Records[Detection], scene: Scene, model: Model) -> Array:
    """After the update: keep the tracks' and the scene's statistics, and return the mask of the tracks that survive."""
    survivors = np.ones(len(tracks), np.bool_)
    for i, track in enumerate(tracks):
        if track.detection >= 0:
            detection = detections[track.detection]
            track.detection_count += 1
            track.mean_score += (detection.score - track.mean_score) / track.detection_count
            scene.matches += 1
            if detection.label != track.label:
                scene.class_changes += 1
            if track.lost_for > 0:
                scene.recoveries += 1
            flow.sample(track, scene)
            continue

        if track.confirmed and track.misses == 1:
            scene.losses += 1
        unseen_for = scene.now - track.seen
        if unseen_for >= min(model.lifetime, LIFETIME_PER_AGE * (track.seen - track.born + scene.dt)):
            track.dormant = True
        survivors[i] = track.confirmed and (not track.dormant or is_awaited(track, scene, model))
    return survivors


@compiled
def is_awaited(track: Track, scene: Scene, model: Model) -> bool:
    """Whether it stood still not too long ago, and could be known again by its appearance."""
    stood_still = track.rest_time >= MIN_REST_TIME
    return stood_still and scene.now - track.seen < model.rest_lifetime and track.appearance_norm > 0


@compiled
def births(free: Array, boxes: Array, detections: Records[Detection], scene: Scene, model: Model) -> Array:
    """The mask of the detections that may start a track. One that may be a duplicate needs a higher score."""
    born = np.empty(len(free), np.bool_)
    for j, detection in enumerate(detections):
        born[j] = free[j] and detection.may_start
    if not born.any():
        return born

    candidates, others, ious = overlaps_of(born, boxes)
    for n, other in enumerate(others):
        j = candidates[n]
        if free[other] and detections[other].score <= detections[j].score:
            continue
        needed = min(scene.birth_score + model.birth_per_iou * ious[n], MAX_BIRTH_SCORE)
        is_other_name = detections[other].label != detections[j].label and ious[n] > SAME_OBJECT
        if detections[j].score < needed or (is_other_name and model.class_weight < math.inf):
            born[j] = False
    return born


@compiled
def start_filter(track: Track, detection: Detection, scene: Scene, model: Model) -> None:
    for k in range(4):
        track.position[k] = detection.position[k]  # x = z
        track.estimate[k] = detection.position[k]
    note_size(track)
    for k in range(4):
        track.pp[k] = detection.noise[k] * unit_of(track, k)  # pp = R
    flow.start_velocity(track, scene, model)


@compiled
def start(born: Records[Track], detections: Records[Detection], scene: Scene, model: Model) -> None:
    for track in born:
        detection = detections[track.detection]
        track.mean_score = detection.score
        track.detection_count = 1
        track.flow_sampled = track.born
        start_filter(track, detection, scene, model)


@compiled
def confirm(tracks: Records[Track], scene: Scene, model: Model) -> None:
    """A track's age counts from the frame before its birth, so at a low frame rate it is confirmed at once."""
    score_range = max(1 - scene.birth_score, MIN_SCORE_RANGE)
    for track in tracks:
        doubt = (1 - track.mean_score) / score_range
        if track.misses == 0 and scene.now - track.born + scene.frame_interval >= model.tentative_time * doubt:
            track.confirmed = True
