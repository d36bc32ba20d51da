"""Offline steps on finished tracks: filling gaps, and smoothing."""

import numpy as np

from lbt_harness.contracts import Array, Origin, Table, Tracks
from lbt_harness.kit import kalman
from lbt_harness.kit.boxes import to_centres, to_corners
from lbt_harness.kit.compiled import compiled

# The smoother's model. An object's size is the root of its box's area.
MEASUREMENT = 0.03
"""The standard deviation of a box's centre, width and height, in sizes."""
ACCELERATION = 0.35
"""The root of the spectral density of white noise in their accelerations, in sizes / s^1.5."""
FIRST_SPEED = 2.0
"""The standard deviation of a new track's velocities, in sizes / s."""


def fill_gaps(results: Table, frames: Array, times: Array, longest: float) -> Table:
    """Interpolate each track over the `frames` that it skips, where the `times` either side are within `longest`."""
    rows = results[np.argsort(results.ids, kind="stable")]
    places = frames.searchsorted(rows.frames)  # Each row's place in `frames`.
    row_times = times[places]

    # How many rows to add between each row and the next.
    same_track = np.diff(rows.ids) == 0
    short_enough = np.diff(row_times) <= longest
    counts = np.where(same_track & short_enough, np.diff(places) - 1, 0)

    # For each added row: the rows either side of its gap, and its own place.
    before = np.repeat(np.arange(len(counts)), counts)
    after = before + 1
    added_earlier = counts.cumsum() - counts
    place_in_gap = np.arange(len(before)) - added_earlier[before]
    added_places = places[before] + 1 + place_in_gap

    start = rows[before]
    end = rows[after]
    elapsed = times[added_places] - row_times[before]
    duration = row_times[after] - row_times[before]
    share = elapsed / np.where(duration > 0, duration, 1)  # Frames may share a time.
    boxes = start.boxes + share[:, None] * (end.boxes - start.boxes)
    origins = np.full(len(before), Origin.INTERPOLATED)
    added = Tracks.of(start.ids, boxes, np.minimum(start.scores, end.scores), start.classes, origins)
    return Table.join([results, Table.of(frames[added_places], added)])


def smooth(results: Table, frames: Array, times: Array, longest: float = 1.5) -> Table:
    """Smooth each track both ways (Rauch, Tung and Striebel), then fill gaps of up to `longest` seconds."""
    order = np.argsort(results.ids, kind="stable")
    centres = to_centres(results.boxes[order])
    row_times = times[frames.searchsorted(results.frames[order])]
    filters = np.zeros(len(order), np.dtype(kalman.FIELDS))
    smoothed = smooth_centres(filters, results.ids[order], row_times, centres)
    smoothed[:, 2:] = np.maximum(smoothed[:, 2:], centres[:, 2:] / 2)  # No box may shrink to nothing.
    results = results.copy()
    results.boxes[order] = to_corners(smoothed)
    return fill_gaps(results, frames, times, longest)


@compiled
def smooth_centres(filters: Array, ids: Array, times: Array, centres: Array) -> Array:
    """Rows are sorted by id and then time. `filters` is scratch space, one for each row."""
    predictions = _filter_forwards(filters, ids, times, centres)
    for i in range(len(ids) - 2, -1, -1):
        if ids[i] != ids[i + 1]:
            continue
        state = filters[i]
        predicted = predictions[i + 1]
        smoothed = filters[i + 1]
        dt = times[i + 1] - times[i]
        for k in range(4):  # x = x + P F' P_predicted^-1 (x_smoothed - x_predicted), from right to left
            dx = smoothed.position[k] - predicted.position[k]
            dv = smoothed.velocity[k] - predicted.velocity[k]
            determinant = predicted.pp[k] * predicted.vv[k] - predicted.pv[k] ** 2
            weighted_dx = (predicted.vv[k] * dx - predicted.pv[k] * dv) / determinant  # times P_predicted^-1
            weighted_dv = (predicted.pp[k] * dv - predicted.pv[k] * dx) / determinant
            weighted_dv += dt * weighted_dx  # times F'
            state.position[k] += state.pp[k] * weighted_dx + state.pv[k] * weighted_dv  # times P
            state.velocity[k] += state.pv[k] * weighted_dx + state.vv[k] * weighted_dv
    return kalman.positions(filters)


@compiled
def _filter_forwards(filters: Array, ids: Array, times: Array, centres: Array) -> Array:
    """Leaves each row's filtered state in `filters`, and returns the states as predicted before each update."""
    predictions = filters.copy()
    first_row = np.zeros(1, np.int64)
    no_random_walk = np.zeros((1, 4))
    for i in range(len(ids)):
        state = filters[i : i + 1]
        measurement = centres[i : i + 1]
        area = np.full((1, 4), centres[i, 2] * centres[i, 3])
        if i == 0 or ids[i] != ids[i - 1]:
            kalman.start(state, measurement, area * MEASUREMENT**2, area * FIRST_SPEED**2)
        else:
            filters[i] = filters[i - 1]
            kalman.drift(state, times[i] - times[i - 1], no_random_walk, area * ACCELERATION**2)
            predictions[i] = filters[i]
            kalman.update(state, first_row, measurement, area * MEASUREMENT**2)
    return predictions
