"""From boxes and scores to measurements with their noise, and the scale of the detector's scores."""

import math

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.boxes import overlaps, to_log_centres
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse.options import Model
from lbt_plugins.trackers.lapse.state import (
    DETECTION,
    Detection,
    Records,
    Scene,
)

SURE_SCORE = 0.85
"""A detector whose best scores are lower has all its scores scaled up, until they reach this."""
LEAST_BEST_SCORE = 0.5
"""They are scaled no further than if its best were this, so that the clutter of an empty scene starts no tracks."""


@compiled
def scaled_scores(scores: Array, scene: Scene, model: Model) -> Array:
    """Also sets the scene's `birth_score`, on the same scale."""
    weakest = scene.best_scores.argmin()
    for score in scores:
        scene.best_scores[weakest] = max(scene.best_scores[weakest], score)

    total = 0.0
    count = 0
    for score in scene.best_scores:
        if score > 0:
            total += score
            count += 1
    best = min(max(total / max(count, 1), LEAST_BEST_SCORE), SURE_SCORE)
    factor = SURE_SCORE / best

    if math.isnan(model.birth):
        scene.birth_score = model.relative_birth
    else:
        scene.birth_score = min(model.birth * factor, 1.0)
    scaled = np.empty(len(scores))
    for j, score in enumerate(scores):
        scaled[j] = min(score * factor, 1.0)
    return scaled


@compiled
def measure(
    boxes: Array, scores: Array, classes: Array, visibility: Array, scene: Scene, model: Model
) -> Records[Detection]:
    """`scores` are the detector's own. `visibility` is empty if nothing measures it."""
    deviations = (model.noise_centre, model.noise_centre, model.noise_width, model.noise_height)
    for k in range(4):
        scene.base_noise[k] = deviations[k] ** 2 * math.exp(scene.log_measurement_scale[k])

    scaled = scaled_scores(scores, scene, model)
    positions = to_log_centres(boxes)
    occlusions = _occlusions(boxes, scaled, scene)
    detections: Records[Detection] = np.empty(len(boxes), DETECTION)
    for j, detection in enumerate(detections):
        detection.score = scaled[j]
        detection.label = classes[j]
        detection.usable = scores[j] > model.min_score
        if math.isnan(model.birth):
            detection.may_start = detection.usable and scaled[j] >= model.relative_birth
        else:
            detection.may_start = detection.usable and scores[j] >= model.birth
        detection.visibility = visibility[j] if len(visibility) else 1.0
        # A box that overlaps another may take in part of that object. At a low rate, motion dwarfs this error.
        doubt = math.sqrt(1 - scaled[j])
        factor = 1 + model.occlusion_noise * scene.continuity * occlusions[j] * doubt
        for k in range(4):
            detection.position[k] = positions[j, k]
            detection.noise[k] = scene.base_noise[k] * factor**2
        for k in range(2):
            scene.extent[k] = scene.image_size[k] or max(scene.extent[k], boxes[j, k + 2])
    return detections


@compiled
def _occlusions(boxes: Array, scores: Array, scene: Scene) -> Array:
    """Each box's greatest IoU with another that is confident."""
    occlusions = np.zeros(len(boxes))
    rows, columns, ious = overlaps_of(scores > scene.birth_score, boxes)
    for n, column in enumerate(columns):
        if rows[n] != column:
            occlusions[column] = max(occlusions[column], ious[n])
    return occlusions


@compiled
def overlaps_of(chosen: Array, boxes: Array) -> tuple[Array, Array, Array]:
    """As `overlaps(boxes, boxes)`, for the rows in the mask `chosen` alone."""
    indices = np.empty(len(boxes), np.int64)
    chosen_boxes = np.empty((len(boxes), 4))
    count = 0
    for j in range(len(boxes)):
        if chosen[j]:
            indices[count] = j
            for k in range(4):
                chosen_boxes[count, k] = boxes[j, k]
            count += 1
    rows, columns, ious = overlaps(chosen_boxes[:count], boxes)
    for n, row in enumerate(rows):
        rows[n] = indices[row]
    return rows, columns, ious
