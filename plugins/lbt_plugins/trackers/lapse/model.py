"""The constants of `lapse`, and what it remembers of a track and of a scene.

Coordinates are centre x, centre y, log width and log height. Distances are in an object's size, the root of its
area. Time is in seconds, and evidence in nats. The constants were fitted together; docs/lapse.md says on what.
"""

import numpy as np

from lbt_harness.kit.tracks import FIELDS

CONSTANTS = {
    # Motion: standard deviations at the start of a scene, which then learns its own.
    "acceleration_x": 0.68,
    "acceleration_y": 0.035,
    "acceleration_size": 0.049,
    "wander_x": 0.28,
    "wander_y": 0.13,
    "wander_width": 0.28,
    "wander_height": 0.1,
    "noise_centre": 0.023,
    "noise_width": 0.038,
    "noise_height": 0.011,
    "weak_noise": 4.1,  # How much noisier a box of score 0 is.
    "damping": 0.033,
    "size_damping": 0.08,
    "lost_damping": 0.25,
    "outlier": 18.0,  # A squared distance past which a matched box moves the filter less.
    # Learning.
    "learning": 3.1,
    "prior_samples": 85.0,
    "memory": 450.0,
    "typical": 0.25,
    "persistence": 0.3,  # Detectors' errors last for several frames, so surprises may agree this much.
    "balance": 0.5,
    "damping_learning": 0.94,
    # The evidence for a match.
    "price": 5.2,
    "tail": 4.4,
    "size_tail": 6.4,
    "size_weight": 0.52,
    "volume_weight": 1.3,
    "gate": 4.1,
    "reach": 0.45,
    "unseen": 1.5,
    "unseen_time": 0.32,
    "score_weight": 6.0,
    "score_change": 1.3,
    "overlap": 1.7,
    "overlap_time": 0.6,
    "outside": 7.6,
    "perspective": 0.24,
    "appearance": 4.0,
    # Motion that all boxes share.
    "camera": 0.67,
    "camera_floor": 0.0088,
    "camera_learning": 0.8,
    "camera_momentum": 0.35,
    "camera_price": 1.7,
    # Births and deaths.
    "min_score": 0.1,
    "birth": 0.62,
    "crowded_birth": 0.2,
    "probation": 0.058,
    "sure": 0.94,
    "quality": 0.32,
    "quality_time": 0.43,
    "lifetime": 2.5,
    "young_lifetime": 2.1,  # A track outlives its last sighting by at most this many times its age.
    "coast": 0.82,
    "coast_spread": 0.6,
    "speed_x": 1.2,
    "speed_y": 0.29,
    "speed_size": 0.051,
    "wide_speed": 0.33,  # Wide objects, such as vehicles, are faster.
    "flow_reach": 0.83,
    "flow_prior": 1.7,
    "flow_spread": 0.25,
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
