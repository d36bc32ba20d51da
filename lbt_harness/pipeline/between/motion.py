"""Where followed objects are, by multiple-model adaptive estimation.

Each coordinate of each object has a bank of Kalman filters, one for each noise model. A model is weighed by how well
it has predicted the detections, in this scene and of this object. So a localization counts for much where the detector
has proved rough or the motion erratic, and for little where the motion model alone has done as well.
"""

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.kit.boxes import from_log_centres, log_variances, to_log_centres
from lbt_harness.kit.matching import taken
from lbt_harness.pipeline.between import filters, models


class Motion:
    def __init__(self) -> None:
        self.noise = models.NOISE
        self.models = self.noise.models()
        self.filters = np.zeros((0, *self.models.shape), filters.FILTER)
        self.weights: Array = np.zeros(self.filters.shape)
        self.evidence: Array = np.zeros(self.filters.shape)
        """The fading sum of the log-likelihoods of each object's detections."""
        self.scene_evidence: Array = np.zeros(self.models.shape)
        """Their mean over all objects."""
        self.samples = 0
        self.undetected_for: Array = np.zeros(0)
        self.unlocalized_for: Array = np.zeros(0)
        """Seconds since each object's last detection, and since that or its last localization."""
        self._mix()

    @property
    def sizes(self) -> Array:
        return np.exp(self.positions[:, 2:].mean(1))

    def spreads(self) -> Array:
        """The standard deviations of centre, width and height, in pixels."""
        spreads = np.sqrt(self.variances)
        spreads[:, 2:] *= np.exp(self.positions[:, 2:])
        return spreads

    def unseen_deviations(self) -> Array:
        """How far, in sizes, each centre may have strayed from the prediction in ways that a localizer would see."""
        return np.sqrt(self.unseen_variances[:, :2].max(1).clip(0)) / self.sizes

    def log_noise(self, weights: Array) -> Array:
        """For each of `VARIANCES` and each coordinate, the mean of its logarithm over the models."""
        logarithms = np.log([self.models[name] for name in models.VARIANCES])
        return np.einsum("...km,vkm->...vk", weights, logarithms)

    def scene_weights(self) -> Array:
        """The models' weights for an object of which nothing is known."""
        return self._weights(np.zeros(self.models.shape))

    def reverse(self) -> None:
        """Let time run backward from here."""
        for field in ("velocity", "pv", "vb"):
            self.filters[field] *= -1

    def predict(self, dt: float, camera_shift: Array) -> None:
        self.undetected_for += dt
        self.unlocalized_for += dt
        shift = np.array([*camera_shift, 0.0, 0.0])
        filters.predict(self.filters, dt, shift, units_of(self.positions), self.models)
        self._mix()

    def localized(self, rows: Array, boxes: Array, spreads: Array) -> None:
        if not len(rows):
            return
        positions = to_log_centres(boxes)
        variances = log_variances(boxes, spreads)
        filters.localize(self.filters, rows, positions, variances, self.unlocalized_for[rows], self.models)
        self.unlocalized_for[rows] = 0
        self._mix()

    def move(self, rows: Array, boxes: Array) -> None:
        """Put the objects at `rows` in these boxes, and leave their velocities and covariances alone."""
        self.filters["position"][rows] += (to_log_centres(boxes) - self.positions[rows])[:, :, None]

    def detected(self, rows: Array, boxes: Array, scores: Array, is_detected: Array) -> None:
        """Go on with the objects at `rows`, and with new ones where that is -1. The others are forgotten."""
        self.filters = taken(self.filters, rows, 0)
        self.evidence = taken(self.evidence, rows, 0)
        self.undetected_for = taken(self.undetected_for, rows, 0)
        self.unlocalized_for = taken(self.unlocalized_for, rows, 0)
        positions = to_log_centres(boxes)
        units = units_of(positions)
        noise = units * low_score_factors(scores)

        new = np.flatnonzero(rows < 0)
        self.filters["position"][new] = positions[new, :, None]
        self.filters["pp"][new] = noise[new, :, None] * self.models["detection"]
        self.filters["vv"][new] = (units[new] * np.square(self.noise.first_speed))[:, :, None]

        known = np.flatnonzero((rows >= 0) & is_detected)
        self._weigh(known, filters.detect(self.filters, known, positions[known], noise[known], self.models))
        self._mix()

        anchored = np.concatenate([new, known])
        filters.anchor(self.filters, anchored, self.positions)
        self.undetected_for[anchored] = 0
        self.unlocalized_for[anchored] = 0

    def _weigh(self, rows: Array, log_likelihoods: Array) -> None:
        noise = self.noise
        if len(rows):
            self.samples += len(rows)
            step = len(rows) / min(self.samples, max(noise.scene_memory, len(rows)))
            self.scene_evidence += step * (log_likelihoods.mean(0) - self.scene_evidence)
            kept = np.exp(-self.undetected_for[rows] / noise.own_memory)
            self.evidence[rows] = kept[:, None, None] * self.evidence[rows] + log_likelihoods
        self.weights = self._weights(self.evidence)

    def _weights(self, own_evidence: Array) -> Array:
        scene = self.models["log_prior"] + min(self.samples, self.noise.scene_samples) * self.scene_evidence
        log_weights = scene + self.noise.own_weight * own_evidence
        weights: Array = np.exp(log_weights - log_weights.max(-1, keepdims=True))
        return weights / weights.sum(-1, keepdims=True)

    def _mix(self) -> None:
        self.positions, self.variances, self.unseen_variances = filters.mixed(self.filters, self.weights)
        self.boxes = from_log_centres(self.positions)


def low_score_factors(scores: Array) -> Array:
    """On the variance of each detection, as a column."""
    return (1 + models.NOISE.low_score * (1 - scores.clip(0, 1)))[:, None] ** 2


def units_of(positions: Array) -> Array:
    """For each coordinate, the variance of one size of the object."""
    units = np.ones((len(positions), 4))
    units[:, :2] = np.exp(positions[:, 2:3] + positions[:, 3:])
    return units
