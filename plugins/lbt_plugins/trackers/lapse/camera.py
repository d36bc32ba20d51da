"""Camera motion, as a shift, a zoom and an advance that all boxes share. It is estimated from the boxes alone."""

import math

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse import perspective
from lbt_plugins.trackers.lapse.association import (
    CameraMotion,
    distances,
    log_likelihood_ratios,
    student_cost,
    zoom_variance,
)
from lbt_plugins.trackers.lapse.motion import area_of
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import (
    ADVANCE,
    LOG_HEIGHT,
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
RESPONSE_TIME = 0.3
DECAY_TIMES = (0.3, 0.3, 0.3, 2.0)
"""The time constants with which its velocity follows a motion, and decays. A vehicle keeps its speed."""
SWEEPS = 20
"""Of the Gauss-Seidel solution for the motion."""
MAX_LOG_ZOOM = 1.0
MAX_NIS = 9.0
MIN_SCALE = 1e-3
MAX_SCALE = 1e3
STILL = (0.0, 0.0, 0.0, 0.0)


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
    densities = (shift_density, shift_density, model.camera_zoom**2, model.camera_advance**2)

    for k in range(4):
        scene.camera_velocity[k] *= math.exp(-scene.dt / DECAY_TIMES[k])
        scene.camera_variance[k] = densities[k] * scene.camera_scale[k] * scene.dt
    shift_x, shift_y, zoom, advance = scene.camera_velocity
    _move(tracks, (shift_x * scene.dt, shift_y * scene.dt, zoom * scene.dt, advance * scene.dt), scene)


@compiled
def _move(tracks: Records[Track], camera: CameraMotion, scene: Scene) -> None:
    for track in tracks:
        nearness = perspective.nearness(math.exp(track.position[LOG_HEIGHT]), scene)
        log_zoom = min(max(camera[ZOOM] + camera[ADVANCE] * nearness, -MAX_LOG_ZOOM), MAX_LOG_ZOOM)
        expansion = math.expm1(log_zoom)
        for k in range(2):
            track.position[k] += camera[k] + expansion * (track.position[k] - scene.extent[k] / 2)
            track.position[k + 2] += log_zoom


@compiled
def matters(pairs: Records[Pair], scene: Scene) -> bool:
    """Whether the camera may have moved enough to change the matches."""
    variance = scene.camera_variance
    relative_variance = 0.0
    for pair in pairs:
        across = variance[X] + zoom_variance(pair.nearness, scene) * pair.zoom_effect[X] ** 2
        relative_variance += across * pair.precision[X] + variance[Y] * pair.precision[Y]
    return relative_variance > MIN_RELATIVE_VARIANCE * len(pairs)


@compiled
def best_motion(pairs: Records[Pair], detection_count: int, scene: Scene, model: Model) -> CameraMotion:
    """The motion of greatest posterior. As in RANSAC, each of the most promising pairs proposes one."""
    variance = scene.camera_variance
    promise = np.empty(len(pairs))
    for n, pair in enumerate(pairs):
        centre = 0.0  # y' (S + C)^-1 y, where C is the variance that the camera adds
        size = 0.0
        for k in range(4):
            spread = 1 / pair.precision[k] + zoom_variance(pair.nearness, scene) * pair.zoom_effect[k] ** 2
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
        for k in range(4):
            if variance[k] > 0:
                distance += camera[k] ** 2 / variance[k]
        posterior = _total_ratio(pairs, camera, detection_count, model) - student_cost(distance, PRIOR_DOF)
        if posterior > best_posterior:
            best = camera
            best_posterior = posterior
    return best


@compiled
def _proposal(pair: Pair, scene: Scene) -> CameraMotion:
    """The likeliest zoom and advance if this pair is a match, and the shift that then brings its centres together."""
    variance = scene.camera_variance
    information = 0.0
    evidence = 0.0
    for k in range(4):
        weight = pair.precision[k]
        if k < 2:
            weight = 1 / (1 / weight + variance[k])
        information += weight * pair.zoom_effect[k] ** 2
        evidence += weight * pair.zoom_effect[k] * pair.innovation[k]
    weighted_innovation = evidence / (1 + information * zoom_variance(pair.nearness, scene))  # S^-1 y
    zoom = variance[ZOOM] * weighted_innovation
    advance = variance[ADVANCE] * pair.nearness * weighted_innovation
    own_zoom = zoom + advance * pair.nearness
    shift_x = pair.innovation[X] - own_zoom * pair.zoom_effect[X]
    shift_y = pair.innovation[Y] - own_zoom * pair.zoom_effect[Y]
    return shift_x, shift_y, zoom, advance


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
) -> tuple[CameraMotion, Array]:
    """The motion that the matches measure, by least squares with its prior, and the NIS of each of its coordinates.

    A match counts for less the further it is from `camera`, the motion under which it was made.
    """
    information = np.zeros((4, 4))  # H' W H
    evidence = np.zeros(4)  # H' W y
    for pair in pairs:
        if tracks[pair.track].detection != pair.detection:
            continue
        centre, size = distances(pair, camera)
        centre_weight = model.dof / (model.dof + centre)
        size_weight = model.dof / (model.dof + size) * model.size_weight
        for k in range(4):
            weight = pair.precision[k] * (centre_weight if k < 2 else size_weight)
            row = (
                1.0 if k == X else 0.0,
                1.0 if k == Y else 0.0,
                pair.zoom_effect[k],
                pair.zoom_effect[k] * pair.nearness,
            )
            for a in range(4):
                evidence[a] += weight * row[a] * pair.innovation[k]
                for b in range(4):
                    information[a, b] += weight * row[a] * row[b]

    fitted = np.zeros(4)
    nis = np.ones(4)
    for _ in range(SWEEPS):
        for a in range(4):
            if information[a, a] <= 0:
                continue
            unexplained = evidence[a]
            for b in range(4):
                if b != a:
                    unexplained -= information[a, b] * fitted[b]
            innovation = unexplained / information[a, a]  # y, whose noise R is 1 / information
            innovation_variance = scene.camera_variance[a] + 1 / information[a, a]  # S = C + R
            fitted[a] = innovation * scene.camera_variance[a] / innovation_variance  # K y
            nis[a] = innovation**2 / innovation_variance
    return (fitted[X], fitted[Y], fitted[ZOOM], fitted[ADVANCE]), nis


@compiled
def correct(tracks: Records[Track], camera: CameraMotion, nis: Array, scene: Scene) -> None:
    """Apply the fitted motion. Its variance is steered towards a NIS of 1, in smaller steps above 4 frames a second."""
    _move(tracks, camera, scene)
    step = math.sqrt(min(4 * scene.dt, 1.0))
    for k in range(4):
        scene.camera_velocity[k] += camera[k] / (scene.dt + RESPONSE_TIME)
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
