"""A Kalman filter for one coordinate of one object, which knows that a localizer's errors persist.

Its state is x = (position, velocity, bias). A detection measures the position: H = (1, 0, 0). A localization measures
the position plus the bias: H = (1, 0, 1). The bias starts as the error of the box in which the localizer was shown the
object, and then drifts. So localizations tell how an object has moved, and however many there are, they never tell
better than the detections where it is.

Arrays of filters are indexed by object, coordinate and model. Coordinates are centre x and centre y in pixels, log
width and log height. `units` has, for each object and coordinate, the variance of one size of the object.
"""

import math

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.kit.compiled import compiled

FILTER = np.dtype(
    [(name, np.float64) for name in ("position", "velocity", "bias", "pp", "pv", "pb", "vv", "vb", "bb")], align=True
)
"""The state, and the upper half of its covariance P."""
LEAST_LOG_SIDE = math.log(0.1)
MOST_LOG_SIDE = math.log(1e5)
"""However long an object coasts, its sides stay within these, in pixels."""


@compiled
def predict(filters: Array, dt: float, shift: Array, units: Array, models: Array) -> None:
    """x = F x and P = F P F' + Q. The camera adds `shift` to the position."""
    for k in range(4):
        decay = math.exp(-dt * models[k, 0].damping)
        for i in range(len(filters)):
            for m in range(filters.shape[2]):
                state = filters[i, k, m]
                random_walk = models[k, m].random_walk * units[i, k] * dt
                acceleration = models[k, m].acceleration * units[i, k] * dt
                state.position += dt * state.velocity + shift[k]
                if k >= 2:
                    state.position = min(max(state.position, LEAST_LOG_SIDE), MOST_LOG_SIDE)
                state.velocity *= decay
                state.pp += dt * (2 * state.pv + dt * state.vv) + random_walk + acceleration * dt**2 / 3
                state.pv = (state.pv + dt * state.vv) * decay + acceleration * dt / 2
                state.vv = state.vv * decay**2 + acceleration
                state.pb += dt * state.vb
                state.vb *= decay


@compiled
def localize(filters: Array, rows: Array, positions: Array, variances: Array, elapsed: Array, models: Array) -> None:
    """Correct the objects at `rows` by a localization each, `elapsed` seconds after their last."""
    for n, i in enumerate(rows):
        for k in range(4):
            for m in range(filters.shape[2]):
                state = filters[i, k, m]
                model = models[k, m]
                state.bb += model.drift * variances[n, k] * elapsed[n]
                innovation = positions[n, k] - state.position - state.bias  # y = z - H x
                with_position = state.pp + state.pb  # P H'
                with_velocity = state.pv + state.vb
                with_bias = state.pb + state.bb
                variance = with_position + with_bias + model.localization * variances[n, k]  # S = H P H' + R
                variance += model.outlier * innovation**2  # An outlier moves the filter less.
                _correct(state, innovation, variance, with_position, with_velocity, with_bias)


@compiled
def detect(filters: Array, rows: Array, positions: Array, noise: Array, models: Array) -> Array:
    """Correct the objects at `rows` by a detection each. Returns the log-likelihood that each model gave it.

    `noise` is the variance of each detection, as a multiple of the models'.
    """
    log_likelihoods = np.empty((len(rows), 4, filters.shape[2]))
    for n, i in enumerate(rows):
        for k in range(4):
            for m in range(filters.shape[2]):
                state = filters[i, k, m]
                model = models[k, m]
                innovation = positions[n, k] - state.position  # y = z - H x
                variance = state.pp + model.detection * noise[n, k]  # S = H P H' + R
                student = (model.dof + 1) * math.log1p(innovation**2 / (model.dof * variance))
                log_likelihoods[n, k, m] = -(math.log(variance) + student) / 2
                jump = model.jump * innovation**2  # A detection far from the prediction shows that to be wrong.
                state.pp += jump
                _correct(state, innovation, variance + jump, state.pp, state.pv, state.pb)
    return log_likelihoods


@compiled
def _correct(
    state: Array, innovation: float, variance: float, with_position: float, with_velocity: float, with_bias: float
) -> None:
    """x = x + K y and P = P - K S K', with K = P H' / S. The last three arguments are P H'."""
    precision = 1 / variance
    state["position"] += with_position * precision * innovation
    state["velocity"] += with_velocity * precision * innovation
    state["bias"] += with_bias * precision * innovation
    state["pp"] -= with_position * precision * with_position
    state["pv"] -= with_position * precision * with_velocity
    state["pb"] -= with_position * precision * with_bias
    state["vv"] -= with_velocity * precision * with_velocity
    state["vb"] -= with_velocity * precision * with_bias
    state["bb"] -= with_bias * precision * with_bias


@compiled
def anchor(filters: Array, rows: Array, positions: Array) -> None:
    """The localizer is shown the objects at `rows` at these positions. So bias = shown - position, exactly."""
    for i in rows:
        for k in range(4):
            for state in filters[i, k]:
                state.bias = positions[i, k] - state.position
                state.pb = -state.pp
                state.vb = -state.pv
                state.bb = state.pp


@compiled
def mixed(filters: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Over the models: the mean position, its variance, and the variance of what a localizer would see."""
    means = np.zeros((len(filters), 4))
    variances = np.zeros((len(filters), 4))
    unseen = np.zeros((len(filters), 4))
    for i in range(len(filters)):
        for k in range(4):
            for m, state in enumerate(filters[i, k]):
                means[i, k] += weights[i, k, m] * state.position
            for m, state in enumerate(filters[i, k]):
                variances[i, k] += weights[i, k, m] * (state.pp + (state.position - means[i, k]) ** 2)
                unseen[i, k] += weights[i, k, m] * (state.pp + 2 * state.pb + state.bb)
    return means, variances, unseen
