"""The noise models among which each scene and object chooses.

They differ in how good the detector is, how steady the motion, and how far the localizer can be trusted. Noises are
standard deviations of centre x, centre y, log width and log height. Lengths are in sizes, an object's size being the
root of its area, and time is in seconds.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from lbt_harness.contracts import Array

Four = tuple[float, float, float, float]

VARIANCES = ("detection", "random_walk", "acceleration", "localization", "drift")
MODEL = np.dtype([(name, np.float64) for name in (*VARIANCES, "damping", "outlier", "jump", "dof", "log_prior")])


@dataclass(frozen=True)
class Noise:
    detection: Four = (0.012, 0.015, 0.05, 0.02)
    low_score: float = 3.0
    """At a score of 0, a detection's noise is larger by this many times itself."""
    detector_levels: tuple[float, ...] = (0.15, 0.5, 1.2, 3)
    """Factors on it, one to a model."""

    random_walk: Four = (0.04, 0.03, 0.17, 0.03)
    acceleration: Four = (0.3, 0.08, 0.08, 0.08)
    """White noise in the velocity and in the acceleration, as roots of spectral densities."""
    motion_levels: tuple[float, ...] = (0.2, 0.6, 1.7, 8)
    """Factors on both."""
    damping: Four = (0.02, 0.06, 0.12, 0.06)
    """The rates at which velocities decay."""
    first_speed: Four = (1.7, 0.5, 0.35, 0.35)
    """The uncertainty of a new object's velocity."""

    localization: Four = (0.6, 0.35, 0.35, 0.35)
    drift: Four = (1.0, 1.0, 1.0, 1.0)
    """In a localization's own spreads: its error from frame to frame, and how far its bias drifts in a second."""
    localizer_levels: tuple[float, ...] = (0.4, 1.2, 3.5)
    """Factors on both."""

    outlier: float = 0.1
    """The share of a localization's squared innovation that is added to its variance."""
    jump: float = 0.01
    """The share of a detection's that is added to the prediction's."""
    dof: float = 4.0
    """Degrees of freedom of the Student-t distribution by which a model's predictions are judged."""
    level_prior: float = 0.17
    """The log prior of a model falls by this times the squared logarithm of each of its levels."""
    scene_samples: float = 30.0
    scene_memory: float = 300.0
    """The scene's evidence counts as so many detections at most, and is the mean of about so many."""
    own_weight: float = 0.7
    own_memory: float = 3.0
    """An object's own detections count by this weight, and fade in so many seconds."""

    def models(self) -> Array:
        """A `MODEL` for each coordinate and each combination of levels."""
        levels = np.array(list(product(self.detector_levels, self.motion_levels, self.localizer_levels)))
        detector, motion, localizer = levels.T
        models = np.zeros((4, len(levels)), MODEL)
        models["detection"] = np.outer(self.detection, detector) ** 2
        models["random_walk"] = np.outer(self.random_walk, motion) ** 2
        models["acceleration"] = np.outer(self.acceleration, motion) ** 2
        models["localization"] = np.outer(self.localization, localizer) ** 2
        models["drift"] = np.outer(self.drift, localizer) ** 2
        models["damping"] = np.array(self.damping)[:, None]
        models["outlier"] = self.outlier
        models["jump"] = self.jump
        models["dof"] = self.dof
        models["log_prior"] = -self.level_prior * (np.log(levels) ** 2).sum(1)
        return models


NOISE = Noise()
