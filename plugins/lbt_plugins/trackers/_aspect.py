"""DeepSORT's filter, which ByteTrack and FairMOT took over: centre, aspect ratio and height, with noise by height."""

import numpy as np

from lbt_harness import Array
from lbt_harness.kit import kalman
from lbt_harness.kit.boxes import to_centres, to_corners
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.tracks import measured

POSITION, VELOCITY = 1 / 20, 1 / 160
GATE = 9.4877
"""The 95% point of chi-squared with four degrees of freedom."""


@compiled
def start(tracks: Array) -> None:
    states = _states(measured(tracks))
    kalman.start(tracks, states, _noise(states, 2 * POSITION, 1e-2), _noise(states, 10 * VELOCITY, 1e-5))


@compiled
def predict(tracks: Array) -> None:
    states = kalman.positions(tracks)
    kalman.predict(tracks, 1.0, _noise(states, POSITION, 1e-2), _noise(states, VELOCITY, 1e-5))


@compiled
def correct(tracks: Array, rows: Array, boxes: Array) -> None:
    kalman.update(tracks, rows, _states(boxes), _noise(kalman.positions(tracks), POSITION, 1e-1))


def distances(tracks: Array, boxes: Array) -> Array:
    """The squared Mahalanobis distance from every track to every box."""
    return kalman.mahalanobis(tracks, _states(boxes), _noise(kalman.positions(tracks), POSITION, 1e-1))


@compiled
def boxes(tracks: Array) -> Array:
    states = kalman.positions(tracks)
    for i in range(len(states)):
        states[i, 2] *= states[i, 3]
    return to_corners(states)


@compiled
def _states(boxes: Array) -> Array:
    states = to_centres(boxes)
    for i in range(len(states)):
        states[i, 2] /= states[i, 3]
    return states


@compiled
def _noise(states: Array, share_of_height: float, of_aspect: float) -> Array:
    noise = np.empty((len(states), 4))
    for i in range(len(states)):
        noise[i, 0] = noise[i, 1] = noise[i, 3] = (share_of_height * states[i, 3]) ** 2
        noise[i, 2] = of_aspect**2
    return noise
