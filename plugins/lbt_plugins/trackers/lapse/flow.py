"""The scene's flow: a new track is expected to move as earlier tracks moved near its place."""

import math

import numpy as np

from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse.motion import unit_of
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import (
    FLOW_SAMPLES,
    LOG_HEIGHT,
    LOG_WIDTH,
    Scene,
    Track,
    X,
    Y,
)

SAMPLE_INTERVAL = 0.6
"""Seconds between one track's samples."""
RADIUS = 1.2
"""Of the kernel that weighs the samples, in sizes."""
PRIOR_SAMPLES = 2.0
"""The prior counts as this many samples at the very place."""
VARIANCE_SHARE = 0.3
"""The share of the samples' variance that a track starts with."""
VARIANCE_FLOOR = 0.05
"""The share of the prior variance that is added however well the samples agree."""


@compiled
def sample(track: Track, scene: Scene) -> None:
    """Add a matched track's velocity to the flow, if it has one and is due."""
    if track.hits > 1 and scene.now - track.flow_sampled >= SAMPLE_INTERVAL:
        row = scene.flow_count % FLOW_SAMPLES
        size = math.sqrt(track.area)
        for k in range(2):
            scene.flow_centres[row, k] = track.position[k]
            scene.flow_velocities[row, k] = track.velocity[k] / size
            scene.flow_velocities[row, k + 2] = track.velocity[k + 2]
        scene.flow_count += 1
        track.flow_sampled = scene.now


@compiled
def start_velocity(track: Track, scene: Scene, model: Model) -> None:
    """The velocity's mean and variance, by kernel regression on the flow with a prior of mean 0."""
    total_weight = PRIOR_SAMPLES
    sums = np.zeros(4)
    squares = np.zeros(4)
    for row in range(min(scene.flow_count, FLOW_SAMPLES)):
        dx = scene.flow_centres[row, X] - track.position[X]
        dy = scene.flow_centres[row, Y] - track.position[Y]
        weight = model.flow_weight / (1 + (dx**2 + dy**2) / (RADIUS**2 * track.area)) ** 3
        total_weight += weight
        for k in range(4):
            sums[k] += weight * scene.flow_velocities[row, k]
            squares[k] += weight * scene.flow_velocities[row, k] ** 2

    log_aspect = track.position[LOG_WIDTH] - track.position[LOG_HEIGHT]
    widening = min(max(log_aspect + 1, 0.0), 1.3)  # 0 for an upright person, and at its limit from about 4:3.
    factor = math.exp(model.aspect_exponent * widening)
    # Width has no prior speed of its own, since it follows the height.
    prior_speeds = (model.speed_x * factor, model.speed_y * factor**2, 0.0, model.speed_height * factor)
    for k in range(4):
        unit = unit_of(track, k)
        prior_variance = prior_speeds[k] ** 2
        mean = sums[k] / total_weight
        variance = (squares[k] + PRIOR_SAMPLES * prior_variance) / total_weight - mean**2
        track.velocity[k] = mean * math.sqrt(unit)
        track.pv[k] = 0.0
        track.vv[k] = VARIANCE_SHARE * (variance + VARIANCE_FLOOR * prior_variance) * unit
