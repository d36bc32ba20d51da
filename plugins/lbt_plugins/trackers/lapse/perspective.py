"""Perspective: a box that grows has come nearer, so it has also moved in the image.

Before a camera that drives forward, it moves outwards from the centre. On a ground plane seen from above, it moves
down. A dancer who crouches does neither. So each scene's coupling is learnt, by regression over its matches.
"""

import math

from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import (
    LOG_HEIGHT,
    Detection,
    Records,
    Scene,
    Track,
    X,
)

MAX_GROWTH = 1.5
"""The largest change in log height that is followed in one step."""
PRIOR_SQUARES = 4.0
"""The coupling starts at 0, with this weight."""
OUTLIER_DEVIATIONS = 2.0
"""A match that is further off than this counts for less."""

Change = tuple[float, float, float]
"""In x, y and log width."""


@compiled
def nearness(track: Track, scene: Scene) -> float:
    """In inverse proportion to depth, for objects of one size. It is 1 at a tenth of the image's width."""
    width: float = max(scene.extent[X], track.height)
    return 10 * track.height / width


@compiled
def levers(track: Track, growth: float, scene: Scene) -> Change:
    """What a change in log height brings with it at a coupling of 1."""
    growth = min(max(growth, -MAX_GROWTH), MAX_GROWTH)
    expansion = math.expm1(growth)
    return (track.position[X] - scene.extent[X] / 2) * expansion, track.height * expansion, growth


@compiled
def expected_growth(track: Track, detection: Detection) -> float:
    """K y: how much of the detection's change in log height the filter would take."""
    gain: float = track.pp[LOG_HEIGHT] / (track.pp[LOG_HEIGHT] + detection.noise[LOG_HEIGHT])
    innovation: float = detection.position[LOG_HEIGHT] - track.position[LOG_HEIGHT]
    return gain * innovation


@compiled
def follow(track: Track, growth: float, scene: Scene) -> None:
    """Move a track's other coordinates as its log height changes by `growth`."""
    change = levers(track, growth, scene)
    for k in range(3):
        track.position[k] += scene.coupling[k] * change[k]


@compiled
def correct(tracks: Records[Track], detections: Records[Detection], scene: Scene, model: Model) -> None:
    """After matching: let each track follow its detection's growth, and add the match to the regression."""
    for track in tracks:
        if track.detection < 0:
            continue
        detection = detections[track.detection]
        change = levers(track, expected_growth(track, detection), scene)
        for k in range(3):
            innovation = detection.position[k] - track.position[k]
            explained = scene.coupling[k] * change[k]
            track.position[k] += explained
            if track.hits > 1:
                unit = track.area if k < 2 else 1.0
                outlier_variance = ((innovation - explained) ** 2 + explained**2) / OUTLIER_DEVIATIONS**2
                weight = min(scene.dt, 1.0) / (track.pp[k] + detection.noise[k] * unit + outlier_variance)
                scene.coupling_products[k] += weight * change[k] * innovation
                scene.coupling_squares[k] += weight * change[k] ** 2

    for k in range(3):
        slope = scene.coupling_products[k] / (scene.coupling_squares[k] + PRIOR_SQUARES)
        scene.coupling[k] = model.perspective_weight * slope
    scene.coupling[X] = min(max(scene.coupling[X], 0.0), 1.0)  # No rigid motion gives a value outside these.
