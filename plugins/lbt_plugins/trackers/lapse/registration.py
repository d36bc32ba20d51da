"""Measuring the camera's motion since the last frame from the boxes alone: a search, and then a least-squares fit."""

import math

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse.association import (
    CameraMotion,
    distances,
    log_likelihood_ratios,
    student_cost,
    zoom_variance,
)
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import (
    ADVANCE,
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
LARGE_DEVIATION = 0.1
"""In sizes. A motion that is expected to be smaller is looked for only if the matches of a still camera are poor."""
GOOD_DISTANCE = 12.0
MIN_GOOD_SHARE = 0.87
"""They are poor if less than this share of the tracks has a match within that squared Mahalanobis distance."""
PRIOR_DOF = 4.0
"""Degrees of freedom of the Student-t prior on the motion."""
STILL = (0.0, 0.0, 0.0, 0.0)


@compiled
def is_worth_a_search(tracks: Records[Track], pairs: Records[Pair], scene: Scene) -> bool:
    """After matching as if the camera were still: whether it may have moved enough to change the matches."""
    variance = scene.camera_variance
    total_variance = 0.0
    relative_variance = 0.0
    for pair in pairs:
        across = variance[X] + zoom_variance(pair.nearness, scene) * pair.zoom_effect[X] ** 2
        total_variance += across + variance[Y]
        relative_variance += across * pair.precision[X] + variance[Y] * pair.precision[Y]
    if relative_variance <= MIN_RELATIVE_VARIANCE * len(pairs):
        return False
    if total_variance > LARGE_DEVIATION**2 * scene.mean_area * len(pairs):
        return True

    active = 0
    for track in tracks:
        if track.misses == 0:
            active += 1
    good = 0
    for pair in pairs:
        track = tracks[pair.track]
        if track.misses == 0 and track.detection == pair.detection and distances(pair, STILL)[0] < GOOD_DISTANCE:
            good += 1
    return good < MIN_GOOD_SHARE * active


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
    """The motion that the matches measure, by least squares with its prior, and the NIS of each of its coordinates."""
    information, evidence = _normal_equations(tracks, pairs, camera, model)
    fitted = _posterior_mean(information, evidence, scene.camera_variance)
    nis = np.ones(4)
    for a in range(4):
        if information[a, a] > 0:
            unexplained = evidence[a]
            for b in range(4):
                if b != a:
                    unexplained -= information[a, b] * fitted[b]
            noise = 1 / information[a, a]  # R
            innovation = unexplained * noise  # y, given the other coordinates
            nis[a] = innovation**2 / (scene.camera_variance[a] + noise)  # y^2 / (C + R)
    return (fitted[X], fitted[Y], fitted[ZOOM], fitted[ADVANCE]), nis


@compiled
def _posterior_mean(information: Array, evidence: Array, variance: Array) -> Array:
    """Solves (I + C H' W H) x = C H' W y by Gauss-Jordan elimination. A prior variance C of 0 gives 0."""
    matrix = np.eye(4)
    solution = np.empty(4)
    for a in range(4):
        solution[a] = variance[a] * evidence[a]
        for b in range(4):
            matrix[a, b] += variance[a] * information[a, b]
    for pivot in range(4):
        for a in range(4):
            if a != pivot:
                factor = matrix[a, pivot] / matrix[pivot, pivot]
                solution[a] -= factor * solution[pivot]
                for b in range(4):
                    matrix[a, b] -= factor * matrix[pivot, b]
    for a in range(4):
        solution[a] /= matrix[a, a]
    return solution


@compiled
def _normal_equations(
    tracks: Records[Track], pairs: Records[Pair], camera: CameraMotion, model: Model
) -> tuple[Array, Array]:
    """H' W H and H' W y. A match counts for less the further it is from `camera`."""
    information = np.zeros((4, 4))
    evidence = np.zeros(4)
    for pair in pairs:
        if tracks[pair.track].detection != pair.detection:
            continue
        centre, size = distances(pair, camera)
        centre_weight = model.dof / (model.dof + centre)
        size_weight = model.dof / (model.dof + size) * model.size_weight
        zoom_information = 0.0
        zoom_evidence = 0.0
        for k in range(4):
            weight = pair.precision[k] * (centre_weight if k < 2 else size_weight)
            zoom_information += weight * pair.zoom_effect[k] ** 2
            zoom_evidence += weight * pair.zoom_effect[k] * pair.innovation[k]
            if k < 2:
                information[k, k] += weight
                information[k, ZOOM] += weight * pair.zoom_effect[k]
                information[k, ADVANCE] += weight * pair.zoom_effect[k] * pair.nearness
                evidence[k] += weight * pair.innovation[k]
        information[ZOOM, ZOOM] += zoom_information
        information[ZOOM, ADVANCE] += zoom_information * pair.nearness
        information[ADVANCE, ADVANCE] += zoom_information * pair.nearness**2
        evidence[ZOOM] += zoom_evidence
        evidence[ADVANCE] += zoom_evidence * pair.nearness
    for a in range(4):
        for b in range(a):
            information[a, b] = information[b, a]
    return information, evidence
