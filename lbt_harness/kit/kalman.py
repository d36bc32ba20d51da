"""A batched constant-velocity Kalman filter over four coordinates.

With diagonal noise each coordinate and its velocity form an independent 2x2 filter, so there is no matrix to invert.
The functions work in place on any record array that has `FIELDS`. Noises are variances, one row of four a filter.
"""

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.kit.compiled import compiled

FIELDS = [(name, np.float64, (4,)) for name in ("position", "velocity", "pp", "pv", "vv")]
"""`pp`, `pv` and `vv` are the covariances of position and velocity."""


@compiled
def start(filters: Array, positions: Array, position_noise: Array, velocity_noise: Array) -> None:
    """Put each filter at rest at its position."""
    for i, f in enumerate(filters):
        for k in range(4):
            f.position[k], f.velocity[k] = positions[i, k], 0.0
            f.pp[k], f.pv[k], f.vv[k] = position_noise[i, k], 0.0, velocity_noise[i, k]


@compiled
def predict(filters: Array, dt: float, position_noise: Array, velocity_noise: Array) -> None:
    """Move on by `dt`, and add noise that does not depend on it, as trackers that count frames do."""
    for i, f in enumerate(filters):
        for k in range(4):
            f.position[k] += dt * f.velocity[k]
            f.pp[k] += dt * (2 * f.pv[k] + dt * f.vv[k]) + position_noise[i, k]
            f.pv[k] += dt * f.vv[k]
            f.vv[k] += velocity_noise[i, k]


@compiled
def drift(filters: Array, dt: float, wander: Array, acceleration: Array) -> None:
    """Move on by `dt` seconds under white noise of these densities, in velocity and in acceleration."""
    predict(filters, dt, wander * dt + acceleration * (dt**3 / 3), acceleration * dt)
    for i, f in enumerate(filters):
        for k in range(4):
            f.pv[k] += acceleration[i, k] * dt * dt / 2


@compiled
def update(filters: Array, rows: Array, measurements: Array, noise: Array) -> None:
    """Correct filter `i` by `measurements[rows[i]]` with `noise[i]`. A row of -1 leaves the filter alone."""
    for i, f in enumerate(filters):
        if rows[i] >= 0:
            for k in range(4):
                weight = 1 / (f.pp[k] + noise[i, k])
                surprise = (measurements[rows[i], k] - f.position[k]) * weight
                f.position[k] += f.pp[k] * surprise
                f.velocity[k] += f.pv[k] * surprise
                f.vv[k] -= f.pv[k] ** 2 * weight
                f.pv[k] *= noise[i, k] * weight
                f.pp[k] *= noise[i, k] * weight


@compiled
def positions(filters: Array) -> Array:
    result = np.empty((len(filters), 4))
    for i, f in enumerate(filters):
        for k in range(4):
            result[i, k] = f.position[k]
    return result


@compiled
def repeated(noise: tuple[float, float, float, float], count: int) -> Array:
    """The same noise for `count` filters."""
    result = np.empty((count, 4))
    for i in range(count):
        for k in range(4):
            result[i, k] = noise[k]
    return result


def mahalanobis(filters: Array, measurements: Array, noise: Array) -> Array:
    """The squared distance from every filter to every measurement."""
    residuals = measurements - filters["position"][:, None]
    return np.einsum("ijk,ijk,ik->ij", residuals, residuals, 1 / (filters["pp"] + noise))
