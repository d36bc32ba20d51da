"""Adaptive filtering: the scene's noise and damping, and each track's noise, are learnt from the innovations."""

import math

import numpy as np

from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse.motion import unit_of
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import (
    Detection,
    Records,
    Scene,
    Track,
)

MIN_HITS = 3
"""Only a track with this many hits in a row has a last innovation and a velocity to go by."""
PRIOR_SAMPLES = 100
MAX_SAMPLES = 500
"""The starting values count as so many samples, and past so many more the step shrinks no further."""
CORRELATION_WEIGHT = 0.3
MAX_LOG_SCALE = 6.0
MAX_LOG_NIS = 2.0
TRACK_FORGETTING = 0.75
"""The rate at which a track's own noise returns to the scene's, in 1 / s."""


@compiled
def adapt(tracks: Records[Track], detections: Records[Detection], scene: Scene, model: Model) -> None:
    """After matching, and before the filters are corrected. The scene goes by signs alone.

    Large innovations raise both process and measurement noise. Innovations that repeat the sign of the last one raise
    the process noise and lower the measurement noise. Innovations against the velocity raise the damping.
    """
    magnitude = np.zeros(4)
    correlation = np.zeros(4)
    overshoot = 0.0
    count = 0
    for track in tracks:
        if track.hits < 2:
            continue
        detection = detections[track.detection]
        for k in range(4):
            innovation = detection.position[k] - track.position[k]  # y = z - H x
            nis = innovation**2 / (track.pp[k] + detection.noise[k] * unit_of(track, k))  # y^2 / S
            if k < 2:
                _adapt_track(track, nis, scene, model)
            if track.hits >= MIN_HITS:
                magnitude[k] += 1 if nis > model.median_nis else -1
                correlation[k] += np.sign(innovation * track.last_innovation[k]) - model.expected_correlation
                if k < 2:
                    overshoot -= np.sign(innovation * track.velocity[k])
        if track.hits >= MIN_HITS:
            count += 1

    scene.samples = min(scene.samples + count, MAX_SAMPLES)
    step = model.adaptation_gain / (PRIOR_SAMPLES + max(scene.samples, count))
    for k in range(4):
        process_change = step * (magnitude[k] + CORRELATION_WEIGHT * correlation[k])
        measurement_change = step * (magnitude[k] - CORRELATION_WEIGHT * correlation[k])
        scene.log_process_scale[k] = _bounded(scene.log_process_scale[k] + process_change, MAX_LOG_SCALE)
        scene.log_measurement_scale[k] = _bounded(scene.log_measurement_scale[k] + measurement_change, MAX_LOG_SCALE)
    scene.log_damping_scale = _bounded(scene.log_damping_scale + step * overshoot, MAX_LOG_SCALE)


@compiled
def _adapt_track(track: Track, nis: float, scene: Scene, model: Model) -> None:
    """By one of the centre's two coordinates. It sets an object that stands apart from one that runs."""
    log_nis = _bounded(math.log(nis / model.median_nis), MAX_LOG_NIS)
    gain = model.track_gain * (1 - scene.continuity)  # At a high rate, an innovation is mostly the detector's.
    change = gain * log_nis - TRACK_FORGETTING * track.log_process_scale
    track.log_process_scale += change * min(scene.dt, 1.0) / 2


@compiled
def _bounded(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
