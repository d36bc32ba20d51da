"""Where followed objects are, from two Kalman filters that fail in different ways.

The *steady* filter sees detections alone. It cannot turn between them, but no occluder can mislead it. The *nimble*
filter sees localizations too. Their errors are not independent from frame to frame, since all go back to one anchor,
so however many there are, they are weighed against the steady filter as one measurement with the latest spread.

How noisy the detector is, and how far the scene strays from steady motion, are learnt from the detections.
Noises are for centre x, centre y, width and height, in seconds and in an object's size, the root of its area.
"""

import numpy as np

from lbt_harness.contracts import Array, Origin
from lbt_harness.kit import kalman

FIRST_SPEED = np.array([1.0, 0.3, 0.2, 0.35])
STEADY_WANDER, STEADY_ACCELERATION = np.array([0.04, 0.03, 0.05, 0.04]), np.array([0.3, 0.1, 0.08, 0.18])
NIMBLE_WANDER, NIMBLE_ACCELERATION = np.array([0.1, 0.08, 0.12, 0.15]), np.array([1.0, 0.4, 0.2, 0.4])
SPREAD = np.array([1.0, 1.0, 0.7, 0.7])
"""A localizer's spread in size includes limbs, which the nimble filter averages out."""
FIRST_JITTER = 0.06
"""The detector's noise in width and height, until it is learnt."""
CENTRE_JITTER = 0.6
"""Its noise in the centre, as a share of that."""
LEARNING = 0.08
MEDIAN_SURPRISE = 0.455
"""Of a squared standard normal."""

_OBJECT = np.dtype([*kalman.FIELDS, ("anchored", np.float64, (4,)), ("doubt", np.float64, (4,))])
"""`anchored` is the variance at the last detection; `doubt`, that of the motion which localizations show since."""


class Motion:
    def __init__(self) -> None:
        self.steady, self.nimble = np.zeros(0, _OBJECT), np.zeros(0, _OBJECT)
        self.jitter, self.agitation = np.full(2, FIRST_JITTER**2), np.ones(4)

    def predict(self, dt: float) -> None:
        areas = _areas(self.steady["position"])
        for filters, wander, acceleration in (
            (self.steady, STEADY_WANDER**2 * self.agitation, STEADY_ACCELERATION**2 * self.agitation),
            (self.nimble, NIMBLE_WANDER**2, NIMBLE_ACCELERATION**2),
        ):
            least = np.maximum(filters["position"][:, 2:] / 2, 0.1)
            kalman.drift(filters, dt, areas * wander, areas * acceleration)
            filters["position"][:, 2:] = np.maximum(filters["position"][:, 2:], least)

    def localized(self, seen: Array, centres: Array, spreads: Array) -> None:
        kalman.update(self.nimble, _rows(seen), centres, spreads**2)
        self.nimble["doubt"][seen] = (SPREAD * spreads[seen]) ** 2

    def centres(self) -> Array:
        return self._blend("position")

    def detected(self, rows: Array, centres: Array, origins: Array) -> None:
        """Go on with the objects at `rows`, or new ones where that is -1, measured at `centres` unless coasted."""
        known, areas, coasted = rows >= 0, _areas(centres), origins == Origin.COASTED
        noise = areas * np.concatenate([CENTRE_JITTER**2 * self.jitter, self.jitter])
        best, old, real = np.zeros(len(rows), _OBJECT), rows[known], known & (origins == Origin.DETECTED)
        kalman.start(best, centres, noise, areas * FIRST_SPEED**2)
        steady, nimble = best.copy(), best.copy()
        steady[known], nimble[known] = self.steady[old], self.nimble[old]
        self._learn(steady[real], centres[real], noise[real])

        best["position"][known], nimble["velocity"][known] = self._blend("position")[old], self._blend("velocity")[old]
        best["pp"][known] = (self.steady["pp"] - self._weights() * self._strayed())[old]
        for filters in (best, steady):
            kalman.update(filters, _rows(known & ~coasted), centres, noise)
        steady["position"] = nimble["position"] = best["position"]
        steady["anchored"][~coasted], nimble["doubt"] = steady["pp"][~coasted], np.inf
        self.steady, self.nimble = steady, nimble

    def _strayed(self) -> Array:
        return (self.steady["pp"] - self.steady["anchored"]).clip(0)

    def _weights(self) -> Array:
        """The nimble filter's share."""
        strayed = self._strayed()
        return strayed / (strayed + self.nimble["doubt"])

    def _blend(self, field: str) -> Array:
        return self.steady[field] + self._weights() * (self.nimble[field] - self.steady[field])

    def _learn(self, filters: Array, centres: Array, noise: Array) -> None:
        """Move each noise toward the level at which half of the surprises are above the median."""
        larger = (centres - filters["position"]) ** 2 > MEDIAN_SURPRISE * (filters["pp"] + noise)
        change = np.exp(LEARNING * (larger - 0.5).sum(0) / max(1, len(larger) / 10))
        self.jitter = (self.jitter * change[2:]).clip(0.005**2, 0.3**2)
        self.agitation[:2] = (self.agitation[:2] * change[:2]).clip(0.3, 100)


def _areas(centres: Array) -> Array:
    return centres[:, 2:3] * centres[:, 3:]


def _rows(chosen: Array) -> Array:
    return np.where(chosen, np.arange(len(chosen)), -1)
