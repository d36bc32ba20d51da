"""Motion that all boxes share, found from the boxes alone."""

import math
from typing import Any

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse.evidence import REST, X_WEIGHT, Y_WEIGHT, X, Y, distance, gains
from lbt_plugins.trackers.lapse.motion import area

GUESSES = 24
FELT = 0.5
"""Where the shared shift's variance is a smaller share of the tracks' own, it cannot change the matches."""


@compiled
def expect(tracks: Array, dt: float, scene: Any, m: Any) -> Array:
    """Move the tracks as the camera was moving. Returns the variance of what that may have missed."""
    size, slack = 0.0, np.empty(2)
    for track in tracks:
        size += area(track) / len(tracks)
    for k in range(2):
        scene.pan[k] *= math.exp(-dt / m.camera_momentum)
        slack[k] = size * dt * (m.camera**2 * scene.shake[k] + m.camera_floor**2 * dt)
    shift(tracks, scene.pan[0] * dt, scene.pan[1] * dt)
    return slack


@compiled
def shift(tracks: Array, x: float, y: float) -> None:
    for track in tracks:
        track.position[0] += x
        track.position[1] += y


@compiled
def search(rows: Array, columns: Array, terms: Array, count: int, slack: Array, m: Any) -> tuple[float, float]:
    """The shift under which most is explained. Each of the most promising pairs proposes its own."""
    promise, felt = np.empty(len(terms)), 0.0
    for pair in range(len(terms)):
        felt += (slack[0] * terms[pair, X_WEIGHT] + slack[1] * terms[pair, Y_WEIGHT]) / len(terms)
        far = terms[pair, X] ** 2 / (slack[0] + 1 / terms[pair, X_WEIGHT]) + terms[pair, Y] ** 2 / (
            slack[1] + 1 / terms[pair, Y_WEIGHT]
        )
        promise[pair] = terms[pair, REST] - 2 * math.log(1 + far / 4)
    if felt < FELT:
        return 0.0, 0.0
    best, best_x, best_y = _explained(rows, columns, gains(terms, 0.0, 0.0, m), count) + m.camera_price, 0.0, 0.0
    for _ in range(min(GUESSES, len(terms))):
        pair = int(promise.argmax())
        promise[pair] = -np.inf
        x, y = terms[pair, X], terms[pair, Y]
        value = _explained(rows, columns, gains(terms, x, y, m), count) - 3 * math.log(
            1 + (x * x / slack[0] + y * y / slack[1]) / 4
        )
        if value > best:
            best, best_x, best_y = value, x, y
    return best_x, best_y


@compiled
def _explained(rows: Array, columns: Array, gain: Array, count: int) -> float:
    """Quicker than an assignment: each track takes its best detection, and each detection keeps its best track."""
    kept, best = np.zeros(count), 0
    for pair in range(len(rows)):
        if rows[pair] != rows[best] or gain[pair] > gain[best]:
            best = pair
        if pair + 1 == len(rows) or rows[pair + 1] != rows[pair]:
            kept[columns[best]] = max(kept[columns[best]], gain[best])
    return float(kept.sum())


@compiled
def settle(
    tracks: Array,
    rows: Array,
    columns: Array,
    terms: Array,
    x: float,
    y: float,
    slack: Array,
    dt: float,
    scene: Any,
    m: Any,
) -> None:
    """After matching: shift every track by the matches' common surprise, and learn how large such shifts are."""
    sums, weights = np.zeros(2), np.zeros(2)
    for pair, row in enumerate(rows):
        if tracks[row].detection == columns[pair]:
            trust = m.tail / (m.tail + distance(terms, pair, x, y))
            for k in range(2):
                weights[k] += trust * terms[pair, X_WEIGHT + k]
                sums[k] += trust * terms[pair, X_WEIGHT + k] * terms[pair, X + k]
    for k in range(2):
        if weights[k] > 0 and slack[k] > 0:
            share = slack[k] / (slack[k] + 1 / weights[k])
            excess = min((sums[k] / weights[k]) ** 2 / (slack[k] + 1 / weights[k]), 9.0) - 1
            scene.shake[k] = min(
                max(scene.shake[k] * math.exp(m.camera_learning * min(4 * dt, 1.0) ** 0.5 * excess), 1e-3), 1e3
            )
            sums[k] *= share / weights[k]
            scene.pan[k] += sums[k] / (dt + m.camera_momentum)
        else:
            sums[k] = 0
    shift(tracks, sums[0], sums[1])


def warp(tracks: Array, matrix: Array) -> None:
    """Carry the tracks along by camera motion that was measured in the images."""
    linear = matrix[:, :2]
    tracks["position"][:, :2] = tracks["position"][:, :2] @ linear.T + matrix[:, 2]
    tracks["position"][:, 2:] += np.log(abs(np.linalg.det(linear))) / 2
    tracks["velocity"][:, :2] = tracks["velocity"][:, :2] @ linear.T
