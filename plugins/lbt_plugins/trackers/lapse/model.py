"""The constants of `lapse`, and what it remembers of a track and of a scene.

Coordinates are centre x, centre y, log width and log height. Distances are in an object's size, the root of its
area. Time is in seconds, and evidence in nats. The constants were fitted together; docs/lapse.md says on what.
"""

import numpy as np

from lbt_harness.kit.tracks import FIELDS

CONSTANTS = {
    # Motion: standard deviations at the start of a scene, which then learns its own.
    "acceleration_x": 0.52,
    "acceleration_y": 0.029,
    "acceleration_size": 0.043,
    "wander_x": 0.25,
    "wander_y": 0.12,
    "wander_width": 0.25,
    "wander_height": 0.094,
    "noise_centre": 0.034,
    "noise_width": 0.046,
    "noise_height": 0.0093,
    "weak_noise": 5.6,  # How much noisier a box of score 0 is.
    "damping": 0.036,
    "size_damping": 0.25,
    "lost_damping": 0.2,
    "outlier": 20.0,  # A squared distance past which a matched box moves the filter less.
    # Learning.
    "learning": 1.6,
    "prior_samples": 48.0,
    "memory": 550.0,
    "typical": 0.26,
    "persistence": 0.26,  # Detectors' errors last for several frames, so surprises may agree this much.
    "balance": 0.62,
    "damping_learning": 1.3,
    # The evidence for a match.
    "price": 6.0,
    "tail": 3.6,
    "size_tail": 4.7,
    "size_weight": 0.48,
    "volume_weight": 1.1,
    "gate": 5.0,
    "reach": 0.61,
    "unseen": 0.77,
    "unseen_time": 0.52,
    "score_weight": 10.0,
    "score_change": 1.3,
    "overlap": 1.4,
    "overlap_time": 0.61,
    "youth": 0.32,
    "outside": 4.0,
    "perspective": 0.34,
    "appearance": 4.0,
    # Motion that all boxes share.
    "camera": 0.24,
    "camera_floor": 0.0089,
    "camera_learning": 0.56,
    "camera_momentum": 0.27,
    "camera_price": 1.6,
    # Births and deaths.
    "min_score": 0.1,
    "birth": 0.658,
    "crowded_birth": 0.28,
    "probation": 0.062,
    "sure": 0.933,
    "quality": 0.37,
    "quality_time": 0.38,
    "lifetime": 2.4,
    "young_lifetime": 3.9,  # A track outlives its last sighting by at most this many times its age.
    "coast": 0.36,
    "coast_spread": 0.3,
    "speed_x": 2.1,
    "speed_y": 0.29,
    "speed_size": 0.033,
    "wide_speed": 0.39,  # Wide objects, such as vehicles, are faster.
    "flow_reach": 1.3,
    "flow_prior": 2.0,
    "flow_spread": 0.75,
}
MODEL = np.dtype([(name, np.float64) for name in CONSTANTS])

TRACK = np.dtype(
    [
        *FIELDS,
        ("surprise", np.float64, (4,)),  # The last one.
        ("quality", np.float64),  # A running mean of its scores.
        ("noted", np.float64),  # When its velocity last went into the scene's flow.
        ("sightings", np.int64),
    ],
    align=True,
)

FLOW_SAMPLES = 512
SCENE = np.dtype(
    [
        ("size", np.float64, (2,)),  # Of the image; 0 if unknown.
        ("process", np.float64, (4,)),  # The logs of learnt factors on the variances, and on the damping.
        ("noise", np.float64, (4,)),
        ("damping", np.float64),
        ("samples", np.float64),
        ("shake", np.float64, (2,)),  # The variance of the shared shift, over its starting value.
        ("pan", np.float64, (2,)),  # Shared velocity, in pixels a second.
        ("moments", np.float64, (6,)),  # Sums of 1, y, h, yy, yh and hh over detections.
        ("missed", np.float64),  # Established tracks that went missing, and how many of them came back.
        ("returned", np.float64),
        ("likeness", np.float64, (2,)),  # The mean cosine of other pairs, and of matches.
        ("compared", np.float64, (2,)),
        ("flow", np.float64, (FLOW_SAMPLES, 4)),  # Places, and the velocities seen there.
        ("flow_count", np.int64),
    ]
)
