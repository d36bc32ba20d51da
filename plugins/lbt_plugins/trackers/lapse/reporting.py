"""Which tracks are reported, and with what box."""

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.boxes import from_log_centres
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse.association import share_in_view
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import Detection, Records, Scene, Track

LOW_SCORE_NOISE = 7.0
"""At a score of 0, `box_noise` is larger by this many times itself."""
SIZE_NOISE = 1.5
"""And it is this many times as large for log width and log height."""
OUTLIER_DEVIATIONS = 2.0
"""A detection that is further off than this shows that the prediction was wrong."""
MIN_SHARE_IN_VIEW = 0.98
"""A lost track is reported only while more of it than this is in the image."""
UNHIDDEN_SHARE = 0.3
"""The share of the coasting time that is left to a lost track which nothing hides."""


@compiled
def estimate(tracks: Records[Track], detections: Records[Detection], scene: Scene, model: Model) -> None:
    """Before the filters are corrected: each track's best box, between its prediction and its detection.

    The filter's measurement noise takes in all that does not persist from frame to frame, such as a swinging leg. That
    suits prediction, but it is no error of the detector's, so the box that is reported follows it.
    """
    for track in tracks:
        if track.detection < 0:
            for k in range(4):
                track.estimate[k] = track.position[k]
            continue
        detection = detections[track.detection]
        deviation = model.box_noise * (1 + LOW_SCORE_NOISE * (1 - detection.score))
        for k in range(4):
            if k < 2:
                noise = min(scene.base_noise[k], deviation**2) * track.area
            else:
                noise = min(scene.base_noise[k], (SIZE_NOISE * deviation) ** 2)
            innovation = detection.position[k] - track.position[k]  # y = z - H x
            variance = track.pp[k] + noise + (innovation / OUTLIER_DEVIATIONS) ** 2  # S
            track.estimate[k] = detection.position[k] - noise / variance * innovation  # z - R S^-1 y


@compiled
def estimated_boxes(tracks: Records[Track]) -> Array:
    positions = np.empty((len(tracks), 4))
    for i, track in enumerate(tracks):
        for k in range(4):
            positions[i, k] = track.estimate[k]
    return from_log_centres(positions)


@compiled
def reported(tracks: Records[Track], boxes: Array, scene: Scene, model: Model) -> Array:
    """The mask of the tracks to report. A lost one coasts for longer in a scene where lost tracks are recovered."""
    recovery_rate = scene.recoveries / (scene.losses + 2)
    coast_time = model.coast_time * recovery_rate**2
    mask = np.empty(len(tracks), np.bool_)
    for i, track in enumerate(tracks):
        mask[i] = track.confirmed and not track.dormant
        if mask[i] and track.misses:
            unseen_for = scene.now - track.seen
            if (
                unseen_for > min(coast_time, track.seen - track.born)
                or share_in_view(boxes, i, scene.extent) <= MIN_SHARE_IN_VIEW
            ):
                mask[i] = False
            else:
                share = UNHIDDEN_SHARE + (1 - UNHIDDEN_SHARE) * _share_hidden(tracks, boxes, i)
                mask[i] = unseen_for <= coast_time * share
    return mask


@compiled
def _share_hidden(tracks: Records[Track], boxes: Array, row: int) -> float:
    """The greatest share of one box that a detected track covers."""
    most = 0.0
    for i, track in enumerate(tracks):
        width = min(boxes[row, 2], boxes[i, 2]) - max(boxes[row, 0], boxes[i, 0])
        if width > 0 and track.detection >= 0:
            height = min(boxes[row, 3], boxes[i, 3]) - max(boxes[row, 1], boxes[i, 1])
            most = max(most, width * height)
    area: float = (boxes[row, 2] - boxes[row, 0]) * (boxes[row, 3] - boxes[row, 1])
    return most / area
