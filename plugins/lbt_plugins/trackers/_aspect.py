"""DeepSORT's filter, which ByteTrack and FairMOT took over: centre, aspect ratio and height, with noise by height."""

import numpy as np

from lbt_harness import Array
from lbt_harness.kit import kalman
from lbt_harness.kit.boxes import overlaps, to_centres, to_corners
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.tracks import measured

POSITION = 1 / 20
VELOCITY = 1 / 160
"""The standard deviations of a position's and a velocity's noise, as shares of the box's height."""
GATE = 9.4877
"""The 95% point of chi-squared with four degrees of freedom."""
ASPECT = 2
HEIGHT = 3


@compiled
def start(tracks: Array) -> None:
    measurements = _measurements(measured(tracks))
    position_variance = _variances(measurements, 2 * POSITION, 1e-2)
    velocity_variance = _variances(measurements, 10 * VELOCITY, 1e-5)
    kalman.start(tracks, measurements, position_variance, velocity_variance)


@compiled
def predict(tracks: Array) -> None:
    states = kalman.positions(tracks)
    position_noise = _variances(states, POSITION, 1e-2)
    velocity_noise = _variances(states, VELOCITY, 1e-5)
    kalman.predict(tracks, 1.0, position_noise, velocity_noise)


@compiled
def correct(tracks: Array, rows: Array, boxes: Array) -> None:
    kalman.update(tracks, rows, _measurements(boxes), _measurement_noise(tracks))


def gated(tracks: Array, boxes: Array) -> tuple[Array, Array, Array]:
    """The pairs of a confirmed track and a box in its gate: their rows, in order, and squared Mahalanobis distances."""
    confirmed = np.flatnonzero(tracks["confirmed"])
    positions = kalman.positions(tracks)[confirmed]
    variances = (tracks["pp"] + _measurement_noise(tracks))[confirmed]  # S = H P H' + R, which is diagonal.
    # The centre of a box in the gate is within this reach of the track's, so no other pair need be weighed.
    reach = np.sqrt(GATE * variances[:, :2])
    rows, columns, _ = overlaps(np.hstack([positions[:, :2] - reach, positions[:, :2] + reach]), boxes)
    innovations = _measurements(boxes)[columns] - positions[rows]
    distances = np.einsum("ik,ik,ik->i", innovations, innovations, 1 / variances[rows])
    inside = np.flatnonzero(distances <= GATE)
    inside = inside[np.lexsort((columns[inside], rows[inside]))]
    return confirmed[rows[inside]], columns[inside], distances[inside]


@compiled
def boxes(tracks: Array) -> Array:
    centres = kalman.positions(tracks)
    for i, track in enumerate(tracks):
        centres[i, 2] = track.position[ASPECT] * track.position[HEIGHT]
    return to_corners(centres)


@compiled
def _measurements(boxes: Array) -> Array:
    measurements = to_centres(boxes)
    for i in range(len(measurements)):
        width = measurements[i, 2]
        measurements[i, ASPECT] = width / measurements[i, HEIGHT]
    return measurements


@compiled
def _measurement_noise(tracks: Array) -> Array:
    return _variances(kalman.positions(tracks), POSITION, 1e-1)


@compiled
def _variances(states: Array, share_of_height: float, aspect_deviation: float) -> Array:
    variances = np.empty((len(states), 4))
    for i in range(len(states)):
        for k in range(4):
            deviation = aspect_deviation if k == ASPECT else share_of_height * states[i, HEIGHT]
            variances[i, k] = deviation**2
    return variances
