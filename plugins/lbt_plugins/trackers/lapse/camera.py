"""Camera motion, as a shift and a zoom that all boxes share. It is estimated from the boxes alone."""

import math

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse.association import CameraMotion, distances, log_likelihood_ratios, student_cost
from lbt_plugins.trackers.lapse.motion import area_of
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import (
    ZOOM,
    Pair,
    Records,
    Scene,
    Track,
    X,
    Y,
)

HYPOTHESES = 24
"""How many motions are tried in a frame."""
MIN_RELATIVE_VARIANCE = 0.5
"""A motion whose variance is a smaller share of the innovations' cannot change the matches, so none is tried."""
PRIOR_DOF = 4.0
"""Degrees of freedom of the Student-t prior on the motion."""
CAMERA_TIME = 0.3
"""The time constant with which its velocity decays, in seconds."""
MAX_NIS = 9.0
MIN_SCALE = 1e-3
MAX_SCALE = 1e3
STILL = (0.0, 0.0, 0.0)


@compiled
def predict(tracks: Records[Track], scene: Scene, model: Model) -> None:
    """Move the tracks by the camera's velocity, and set the variance of the motion that remains."""
    total_area = 0.0
    count = 0
    for track in tracks:
        if not track.dormant:
            total_area += area_of(track)
            count += 1
    shift_density = model.camera_shift**2 * total_area / max(count, 1)
    densities = (shift_density, shift_density, model.camera_zoom**2)

    velocity = scene.camera_velocity
    for k in range(3):
        velocity[k] *= math.exp(-scene.dt / CAMERA_TIME)
        scene.camera_variance[k] = densities[k] * scene.camera_scale[k] * scene.dt
    _move(tracks, (velocity[X] * scene.dt, velocity[Y] * scene.dt, velocity[ZOOM] * scene.dt), scene)


@compiled
def _move(tracks: Records[Track], camera: CameraMotion, scene: Scene) -> None:
    zoom = math.exp(camera[ZOOM])
    for k in range(2):
        offset = camera[k] + scene.extent[k] / 2 * (1 - zoom)
        for track in tracks:
            track.position[k] = zoom * track.position[k] + offset
            track.position[k + 2] += camera[ZOOM]
            track.rest_box[k] = zoom * track.rest_box[k] + offset
            track.rest_box[k + 2] = zoom * track.rest_box[k + 2] + offset


@compiled
def matters(pairs: Records[Pair], scene: Scene) -> bool:
    """Whether the camera may have moved enough to change the matches."""
    variance = scene.camera_variance
    relative_variance = 0.0
    for pair in pairs:
        relative_variance += (variance[X] + variance[ZOOM] * pair.zoom_effect[X] ** 2) * pair.precision[X]
        relative_variance += variance[Y] * pair.precision[Y]
    return bool(variance[X] > 0) and relative_variance > MIN_RELATIVE_VARIANCE * len(pairs)


@compiled
def best_motion(pairs: Records[Pair], detection_count: int, scene: Scene, model: Model) -> CameraMotion:
    """The motion of greatest posterior. As in RANSAC, each of the most promising pairs proposes one."""
    variance = scene.camera_variance
    promise = np.empty(len(pairs))
    for n, pair in enumerate(pairs):
        centre = 0.0  # y' (S + C)^-1 y, where C is the variance that the camera adds
        size = 0.0
        for k in range(4):
            spread = 1 / pair.precision[k] + variance[ZOOM] * pair.zoom_effect[k] ** 2
            if k < 2:
                centre += pair.innovation[k] ** 2 / (spread + variance[k])
            else:
                size += pair.innovation[k] ** 2 / spread
        # The centre counts for less, since a large shift is what is looked for.
        promise[n] = pair.ceiling - 2 * math.log(1 + centre / PRIOR_DOF)
        promise[n] -= model.size_weight * student_cost(size, model.dof)

    best = STILL
    best_posterior = _total_ratio(pairs, STILL, detection_count, model)
    for _ in range(min(HYPOTHESES, len(pairs))):
        proposer = int(promise.argmax())
        promise[proposer] = -np.inf
        camera = _proposal(pairs[proposer], scene)
        distance = 0.0
        for k in range(3):
            if variance[k] > 0:
                distance += camera[k] ** 2 / variance[k]
        posterior = _total_ratio(pairs, camera, detection_count, model) - student_cost(distance, PRIOR_DOF)
        if posterior > best_posterior:
            best = camera
            best_posterior = posterior
    return best


@compiled
def _proposal(pair: Pair, scene: Scene) -> CameraMotion:
    """The likeliest zoom if this pair is a match, and the shift that then brings its centres together."""
    information = 1 / scene.camera_variance[ZOOM]
    evidence = 0.0
    for k in range(4):
        weight = pair.precision[k]
        if k < 2:
            weight = 1 / (1 / weight + scene.camera_variance[k])
        information += weight * pair.zoom_effect[k] ** 2
        evidence += weight * pair.zoom_effect[k] * pair.innovation[k]
    zoom = evidence / information
    return pair.innovation[X] - zoom * pair.zoom_effect[X], pair.innovation[Y] - zoom * pair.zoom_effect[Y], zoom


@compiled
def _total_ratio(pairs: Records[Pair], camera: CameraMotion, detection_count: int, model: Model) -> float:
    """Quicker than an assignment: each track takes its best detection, and each detection keeps its best track."""
    ratios = log_likelihood_ratios(pairs, camera, model)
    kept = np.zeros(detection_count)
    best = 0  # The current track's best pair so far.
    for n, pair in enumerate(pairs):
        if pair.track != pairs[best].track or ratios[n] > ratios[best]:
            best = n
        last_of_track = n + 1 == len(pairs) or pairs[n + 1].track != pair.track
        if last_of_track:
            detection = pairs[best].detection
            kept[detection] = max(kept[detection], ratios[best])
    return float(kept.sum())


@compiled
def fit(
    tracks: Records[Track], pairs: Records[Pair], camera: CameraMotion, scene: Scene, model: Model
) -> tuple[CameraMotion, CameraMotion]:
    """The motion that the matches measure, by least squares with its prior, and the NIS of each of its coordinates.

    A match counts for less the further it is from `camera`, the motion under which it was made.
    """
    # The normal equations. The two shifts are tied to the zoom, but not to each other.
    information = np.zeros(3)
    evidence = np.zeros(3)
    with_zoom = np.zeros(2)
    for pair in pairs:
        if tracks[pair.track].detection != pair.detection:
            continue
        centre, size = distances(pair, camera)
        for k in range(4):
            if k < 2:
                weight = pair.precision[k] * model.dof / (model.dof + centre)
                information[k] += weight
                evidence[k] += weight * pair.innovation[k]
                with_zoom[k] += weight * pair.zoom_effect[k]
            else:
                weight = pair.precision[k] * model.dof / (model.dof + size) * model.size_weight
            information[ZOOM] += weight * pair.zoom_effect[k] ** 2
            evidence[ZOOM] += weight * pair.zoom_effect[k] * pair.innovation[k]
    variance = scene.camera_variance
    if information[X] == 0 or variance[X] == 0:
        return STILL, (1.0, 1.0, 1.0)

    for k in range(2):  # Eliminate the shifts.
        share = with_zoom[k] / (information[k] + 1 / variance[k])
        information[ZOOM] -= share * with_zoom[k]
        evidence[ZOOM] -= share * evidence[k]
    zoom, zoom_nis = _posterior(evidence[ZOOM], information[ZOOM], variance[ZOOM])
    shift_x, x_nis = _posterior(evidence[X] - zoom * with_zoom[X], information[X], variance[X])
    shift_y, y_nis = _posterior(evidence[Y] - zoom * with_zoom[Y], information[Y], variance[Y])
    return (shift_x, shift_y, zoom), (x_nis, y_nis, zoom_nis)


@compiled
def _posterior(evidence: float, information: float, prior_variance: float) -> tuple[float, float]:
    """K y and the NIS, for a measurement y = evidence / information whose noise R is 1 / information."""
    if information <= 0:
        return 0.0, 1.0
    innovation = evidence / information
    innovation_variance = prior_variance + 1 / information  # S = C + R
    return innovation * prior_variance / innovation_variance, innovation**2 / innovation_variance


@compiled
def correct(tracks: Records[Track], camera: CameraMotion, nis: CameraMotion, scene: Scene) -> None:
    """Apply the fitted motion. Its variance is steered towards a NIS of 1, in smaller steps above 4 frames a second."""
    _move(tracks, camera, scene)
    step = math.sqrt(min(4 * scene.dt, 1.0))
    for k in range(3):
        scene.camera_velocity[k] += camera[k] / (scene.dt + CAMERA_TIME)
        scale = scene.camera_scale[k] * math.exp(step * (min(nis[k], MAX_NIS) - 1))
        scene.camera_scale[k] = min(max(scale, MIN_SCALE), MAX_SCALE)


def warp(tracks: Array, affine: Array) -> None:
    """Carry the tracks along by camera motion that was measured in the images, as a 2x3 matrix."""
    linear = affine[:, :2]
    translation = affine[:, 2]
    tracks["position"][:, :2] = tracks["position"][:, :2] @ linear.T + translation
    tracks["position"][:, 2:] += np.log(abs(np.linalg.det(linear))) / 2
    tracks["velocity"][:, :2] = tracks["velocity"][:, :2] @ linear.T
    tracks["rest_box"] = (tracks["rest_box"].reshape(-1, 2) @ linear.T + translation).reshape(-1, 4)
