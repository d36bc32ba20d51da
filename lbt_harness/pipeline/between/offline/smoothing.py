"""The path of greatest posterior through a track's detections and localizations, by robust least squares.

The model is that of `filters`, with one bias for the forward pass and one for the backward pass. A bias starts anew at
each detection, and the far detection shows how much it has drifted, so that drift is taken out of the whole gap.
"""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.sparse import csr_array, diags_array, vstack

from lbt_harness.contracts import Array
from lbt_harness.pipeline.between.models import VARIANCES

ROW = np.dtype(
    [
        ("time", np.float64),
        ("begins", np.bool_),  # It is the first row of a path.
        ("detected", np.float64, (4,)),  # Positions are NaN where there is none.
        ("shown", np.float64, (4,)),
        ("localized", np.float64, (2, 4)),  # Forward and backward.
        ("localized_variance", np.float64, (2, 4)),  # That of the pass's next localization.
        *((name, np.float64, (4,)) for name in VARIANCES),
    ]
)
"""One frame of one object."""
POSITION, VELOCITY, FORWARD_BIAS, BACKWARD_BIAS = range(4)
UNKNOWNS = 4
ROUNDS = 3
DOF = 4.0
"""Residuals have a Student-t distribution, so a pass that has strayed counts for little."""
MOST_DOUBT = 3.0
"""But a detection's variance grows by this many times itself at most. Where a track jumps, the motion gives way."""
VAGUE = 1e6
"""The variance, in pixels, of a prior that only keeps the equations regular."""
WINDOW = 25_000
MARGIN = 50
"""To bound the memory, so many rows are solved at once, together with those of so many detections on either side."""


class Equations:
    """Each says that a sum of unknowns, times their coefficients, is a value, with some variance."""

    def __init__(self, row_count: int) -> None:
        self._unknowns = UNKNOWNS * row_count
        self._matrices: list[csr_array] = []
        self._values: list[Array] = []
        self._variances: list[Array] = []
        self._most_added: list[Array] = []

    def add(
        self,
        terms: list[tuple[Array, int, Array | float]],
        value: Array | float,
        variance: Array,
        most_doubt: float = np.inf,
    ) -> None:
        """A term has the rows, which of their unknowns, and its coefficient."""
        count = len(variance)
        columns = np.column_stack([UNKNOWNS * rows + unknown for rows, unknown, _ in terms])
        coefficients = np.column_stack([np.broadcast_to(coefficient, count) for *_, coefficient in terms])
        starts = len(terms) * np.arange(count + 1)
        self._matrices.append(csr_array((coefficients.ravel(), columns.ravel(), starts), (count, self._unknowns)))
        self._values.append(np.broadcast_to(value, count))
        self._variances.append(variance)
        self._most_added.append(most_doubt * variance)

    def solved(self) -> Array:
        """By iteratively reweighted least squares. No equation spans more than two rows, so the system is banded."""
        matrix = vstack(self._matrices, format="csr")
        values = np.concatenate(self._values)
        variances = np.concatenate(self._variances)
        most_added = np.concatenate(self._most_added)
        residuals = np.zeros(len(values))
        for _ in range(ROUNDS):
            added = np.minimum(residuals**2 / DOF, most_added)
            weighted = matrix.T @ diags_array(1 / (variances + added))  # A' W
            normal = weighted @ matrix  # A' W A
            bands = np.zeros((2 * UNKNOWNS, self._unknowns))
            for offset in range(min(len(bands), self._unknowns)):
                bands[offset, : self._unknowns - offset] = normal.diagonal(offset)
            bands[0] += 1 / VAGUE
            solution: Array = solveh_banded(bands, weighted @ values, lower=True)
            residuals = matrix @ solution - values
        return solution.reshape(-1, UNKNOWNS)


def smoothed(rows: Array) -> Array:
    """The position in each `ROW`. Positions are to be near 0."""
    positions = np.empty((len(rows), 4))
    detected = np.flatnonzero(~np.isnan(rows["detected"][:, 0]))
    for start in range(0, len(rows), WINDOW):
        stop = min(start + WINDOW, len(rows))
        earlier = detected[: detected.searchsorted(start)]
        later = detected[detected.searchsorted(stop) :]
        first = earlier[-MARGIN] if len(earlier) >= MARGIN else 0
        end = later[MARGIN] + 1 if len(later) > MARGIN else len(rows)
        window = rows[first:end].copy()
        window["begins"][0] = True
        for k in range(4):
            positions[start:stop, k] = _equations(window, k).solved()[start - first : stop - first, POSITION]
    return positions


def _equations(rows: Array, k: int) -> Equations:
    """Of coordinate `k`."""
    equations = Equations(len(rows))
    is_detected = ~np.isnan(rows["detected"][:, k])
    detected = np.flatnonzero(is_detected)
    equations.add(
        [(detected, POSITION, 1.0)], rows["detected"][detected, k], rows["detection"][detected, k], MOST_DOUBT
    )

    later = np.flatnonzero(~rows["begins"])
    earlier = later - 1
    dt = np.maximum(rows["time"][later] - rows["time"][earlier], 1e-4)
    acceleration = rows["acceleration"][later, k] * dt
    equations.add([(later, VELOCITY, 1.0), (earlier, VELOCITY, -1.0)], 0.0, acceleration)
    step = [(later, POSITION, 1.0), (earlier, POSITION, -1.0), (later, VELOCITY, -dt / 2), (earlier, VELOCITY, -dt / 2)]
    equations.add(step, 0.0, rows["random_walk"][later, k] * dt + acceleration * dt**2 / 12)

    for direction, (bias, here, before) in enumerate([(FORWARD_BIAS, later, earlier), (BACKWARD_BIAS, earlier, later)]):
        positions = rows["localized"][:, direction, k]
        variances = rows["localized_variance"][:, direction, k]
        seen = np.flatnonzero(~np.isnan(positions))
        noise = rows["localization"][seen, k] * variances[seen]
        equations.add([(seen, POSITION, 1.0), (seen, bias, 1.0)], positions[seen], noise)

        # After a detection, the bias drifts from the error of the box that was shown, and else from its last value.
        drift = rows["drift"][here, k] * variances[here] * dt
        anew = is_detected[before]
        shown = rows["shown"][before[anew], k]
        equations.add([(here[anew], bias, 1.0), (before[anew], POSITION, 1.0)], shown, drift[anew])
        equations.add([(here[~anew], bias, 1.0), (before[~anew], bias, -1.0)], 0.0, drift[~anew])
    return equations
