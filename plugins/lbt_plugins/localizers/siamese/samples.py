"""Training samples from pairs of frames: the object as a detector would box it, and a prior that misses it."""

from typing import NamedTuple

import numpy as np

from lbt_harness import Array, Sight, Table
from lbt_harness.kit.boxes import paired_iou, to_centres, to_corners
from lbt_harness.kit.crops import crops
from lbt_harness.kit.lesson import Clip
from lbt_plugins.localizers.siamese.inputs import SEARCH, TEMPLATE, UNITS, cover, moved, steps_between, windows

DETECTOR_ERROR = (0.06, 0.03, 0.12, 0.06)
PRIOR_ERROR = (0.24, 0.085, 0.09, 0.07)
OBJECTS_A_PAIR = 12
LOOSE_SHARE = 0.3
"""The share of pairs whose boxes are wider than their objects and keep their aspect, as some detectors' do."""
LOST_SHARE = 0.03
"""The share of priors that have lost their object."""
SWAPPED_SHARE = 0.05
"""The share of priors that lie on another object."""
MIN_VISIBILITY = 0.25
"""An object that is less visible counts as hidden."""


class Samples(NamedTuple):
    """A row for each object. A batch is these, as tensors."""

    template_crops: Array
    template_cover: Array
    search_crops: Array
    search_cover: Array
    steps: Array
    """From the prior to the object, in `UNITS`."""
    sights: Array

    def mirrored(self) -> "Samples":
        return Samples(
            template_crops=self.template_crops[..., ::-1].copy(),
            template_cover=self.template_cover[..., ::-1].copy(),
            search_crops=self.search_crops[..., ::-1].copy(),
            search_cover=self.search_cover[..., ::-1].copy(),
            steps=self.steps * np.array([-1, 1, 1, 1], np.float32),
            sights=self.sights,
        )


def draw_samples(clip: Clip, first: int, second: int, rng: np.random.Generator) -> Samples:
    """A few objects, detected in the clip's frame `first` and searched for in `second`."""
    first_image, second_image = clip.images[first], clip.images[second]
    first_labels, second_labels = clip.labels[first], clip.labels[second]
    detectable = np.flatnonzero(first_labels.cues["visibility"] >= rng.uniform(-0.25, 0.4, len(first_labels)))
    chosen = first_labels[rng.permutation(detectable)[:OBJECTS_A_PAIR]]

    same_id = chosen.ids[:, None] == second_labels.ids
    rows, second_rows = np.nonzero(same_id)
    start = to_centres(chosen.boxes)
    end = start.copy()
    end[rows] = to_centres(second_labels.boxes[second_rows])
    visibility = chosen.cues["visibility"].copy()
    visibility[rows] = np.minimum(1.5 * visibility[rows], second_labels.cues["visibility"][second_rows])

    if rng.random() < LOOSE_SHARE:
        start[:, 2] *= rng.uniform(1.1, 1.5, len(start))
        end[:, 2] = end[:, 3] * start[:, 2] / start[:, 3]

    detected = _as_detected(start, first_image, rng)
    targets = moved(end, steps_between(start, to_centres(detected)))  # The detector's error stays with the object.
    priors, lost = _as_predicted(targets, to_centres(second_labels.boxes), rng)

    sights = np.where(visibility < MIN_VISIBILITY, Sight.HIDDEN, Sight.VISIBLE)
    sights[lost | ~same_id.any(1)] = Sight.GONE
    return Samples(
        template_crops=crops(first_image, windows(detected, TEMPLATE), *TEMPLATE),
        template_cover=cover(detected, chosen.ids, *_as_tracked(first_labels, rng), first_image),
        search_crops=crops(second_image, windows(priors, SEARCH), *SEARCH),
        search_cover=cover(priors, chosen.ids, *_as_tracked(second_labels, rng), second_image),
        steps=(steps_between(to_centres(priors), targets) / UNITS).astype(np.float32),
        sights=sights,
    )


def _as_detected(centres: Array, image: Array, rng: np.random.Generator) -> Array:
    """The boxes that a detector might give."""
    count = len(centres)
    errors = rng.normal(0, DETECTOR_ERROR, (count, 4)) * rng.uniform(0, 1.5, (count, 1))
    boxes = to_corners(moved(centres, errors))
    if rng.random() < 0.5:  # Some detectors clip their boxes to the image.
        clipped = boxes.clip(0, np.tile(image.shape[1::-1], 2))
        boxes = np.where(paired_iou(boxes, clipped)[:, None] > 0.2, clipped, boxes)
    return boxes


def _as_predicted(centres: Array, others: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The boxes that a motion model might predict, and the mask of those that have lost their object."""
    count = len(centres)
    errors = rng.normal(0, PRIOR_ERROR, (count, 4)) * rng.uniform(0.15, 1.5, (count, 1))
    errors[:, 2] += errors[:, 3]  # The width shares the height's error.
    lost = rng.random(count) < LOST_SHARE
    sideways = rng.uniform(1.1, 3, count) * rng.choice((-1, 1), count)
    errors[lost, 0] = sideways[lost]
    priors = moved(centres, errors)
    if len(others):
        strangers = others[rng.integers(len(others), size=count)]
        is_apart = np.abs(steps_between(strangers, centres)[:, :2]).max(1) > 1.1
        swapped = is_apart & (rng.random(count) < SWAPPED_SHARE)
        priors[swapped] = moved(strangers, errors / 2)[swapped]
        lost |= swapped
    return to_corners(priors), lost


def _as_tracked(labels: Table, rng: np.random.Generator) -> tuple[Array, Array]:
    """The boxes and ids that a tracker might have of a frame: not all, and not exactly."""
    kept = rng.random(len(labels)) < rng.uniform(0.4, 1.3)
    centres = moved(to_centres(labels.boxes[kept]), rng.normal(0, DETECTOR_ERROR, (kept.sum(), 4)))
    return to_corners(centres), labels.ids[kept]
