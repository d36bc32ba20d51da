"""Offline steps on finished tracks: filling gaps, and smoothing."""

import numpy as np

from lbt_harness.contracts import Array, Origin, Table, Tracks
from lbt_harness.kit import kalman
from lbt_harness.kit.boxes import to_centres, to_corners
from lbt_harness.kit.compiled import compiled

MEASUREMENT, ACCELERATION, FIRST_SPEED = 0.03, 0.35, 2.0
"""The smoother's model, in object sizes and seconds."""


def fill_gaps(results: Table, frames: Array, times: Array, longest: float) -> Table:
    """Interpolate each track over the `frames` that it skips, where the `times` either side are within `longest`."""
    rows = results[np.argsort(results.ids, kind="stable")]
    places = frames.searchsorted(rows.frames)
    missing = (np.diff(places) - 1) * (np.diff(rows.ids) == 0) * (np.diff(times[places]) <= longest)
    before = np.repeat(np.arange(len(missing)), missing)
    filled = places[before] + 1 + np.arange(len(before)) - (missing.cumsum() - missing)[before]
    start, end = rows[before], rows[before + 1]
    share = (times[filled] - times[places[before]]) / (times[places[before + 1]] - times[places[before]])
    boxes = start.boxes + share[:, None] * (end.boxes - start.boxes)
    origins = np.full(len(before), Origin.INTERPOLATED)
    added = Tracks.of(start.ids, boxes, np.minimum(start.scores, end.scores), start.classes, origins)
    return Table.join([results, Table.of(frames[filled], added)])


def smooth(results: Table, frames: Array, times: Array, longest: float = 1.5) -> Table:
    """Smooth each track both ways (Rauch, Tung and Striebel), then fill gaps of up to `longest` seconds."""
    order = np.argsort(results.ids, kind="stable")
    centres, when = to_centres(results.boxes[order]), times[frames.searchsorted(results.frames[order])]
    smoothed = smooth_centres(np.zeros(len(order), np.dtype(kalman.FIELDS)), results.ids[order], when, centres)
    smoothed[:, 2:] = np.maximum(smoothed[:, 2:], centres[:, 2:] / 2)
    results = results.copy()
    results.boxes[order] = to_corners(smoothed)
    return fill_gaps(results, frames, times, longest)


@compiled
def smooth_centres(filters: Array, ids: Array, times: Array, centres: Array) -> Array:
    """Rows are sorted by id and then time. `filters` is scratch space, one for each row."""
    priors, own_row = filters.copy(), np.zeros(1, np.int64)
    for i in range(len(ids)):
        now, seen = filters[i : i + 1], centres[i : i + 1]
        area = np.full((1, 4), centres[i, 2] * centres[i, 3])
        if i == 0 or ids[i] != ids[i - 1]:
            kalman.start(now, seen, area * MEASUREMENT**2, area * FIRST_SPEED**2)
        else:
            filters[i] = filters[i - 1]
            kalman.drift(now, times[i] - times[i - 1], area * 0.0, area * ACCELERATION**2)
            priors[i] = filters[i]
            kalman.update(now, own_row, seen, area * MEASUREMENT**2)
    for i in range(len(ids) - 2, -1, -1):
        if ids[i] == ids[i + 1]:
            f, prior, later, dt = filters[i], priors[i + 1], filters[i + 1], times[i + 1] - times[i]
            for k in range(4):
                dx, dv = later.position[k] - prior.position[k], later.velocity[k] - prior.velocity[k]
                determinant = prior.pp[k] * prior.vv[k] - prior.pv[k] ** 2
                a, b = (
                    (prior.vv[k] * dx - prior.pv[k] * dv) / determinant,
                    (prior.pp[k] * dv - prior.pv[k] * dx) / determinant,
                )
                f.position[k] += f.pp[k] * a + f.pv[k] * (dt * a + b)
                f.velocity[k] += f.pv[k] * a + f.vv[k] * (dt * a + b)
    return kalman.positions(filters)
