"""Where followed objects are, from two constant-velocity Kalman filters that fail in different ways.

The filter `by_detections` sees detections alone. It cannot turn between them, but no occluder can mislead it. The
filter `by_localizations` sees localizations too. Their errors are not independent from frame to frame, since all go
back to one anchor, so however many there are, they are weighed against the first filter as one measurement with the
latest variance.

The detector's measurement noise, and the process noise of the first filter, are learnt from its innovations. Noises are
standard deviations of centre x, centre y, width and height, in seconds and in an object's size, the root of its area.
"""

from dataclasses import dataclass

import numpy as np

from lbt_harness.contracts import Array, Origin
from lbt_harness.kit import kalman


@dataclass(frozen=True)
class ProcessNoise:
    """White noise in the velocity, which makes the position a random walk, and in the acceleration."""

    velocity: Array
    acceleration: Array


DETECTIONS_NOISE = ProcessNoise(np.array([0.04, 0.03, 0.05, 0.04]), np.array([0.3, 0.1, 0.08, 0.18]))
LOCALIZATIONS_NOISE = ProcessNoise(np.array([0.1, 0.08, 0.12, 0.15]), np.array([1.0, 0.4, 0.2, 0.4]))
INITIAL_SPEED = np.array([1.0, 0.3, 0.2, 0.35])
"""The uncertainty of a new object's velocity."""
SPREAD_SHARE = np.array([1.0, 1.0, 0.7, 0.7])
"""How much of a localizer's spread counts. In size it includes limbs, which the filter averages out."""
INITIAL_SIZE_NOISE = 0.06
"""The detector's measurement noise in width and height, until it is learnt."""
CENTRE_SHARE = 0.6
"""Its noise in the centre, as a share of that."""
LEARNING_RATE = 0.08
MEDIAN_INNOVATION = 0.455
"""The median of a squared standard normal."""

_FILTER = np.dtype(kalman.FIELDS)


class Motion:
    def __init__(self) -> None:
        self.by_detections = np.zeros(0, _FILTER)
        self.by_localizations = np.zeros(0, _FILTER)
        self.variance_when_detected: Array = np.zeros((0, 4))
        self.localization_variance: Array = np.zeros((0, 4))
        """Of the motion that localizations show since the last detection. It is infinite while there are none."""
        self.size_variance = np.full(2, INITIAL_SIZE_NOISE**2)
        """The detector's, as learnt."""
        self.process_scale = np.ones(4)
        """The learnt factor on the variances of `DETECTIONS_NOISE`."""

    def predict(self, dt: float) -> None:
        areas = _areas(self.by_detections["position"])
        _predict(self.by_detections, dt, areas, DETECTIONS_NOISE, self.process_scale)
        _predict(self.by_localizations, dt, areas, LOCALIZATIONS_NOISE, np.ones(4))

    def localized(self, seen: Array, centres: Array, spreads: Array) -> None:
        kalman.update(self.by_localizations, _rows(seen), centres, spreads**2)
        self.localization_variance[seen] = (SPREAD_SHARE * spreads[seen]) ** 2

    def centres(self) -> Array:
        return self._blend("position")

    def detected(self, rows: Array, centres: Array, origins: Array) -> None:
        """Go on with the objects at `rows`, or new ones where that is -1, measured at `centres` unless coasted."""
        is_known = rows >= 0
        is_measured = origins != Origin.COASTED
        known = rows[is_known]
        areas = _areas(centres)
        measurement_variance = areas * np.concatenate([CENTRE_SHARE**2 * self.size_variance, self.size_variance])
        newborn = np.zeros(len(rows), _FILTER)
        kalman.start(newborn, centres, measurement_variance, areas * INITIAL_SPEED**2)

        by_detections = newborn.copy()
        by_detections[is_known] = self.by_detections[known]
        learn_from = is_known & (origins == Origin.DETECTED)
        self._learn(by_detections[learn_from], centres[learn_from], measurement_variance[learn_from])
        kalman.update(by_detections, _rows(is_known & is_measured), centres, measurement_variance)

        by_localizations = newborn.copy()
        by_localizations[is_known] = self.by_localizations[known]
        by_localizations["velocity"][is_known] = self._blend("velocity")[known]

        # Both filters go on from the best estimate: their blend, corrected by the detection.
        best = newborn
        best["position"][is_known] = self._blend("position")[known]
        best["pp"][is_known] = (self.by_detections["pp"] - self._gain() * self._drift_variance())[known]
        kalman.update(best, _rows(is_known & is_measured), centres, measurement_variance)
        by_detections["position"] = best["position"]
        by_localizations["position"] = best["position"]

        variance_when_detected = by_detections["pp"].copy()
        variance_when_detected[is_known & ~is_measured] = self.variance_when_detected[rows[is_known & ~is_measured]]
        self.by_detections = by_detections
        self.by_localizations = by_localizations
        self.variance_when_detected = variance_when_detected
        self.localization_variance = np.full((len(rows), 4), np.inf)

    def _drift_variance(self) -> Array:
        """How much the first filter's variance has grown since the last detection."""
        return (self.by_detections["pp"] - self.variance_when_detected).clip(0)

    def _gain(self) -> Array:
        """The Kalman gain of the localizations, taken as one measurement of that drift."""
        drift = self._drift_variance()
        return drift / (drift + self.localization_variance)

    def _blend(self, field: str) -> Array:
        return self.by_detections[field] + self._gain() * (self.by_localizations[field] - self.by_detections[field])

    def _learn(self, filters: Array, centres: Array, measurement_variance: Array) -> None:
        """Move each noise toward the level at which half of the normalised innovations are above their median.

        Innovations in size are put down to the detector, and those of the centre to the motion.
        """
        innovations = centres - filters["position"]
        is_large = innovations**2 > MEDIAN_INNOVATION * (filters["pp"] + measurement_variance)
        change = np.exp(LEARNING_RATE * (is_large - 0.5).sum(0) / max(1, len(is_large) / 10))
        self.size_variance = (self.size_variance * change[2:]).clip(0.005**2, 0.3**2)
        self.process_scale[:2] = (self.process_scale[:2] * change[:2]).clip(0.3, 100)


def _predict(filters: Array, dt: float, areas: Array, noise: ProcessNoise, scale: Array) -> None:
    least_size = np.maximum(filters["position"][:, 2:] / 2, 0.1)
    kalman.drift(filters, dt, areas * (noise.velocity**2 * scale), areas * (noise.acceleration**2 * scale))
    filters["position"][:, 2:] = np.maximum(filters["position"][:, 2:], least_size)


def _areas(centres: Array) -> Array:
    return centres[:, 2:3] * centres[:, 3:]


def _rows(chosen: Array) -> Array:
    """For `kalman.update`: each chosen filter takes its own row, and the others none."""
    return np.where(chosen, np.arange(len(chosen)), -1)
