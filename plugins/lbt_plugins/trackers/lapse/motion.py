"""The Kalman filter of `lapse`: damped constant velocity in real time, with noise in proportion to an object's size.

Each of the four coordinates has its own filter, with position x, velocity v and covariance P = [[pp, pv], [pv, vv]].
"""

import math

import numpy as np

from lbt_harness import Array
from lbt_harness.kit import kalman
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse import perspective
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import (
    LOG_HEIGHT,
    LOG_WIDTH,
    Scene,
    Track,
    X,
    Y,
)

OUTLIER_NIS = 20.0
"""The normalised innovation squared (NIS) at which a measurement's variance is doubled."""
FAST = 5.0
"""From this speed on, in sizes a second, an object's manoeuvres are in proportion to its speed and not to its size."""


@compiled
def unit_of(track: Track, k: int) -> float:
    """Brings a variance of coordinate `k` from sizes to the filter's units."""
    return track.area if k < 2 else 1.0


@compiled
def note_size(track: Track) -> None:
    track.height = math.exp(track.position[LOG_HEIGHT])
    track.area = track.height * math.exp(track.position[LOG_WIDTH])


@compiled
def excess_speed(track: Track) -> float:
    """How much faster than `FAST` it moves, in pixels a second."""
    speed = math.sqrt(track.velocity[X] ** 2 + track.velocity[Y] ** 2)
    return max(speed - FAST * math.sqrt(track.area), 0.0)


@compiled
def predict(tracks: Array, scene: Scene, model: Model) -> None:
    decay = math.exp(-scene.dt * model.damping * math.exp(scene.log_damping_scale))
    random_walk = (model.random_walk, model.random_walk, model.random_walk_width, model.random_walk_height)
    acceleration = (model.acceleration_x, model.acceleration_y, model.acceleration_y, model.acceleration_y)
    process_scale = np.empty(4)
    for k in range(4):
        process_scale[k] = math.exp(scene.log_process_scale[k])

    random_walk_density = np.empty((len(tracks), 4))
    acceleration_density = np.empty((len(tracks), 4))
    for i in range(len(tracks)):
        track: Track = tracks[i]
        track.lost_for = scene.now - scene.dt - track.seen if track.misses else 0.0
        centre_unit = track.area * math.exp(track.log_process_scale)
        manoeuvre = excess_speed(track) ** 2
        for k in range(4):
            track.velocity[k] *= decay  # x = D x, with D = diag(1, decay)
            track.pv[k] *= decay  # P = D P D'
            track.vv[k] *= decay**2
            random_walk_density[i, k] = random_walk[k] ** 2 * process_scale[k]  # q_w
            acceleration_density[i, k] = acceleration[k] ** 2 * process_scale[k]  # q_a
        for k in range(2):
            random_walk_density[i, k] *= centre_unit
            acceleration_density[i, k] = acceleration_density[i, k] * centre_unit + manoeuvre
        perspective.follow(track, track.velocity[LOG_HEIGHT] * scene.dt, scene)
    kalman.drift(tracks, scene.dt, random_walk_density, acceleration_density)  # x = F x, P = F P F' + Q(q_w, q_a)
    for track in tracks:
        note_size(track)


@compiled
def correct(tracks: Array, rows: Array, positions: Array, noises: Array) -> None:
    """Update track `i` by row `rows[i]` of the measurements, unless that is -1. An outlier moves the filter less."""
    robust_noise = np.empty((len(tracks), 4))
    for i, row in enumerate(rows):
        if row < 0:
            continue
        track: Track = tracks[i]
        for k in range(4):
            noise = noises[row, k] * unit_of(track, k)  # R
            innovation = positions[row, k] - track.position[k]  # y = z - H x
            nis = innovation**2 / (track.pp[k] + noise)  # y^2 / S, with S = H P H' + R
            robust_noise[i, k] = noise * (1 + nis / OUTLIER_NIS)
            track.last_innovation[k] = innovation
    kalman.update(tracks, rows, positions, robust_noise)  # x = x + K y, P = (I - K H) P
