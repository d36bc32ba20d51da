"""The filter of `lapse`, and the noise that it learns from its own surprises."""

import math
from typing import Any

import numpy as np

from lbt_harness import Array
from lbt_harness.kit import kalman
from lbt_harness.kit.boxes import to_centres, to_corners
from lbt_harness.kit.compiled import compiled

LEARNT_RANGE = 6.0


@compiled
def states_of(boxes: Array) -> Array:
    states = to_centres(boxes)
    for i in range(len(states)):
        states[i, 2], states[i, 3] = math.log(states[i, 2]), math.log(states[i, 3])
    return states


@compiled
def boxes_of(tracks: Array) -> Array:
    states = kalman.positions(tracks)
    for i in range(len(states)):
        states[i, 2], states[i, 3] = math.exp(states[i, 2]), math.exp(states[i, 3])
    return to_corners(states)


@compiled
def area(track: Any) -> float:
    return math.exp(track.position[2] + track.position[3])


@compiled
def noise_of(scene: Any, m: Any) -> tuple[float, float, float, float]:
    """The variances of a box of score 1 and area 1."""
    n = scene.noise
    centre = m.noise_centre**2
    return (
        centre * math.exp(n[0]),
        centre * math.exp(n[1]),
        m.noise_width**2 * math.exp(n[2]),
        m.noise_height**2 * math.exp(n[3]),
    )


@compiled
def weakness(score: float, m: Any) -> float:
    return float(1 + m.weak_noise * (1 - score) ** 2) ** 2


@compiled
def predict(tracks: Array, dt: float, scene: Any, m: Any) -> None:
    wander, acceleration = np.empty((len(tracks), 4)), np.empty((len(tracks), 4))
    wanders, pushes = (
        (m.wander_x, m.wander_y, m.wander_width, m.wander_height),
        (m.acceleration_x, m.acceleration_y, m.acceleration_size, m.acceleration_size),
    )
    learnt = np.exp(scene.process)
    moving, lost, growing = (
        math.exp(-dt * m.damping * math.exp(scene.damping)),
        math.exp(-dt * m.lost_damping),
        math.exp(-dt * m.size_damping),
    )
    for i, track in enumerate(tracks):
        size = area(track)
        for k in range(4):
            kept, unit = (
                (moving if k < 2 else growing) * (lost if track.misses else 1.0),
                learnt[k] * (size if k < 2 else 1.0),
            )
            track.velocity[k] *= kept
            track.pv[k] *= kept
            track.vv[k] *= kept**2
            wander[i, k], acceleration[i, k] = wanders[k] ** 2 * unit, pushes[k] ** 2 * unit
    kalman.drift(tracks, dt, wander, acceleration)


@compiled
def correct(tracks: Array, rows: Array, states: Array, scene: Any, m: Any, learn: bool) -> None:
    """Measure track `i` at `states[rows[i]]`.

    Surprises that are large call for more noise of both kinds. Those that agree with the last call for more in the
    motion, and those that alternate for more in the boxes. Those against the velocity call for more damping.
    """
    base, noise = noise_of(scene, m), np.empty((len(tracks), 4))
    larger, agreeing, against, count = np.zeros(4), np.zeros(4), 0.0, 0
    for i, track in enumerate(tracks):
        if rows[i] < 0:
            continue
        size, weak, steady = area(track), weakness(track.score, m), learn and track.hits > 2
        for k in range(4):
            noise[i, k] = base[k] * weak * (size if k < 2 else 1.0)
            surprise = states[rows[i], k] - track.position[k]
            distance = surprise**2 / (track.pp[k] + noise[i, k])
            noise[i, k] *= 1 + distance / m.outlier
            if steady:
                larger[k] += 1 if distance > m.typical else -1
                agreeing[k] += np.sign(surprise * track.surprise[k]) - m.persistence
                against -= np.sign(surprise * track.velocity[k]) * (k < 2)
            track.surprise[k] = surprise
        count += steady
    kalman.update(tracks, rows, states, noise)
    scene.samples = min(scene.samples + count, m.memory)
    step = m.learning / (m.prior_samples + max(scene.samples, count))
    for k in range(4):
        scene.process[k] = _bounded(scene.process[k] + step * (larger[k] + m.balance * agreeing[k]))
        scene.noise[k] = _bounded(scene.noise[k] + step * (larger[k] - m.balance * agreeing[k]))
    scene.damping = _bounded(scene.damping + step * m.damping_learning * against)


@compiled
def _bounded(value: float) -> float:
    return min(max(value, -LEARNT_RANGE), LEARNT_RANGE)
