"""Gating, and the log-likelihood ratio that a detection continues a track, against its starting a new one."""

import math

import numpy as np

from lbt_harness import Array
from lbt_harness.kit import votes
from lbt_harness.kit.boxes import iou
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse import perspective
from lbt_plugins.trackers.lapse.motion import unit_of
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import (
    ADVANCE,
    LOG_HEIGHT,
    LOG_WIDTH,
    PAIR,
    ZOOM,
    Detection,
    Pair,
    Records,
    Scene,
    Track,
    X,
    Y,
)

GATE_DEVIATIONS = 4.0
GATE_MARGIN = 0.5
"""A gate's half-width is so many standard deviations of the innovation, and so many sizes."""
DETERMINANT_SCALE = 1e3
"""The log-determinant costs nothing where the determinant, in sizes, is the inverse of this."""
LOST_TIME = 0.35
"""Seconds below which the cost of having been lost is linear."""
PRIOR_MATCHES = 10
"""The share of matches that change class starts as if it were one in so many."""

CameraMotion = tuple[float, float, float, float]


@compiled
def gates(tracks: Records[Track], scene: Scene) -> Array:
    """For each track, the rectangle in which a detection's centre must lie. A dormant track's is empty."""
    rectangles = np.zeros((len(tracks), 4))
    for i, track in enumerate(tracks):
        if track.dormant:
            continue
        for k in range(2):
            radius = track.position[k] - scene.extent[k] / 2
            lever = radius if k == X else track.height
            variance = track.pp[k] + scene.base_noise[k] * track.area  # S
            variance += scene.camera_variance[k] + zoom_variance(perspective.nearness(track, scene), scene) * radius**2
            variance += (scene.coupling[k] * lever) ** 2 * track.pp[LOG_HEIGHT]
            half_width = GATE_DEVIATIONS * math.sqrt(variance) + GATE_MARGIN * math.sqrt(track.area)
            rectangles[i, k] = track.position[k] - half_width
            rectangles[i, k + 2] = track.position[k] + half_width
            if track.followed_weight:
                variance = track.followed_variance[k] + scene.base_noise[k] * track.area
                half_width = GATE_DEVIATIONS * math.sqrt(variance) + GATE_MARGIN * math.sqrt(track.area)
                rectangles[i, k] = min(rectangles[i, k], track.followed_position[k] - half_width)
                rectangles[i, k + 2] = max(rectangles[i, k + 2], track.followed_position[k] + half_width)
    return rectangles


@compiled
def zoom_variance(nearness: float, scene: Scene) -> float:
    """Of the log zoom that the camera gives an object."""
    variance: float = scene.camera_variance[ZOOM] + scene.camera_variance[ADVANCE] * nearness**2
    return variance


@compiled
def centre_pixels(detections: Records[Detection]) -> Array:
    """A box of one pixel at each detection's centre. Too weak a detection gets an empty one, which is in no gate."""
    pixels = np.empty((len(detections), 4))
    for j, detection in enumerate(detections):
        side = 1.0 if detection.usable else 0.0
        for k in range(2):
            pixels[j, k] = detection.position[k]
            pixels[j, k + 2] = detection.position[k] + side
    return pixels


@compiled
def compare(
    tracks: Records[Track],
    predicted: Array,
    rows: Array,
    columns: Array,
    detections: Records[Detection],
    boxes: Array,
    scene: Scene,
    model: Model,
) -> Records[Pair]:
    """A `Pair` for each track in `rows` and detection in `columns`."""
    track_terms = np.empty(len(tracks))
    for i, track in enumerate(tracks):
        track_terms[i] = model.birth_cost - model.outside_cost * (1 - share_in_view(predicted, i, scene.image_size))
        if track.misses:
            track_terms[i] -= model.lost_weight * math.log1p(max(track.lost_for, 0.0) / LOST_TIME)

    score_weight = model.score_weight * (1 + scene.continuity)  # At a high rate a better detection soon follows.
    detection_terms = np.empty(len(detections))
    for j, detection in enumerate(detections):
        detection_terms[j] = score_weight * math.log(detection.score)
    class_cost = model.class_weight * math.log((scene.matches + PRIOR_MATCHES) / (scene.class_changes + 1))

    pairs: Records[Pair] = np.empty(len(rows), PAIR)
    for n, pair in enumerate(pairs):
        i = rows[n]
        j = columns[n]
        track = tracks[i]
        detection = detections[j]
        pair.track = i
        pair.detection = j
        determinant = _innovate(pair, track, detection, scene)

        pair.ceiling = track_terms[i] + detection_terms[j]
        own_terms = -model.determinant_weight / 2 * math.log(determinant * DETERMINANT_SCALE)
        own_terms += model.iou_weight * scene.continuity * iou(predicted, i, boxes, j)
        pair.ceiling += own_terms
        pair.followed_weight = track.followed_weight
        if track.followed_weight:
            pair.followed_ratio = _followed_log_likelihood(track, detection, model) - own_terms
        if detection.label != track.label:
            pair.ceiling -= class_cost * (1 - votes.share(track, detection.label))
    return pairs


@compiled
def _followed_log_likelihood(track: Track, detection: Detection, model: Model) -> float:
    """Of a detection, if the track is where LBT has followed it to."""
    determinant = 1 / track.area**2
    centre = 0.0
    size = 0.0
    for k in range(4):
        variance = track.followed_variance[k] + detection.noise[k] * unit_of(track, k)  # S
        determinant *= variance
        distance = (detection.position[k] - track.followed_position[k]) ** 2 / variance
        if k < 2:
            centre += distance
        else:
            size += distance
    cost = student_cost(centre, model.dof) + model.size_weight * student_cost(size, model.dof)
    return -cost - model.determinant_weight / 2 * math.log(determinant * DETERMINANT_SCALE)


@compiled
def _innovate(pair: Pair, track: Track, detection: Detection, scene: Scene) -> float:
    """Fill in a pair's innovation, given its change in height. Returns the determinant of S, in sizes."""
    determinant = 1 / track.area**2
    for k in range(4):
        variance = track.pp[k] + detection.noise[k] * unit_of(track, k)  # S = H P H' + R
        pair.innovation[k] = detection.position[k] - track.position[k]  # y = z - H x
        pair.precision[k] = 1 / variance
        determinant *= variance

    gain = track.pp[LOG_HEIGHT] * pair.precision[LOG_HEIGHT]
    change = perspective.levers(track, gain * pair.innovation[LOG_HEIGHT], scene)
    for k in range(3):
        pair.innovation[k] -= scene.coupling[k] * change[k]

    # A zoom moves the prediction outwards and enlarges it. Perspective then explains that much less.
    pair.zoom_effect[X] = (track.position[X] - scene.extent[X] / 2) * (1 - scene.coupling[X] * gain)
    pair.zoom_effect[Y] = track.position[Y] - scene.extent[Y] / 2 - scene.coupling[Y] * gain * track.height
    pair.zoom_effect[LOG_WIDTH] = 1 - scene.coupling[LOG_WIDTH] * gain
    pair.zoom_effect[LOG_HEIGHT] = 1
    pair.nearness = perspective.nearness(track, scene)
    return determinant


@compiled
def distances(pair: Pair, camera: CameraMotion) -> tuple[float, float]:
    """The squared Mahalanobis distances y' S^-1 y, of the centre and of the size, once the camera has moved."""
    zoom = camera[ZOOM] + camera[ADVANCE] * pair.nearness
    centre = 0.0
    size = 0.0
    for k in range(2):
        centre += (pair.innovation[k] - camera[k] - zoom * pair.zoom_effect[k]) ** 2 * pair.precision[k]
    for k in range(2, 4):
        size += (pair.innovation[k] - zoom * pair.zoom_effect[k]) ** 2 * pair.precision[k]
    return centre, size


@compiled
def student_cost(distance: float, dof: float) -> float:
    """The negative log-density of a Student-t distribution in two dimensions, but for its normalisation."""
    return (dof / 2 + 1) * math.log(1 + distance / dof)


@compiled
def log_likelihood_ratios(pairs: Records[Pair], camera: CameraMotion, model: Model) -> Array:
    """Each pair's, once the camera has moved. Only positive ones can match, so hopeless ones are not completed."""
    ratios = np.zeros(len(pairs))
    for n, pair in enumerate(pairs):
        if pair.followed_weight:  # A mixture of the two hypotheses.
            centre, size = distances(pair, camera)
            cost = student_cost(centre, model.dof) + model.size_weight * student_cost(size, model.dof)
            own = (1 - pair.followed_weight) * math.exp(-cost)
            ratios[n] = pair.ceiling + math.log(own + pair.followed_weight * math.exp(pair.followed_ratio))
        elif pair.ceiling > 0:
            centre, size = distances(pair, camera)
            ratios[n] = pair.ceiling - student_cost(centre, model.dof)
            if ratios[n] > 0:
                ratios[n] -= model.size_weight * student_cost(size, model.dof)
    return ratios


@compiled
def share_in_view(boxes: Array, row: int, size: Array) -> float:
    """The share of a box's area that is in an image of this size, or 1 if the size is 0."""
    share = 1.0
    for k in range(2):
        if size[k]:
            low = boxes[row, k]
            high = boxes[row, k + 2]
            inside = min(high, size[k]) - max(low, 0.0)
            share *= max(inside, 0.0) / (high - low)
    return share
