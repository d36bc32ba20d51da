"""Appearance, from any embedder: a distance is judged by where it lies between the scene's matches and other pairs.

`means` has each track's mean embedding, and `embeddings` a unit vector for each detection. Zeros are a missing one.
"""

import math

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import (
    MATCHES,
    OTHERS,
    Detection,
    Pair,
    Records,
    Scene,
    Track,
)

FLOOR = 0.08
"""The distance is log(1 - cosine + FLOOR), so that differences between cosines very near 1 count for little."""
MIN_MATCHES = 3
MAX_COUNT = 500
"""Appearance counts from so many matches on, and from so many pairs on its statistics forget."""
PRIOR_GAP = 1.2
PRIOR_COUNT = 5
"""Until other pairs have been seen they are taken to be so much further than matches, as if from so many."""
MIN_VARIANCE = 0.02
FAIR_SEPARATION = 6.0
"""The squared gap over the variance at which `appearance_weight` holds. Evidence follows it, up to twice this."""
NEUTRAL = 0.75
"""The similarity that speaks neither for a match nor against it."""
MEMORY_TIME = 1.5
"""The time constant of a track's mean embedding, in seconds. A gap counts as one second at most."""


@compiled
def distance(track: Track, mean: Array, embedding: Array) -> float:
    product = 0.0
    for k in range(len(mean)):
        product += mean[k] * embedding[k]
    if product == 0:
        return math.nan
    return math.log(max(1 - product / track.appearance_norm, 0.0) + FLOOR)


@compiled
def _gap(scene: Scene) -> float:
    """By how much other pairs are further than matches. It is 0 where appearance says nothing."""
    if scene.distance_count[MATCHES] < MIN_MATCHES:
        return 0.0
    measured: float = scene.distance_mean[OTHERS] - scene.distance_mean[MATCHES]
    count: float = scene.distance_count[OTHERS]
    return max((count * measured + PRIOR_COUNT * PRIOR_GAP) / (count + PRIOR_COUNT), 0.0)


@compiled
def similarity(distance: float, scene: Scene) -> float:
    """1 for a typical match and 0 for a typical other pair. NaN where appearance says nothing."""
    gap = _gap(scene)
    if gap == 0:
        return math.nan
    match_mean: float = scene.distance_mean[MATCHES]
    return 1 - (distance - match_mean) / gap


@compiled
def add_evidence(
    pairs: Records[Pair],
    tracks: Records[Track],
    means: Array,
    detections: Records[Detection],
    embeddings: Array,
    scene: Scene,
    model: Model,
) -> None:
    variance = (scene.distance_variance[MATCHES] + scene.distance_variance[OTHERS]) / 2 + MIN_VARIANCE
    separation = _gap(scene) ** 2 / variance
    weight = model.appearance_weight * min(separation / FAIR_SEPARATION, 2.0)
    weight *= 1 - scene.continuity  # At a high rate, a change of looks is mostly an occluder or the light.
    for pair in pairs:
        track = tracks[pair.track]
        pair.distance = math.nan
        if pair.ceiling + 2 * model.appearance_weight <= 0:  # No likeness could make it a match.
            continue
        pair.distance = distance(track, means[pair.track], embeddings[pair.detection])
        likeness = similarity(pair.distance, scene) - NEUTRAL
        if not math.isnan(likeness):
            visibility = math.sqrt(detections[pair.detection].visibility)
            pair.ceiling += weight * visibility * min(max(likeness, -2.0), 1.0)


@compiled
def calibrate(tracks: Records[Track], pairs: Records[Pair], scene: Scene) -> None:
    """After matching, update the running means and variances."""
    for pair in pairs:
        if math.isnan(pair.distance):
            continue
        kind = MATCHES if tracks[pair.track].detection == pair.detection else OTHERS
        count = min(scene.distance_count[kind] + 1, MAX_COUNT)
        deviation = pair.distance - scene.distance_mean[kind]
        scene.distance_count[kind] = count
        scene.distance_mean[kind] += deviation / count
        squared = deviation * (pair.distance - scene.distance_mean[kind])
        scene.distance_variance[kind] += (squared - scene.distance_variance[kind]) / count


@compiled
def remember(
    tracks: Records[Track],
    means: Array,
    survivors: Array,
    detections: Records[Detection],
    embeddings: Array,
    scene: Scene,
) -> Array:
    """After deletions and births: the means of `tracks`, which are the `survivors` and then the newborn."""
    renewed = np.zeros((len(tracks), means.shape[1]), np.float32)
    row = 0
    for i, survives in enumerate(survivors):
        if survives:
            for k in range(means.shape[1]):
                renewed[row, k] = means[i, k]
            row += 1

    for i, track in enumerate(tracks):
        if track.detection < 0 or detections[track.detection].visibility <= 0:
            continue
        if not embeddings[track.detection].any():
            continue
        elapsed = min(track.lost_for + scene.dt, 1.0)
        weight = elapsed * detections[track.detection].visibility
        track.appearance_weight = track.appearance_weight * math.exp(-elapsed / MEMORY_TIME) + weight
        squares = 0.0
        for k in range(means.shape[1]):
            renewed[i, k] += weight / track.appearance_weight * (embeddings[track.detection, k] - renewed[i, k])
            squares += renewed[i, k] ** 2
        track.appearance_norm = math.sqrt(squares)
    return renewed
