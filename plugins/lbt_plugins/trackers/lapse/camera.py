"""Camera motion, as a shift, a zoom and an advance that all boxes share, with a filter of its own."""

import math

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse import perspective
from lbt_plugins.trackers.lapse.association import (
    CameraMotion,
)
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import (
    ADVANCE,
    ZOOM,
    Records,
    Scene,
    Track,
)

RESPONSE_TIME = 0.3
DECAY_TIMES = (0.3, 0.3, 0.3, 2.0)
"""The time constants with which its velocity follows a motion, and decays. A vehicle keeps its speed."""
MAX_LOG_ZOOM = 1.0
MAX_NIS = 9.0
MIN_SCALE = 1e-3
MAX_SCALE = 1e3


@compiled
def predict(tracks: Records[Track], scene: Scene, model: Model) -> None:
    """Move the tracks by the camera's velocity, and set the variance of the motion that remains."""
    total_area = 0.0
    count = 0
    for track in tracks:
        if not track.dormant:
            total_area += track.area
            count += 1
    scene.mean_area = total_area / max(count, 1)
    shift_density = model.camera_shift**2 * scene.mean_area
    densities = (shift_density, shift_density, model.camera_zoom**2, model.camera_advance**2)

    for k in range(4):
        scene.camera_velocity[k] *= math.exp(-scene.dt / DECAY_TIMES[k])
        scene.camera_variance[k] = densities[k] * scene.camera_scale[k] * scene.dt
    shift_x, shift_y, zoom, advance = scene.camera_velocity
    _move(tracks, (shift_x * scene.dt, shift_y * scene.dt, zoom * scene.dt, advance * scene.dt), scene)


@compiled
def _move(tracks: Records[Track], camera: CameraMotion, scene: Scene) -> None:
    for track in tracks:
        nearness = perspective.nearness(track, scene)
        log_zoom = min(max(camera[ZOOM] + camera[ADVANCE] * nearness, -MAX_LOG_ZOOM), MAX_LOG_ZOOM)
        expansion = math.expm1(log_zoom)
        for k in range(2):
            track.position[k] += camera[k] + expansion * (track.position[k] - scene.extent[k] / 2)
            track.position[k + 2] += log_zoom


@compiled
def correct(tracks: Records[Track], camera: CameraMotion, nis: Array, scene: Scene) -> None:
    """Apply the fitted motion. Its variance is steered towards a NIS of 1, in smaller steps above 4 frames a second."""
    _move(tracks, camera, scene)
    step = math.sqrt(min(4 * scene.dt, 1.0))
    for k in range(4):
        scene.camera_velocity[k] += camera[k] / (scene.dt + RESPONSE_TIME)
        scale = scene.camera_scale[k] * math.exp(step * (min(nis[k], MAX_NIS) - 1))
        scene.camera_scale[k] = min(max(scale, MIN_SCALE), MAX_SCALE)


def warp(tracks: Array, affine: Array) -> None:
    """Carry the tracks along by camera motion that was measured in the images, as a 2x3 matrix."""
    linear = affine[:, :2]
    translation = affine[:, 2]
    tracks["position"][:, :2] = tracks["position"][:, :2] @ linear.T + translation
    tracks["position"][:, 2:] += np.log(abs(np.linalg.det(linear))) / 2
    tracks["velocity"][:, :2] = tracks["velocity"][:, :2] @ linear.T
    tracks["rest_box"] = (tracks["rest_box"].reshape(-1, 2) @ linear.T + translation).reshape(-1, 4)
