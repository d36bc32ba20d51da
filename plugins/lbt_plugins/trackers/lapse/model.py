"""The constants of `lapse`, and what it remembers of a track and of a scene.

Coordinates are centre x, centre y, log width and log height. Distances are in an object's size, the root of its
area. Time is in seconds, and evidence in nats. The constants were fitted together; docs/lapse.md says on what.
"""

import numpy as np

from lbt_harness.kit.tracks import FIELDS

CONSTANTS = {
    # Motion: standard deviations at the start of a scene, which then learns its own.
    "acceleration_x": 0.25,
    "acceleration_y": 0.1,
    "acceleration_size": 0.03,
    "wander_x": 0.08,
    "wander_y": 0.05,
    "wander_width": 0.1,
    "wander_height": 0.04,
    "noise_centre": 0.025,
    "noise_width": 0.05,
    "noise_height": 0.025,
    "weak_noise": 3.0,  # How much noisier a box of score 0 is.
    "damping": 0.1,
    "size_damping": 1.0,
    "lost_damping": 0.2,
    "outlier": 12.0,  # A squared distance past which a matched box moves the filter less.
    # Learning.
    "learning": 3.0,
    "prior_samples": 30.0,
    "memory": 600.0,
    "typical": 0.35,
    "persistence": 0.15,  # Detectors' errors last for several frames, so surprises may agree this much.
    "balance": 1.0,
    "damping_learning": 2.0,
    # The evidence for a match.
    "price": 3.0,
    "tail": 4.0,
    "size_tail": 4.0,
    "size_weight": 0.8,
    "volume_weight": 0.9,
    "gate": 4.0,
    "reach": 0.4,
    "unseen": 1.0,
    "unseen_time": 0.3,
    "score_weight": 3.0,
    "score_change": 1.5,
    "overlap": 3.0,
    "overlap_time": 0.5,
    "youth": 1.0,
    "outside": 3.0,
    "perspective": 0.7,
    "appearance": 4.0,
    # Motion that all boxes share.
    "camera": 0.15,
    "camera_floor": 0.02,
    "camera_learning": 0.15,
    "camera_momentum": 0.3,
    "camera_price": 2.0,
    # Births and deaths.
    "min_score": 0.1,
    "birth": 0.6,
    "crowded_birth": 0.3,
    "probation": 0.15,
    "sure": 0.9,
    "quality": 0.3,
    "quality_time": 0.5,
    "lifetime": 2.2,
    "young_lifetime": 4.0,  # A track outlives its last sighting by at most this many times its age.
    "coast": 0.3,
    "coast_spread": 0.2,
    "speed_x": 0.8,
    "speed_y": 0.35,
    "speed_size": 0.08,
    "wide_speed": 0.5,  # Wide objects, such as vehicles, are faster.
    "flow_reach": 1.5,
    "flow_prior": 1.0,
    "flow_spread": 1.0,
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
