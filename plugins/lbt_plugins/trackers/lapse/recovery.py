"""Last looks before a detection starts a track, for objects that the filter's likelihood cannot account for.

A box may change its shape abruptly. A small, fast object moves many times its size in a frame. An object that stands
still may be hidden for long. Each function takes the detections that it matches out of the mask `births`.
"""

import math

import numpy as np

from lbt_harness import Array
from lbt_harness.kit import kalman
from lbt_harness.kit.boxes import common_area, from_log_centres, overlaps
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.tracks import match
from lbt_plugins.trackers.lapse import appearance, association, lifecycle, motion
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import Detection, Records, Scene, Track, X

MIN_IOU = 0.5
MAX_UNSEEN = 0.5
"""A box with this IoU continues a track that was seen within so many seconds."""
LONG_STEP = 3.0
"""Or in the frame before, if that was longer ago than this. The filter then knows too little to match anything."""

MAX_SPEED = 1.5
MAX_STEP = 0.1
"""A fast object is looked for within so many image widths a second, and so many a frame."""
MAX_LOST_FAST = 0.15
"""Seconds for which a fast object may have been missed."""
LEAST_WIDTH = 1280.0
"""Where the image's width is unknown, it is taken to be at least this."""
MAX_SIZE_CHANGE = 0.5
"""In log width and log height together."""

STILL_IOU = 0.7
"""An object has stayed in its place while its box has this IoU with it."""
MIN_SHARE_INSIDE = 0.7
"""A box that lies in the place by this share may be the part of the object that is not hidden."""
MAX_SIDE_RATIO = 1.3
"""Such a part has the place's width or its height, within this ratio."""
MIN_SIMILARITY = 0.3


@compiled
def match_overlapping(tracks: Array, births: Array, boxes: Array, classes: Array, scene: Scene) -> None:
    """For tracks that were seen a moment ago: a box of their class that plainly overlaps the prediction."""
    predicted = from_log_centres(kalman.positions(tracks))
    for i, track in enumerate(tracks):
        is_recent = scene.now - track.seen < MAX_UNSEEN or (track.misses == 0 and scene.dt > LONG_STEP)
        if track.detection >= 0 or track.dormant or not is_recent:
            for k in range(4):
                predicted[i, k] = 0
    rows, columns, gains = overlaps(predicted, boxes)
    for n, row in enumerate(rows):
        gains[n] = gains[n] - MIN_IOU if tracks[row].label == classes[columns[n]] else 0.0
    match(tracks, births, rows, columns, gains, False)


@compiled
def match_fast(tracks: Array, births: Array, detections: Records[Detection], scene: Scene) -> None:
    """For tracks that were just missed and have no velocity yet, or a high one: the nearest box of about their size."""
    if scene.dt > LONG_STEP:
        return
    width = scene.image_size[X] or max(scene.extent[X], LEAST_WIDTH)
    reach = width * min(MAX_SPEED * scene.dt, MAX_STEP)
    gates = np.zeros((len(tracks), 4))
    for i in range(len(tracks)):
        track: Track = tracks[i]
        if track.detection >= 0 or track.dormant or track.lost_for > MAX_LOST_FAST:
            continue
        is_new = track.detection_count == 1 and track.misses == 0
        if is_new or motion.excess_speed(track) > 0:
            for k in range(2):
                gates[i, k] = track.position[k] - reach
                gates[i, k + 2] = track.position[k] + reach

    rows, columns, _ = overlaps(gates, association.centre_pixels(detections))
    gains = np.zeros(len(rows))
    for n, row in enumerate(rows):
        track = tracks[row]
        detection = detections[columns[n]]
        if detection.label == track.label:
            gains[n] = 1
            for k in range(4):
                limit = reach if k < 2 else MAX_SIZE_CHANGE
                gains[n] -= ((detection.position[k] - track.position[k]) / limit) ** 2
    match(tracks, births, rows, columns, gains, False)

    for n, row in enumerate(rows):
        track = tracks[row]
        if track.detection == columns[n]:
            track.hits = 0
            if not track.confirmed:  # Any two false detections could be joined in this way.
                track.born = scene.now
            for k in range(2):  # As if its velocity had been uncertain by the reach, since the last frame.
                track.pp[k] += reach**2
                track.pv[k] += reach**2 / scene.dt
                track.vv[k] += (reach / scene.dt) ** 2


@compiled
def match_resting(
    tracks: Array,
    means: Array,
    births: Array,
    detections: Records[Detection],
    boxes: Array,
    embeddings: Array,
    scene: Scene,
    model: Model,
) -> None:
    """For lost tracks that stood still: a box in the same place, with the same looks."""
    places = np.zeros((len(tracks), 4))
    for i in range(len(tracks)):
        track: Track = tracks[i]
        if track.detection < 0 and lifecycle.is_awaited(track, scene, model):
            for k in range(4):
                places[i, k] = track.rest_box[k]

    rows, columns, ious = overlaps(places, boxes)
    gains = np.zeros(len(rows))
    for n, row in enumerate(rows):
        column = columns[n]
        is_allowed = tracks[row].label == detections[column].label or model.class_weight < math.inf
        if births[column] and is_allowed and _may_be_part(boxes[column], places[row]):
            distance = appearance.distance(tracks[row], means[row], embeddings[column])
            if appearance.similarity(distance, scene) > MIN_SIMILARITY:
                gains[n] = ious[n]
    match(tracks, births, rows, columns, gains, False)

    for n, row in enumerate(rows):
        track = tracks[row]
        if track.detection == columns[n]:
            track.dormant = False
            lifecycle.start_filter(track, detections[track.detection], scene, model)


@compiled
def note_places(tracks: Records[Track], scene: Scene) -> None:
    """After the update. A box that shrinks within its place is being hidden, so the place is kept."""
    elapsed = scene.now - scene.places_noted
    scene.places_noted = scene.now
    for track in tracks:
        if track.detection < 0:
            continue
        common = common_area(track.box, track.rest_box)
        area = common_area(track.box, track.box)
        if common >= STILL_IOU * (area + common_area(track.rest_box, track.rest_box) - common):
            track.rest_time += elapsed
        elif common < MIN_SHARE_INSIDE * area:
            track.rest_time = 0.0
            for k in range(4):
                track.rest_box[k] = track.box[k]


@compiled
def _may_be_part(box: Array, place: Array) -> bool:
    if common_area(box, place) < MIN_SHARE_INSIDE * common_area(box, box):
        return False
    width_share: float = (box[2] - box[0]) / (place[2] - place[0])
    height_share: float = (box[3] - box[1]) / (place[3] - place[1])
    return max(width_share, height_share) * MAX_SIDE_RATIO > 1
