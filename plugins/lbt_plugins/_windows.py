"""Training pictures for detectors: windows cut from labelled frames."""

import numpy as np

from lbt_harness import Array, Table
from lbt_harness.kit.boxes import to_centres, to_corners
from lbt_harness.kit.crops import crops

SHOWING = 0.15
"""An object of which less shows is not asked for."""


def random_window(image: Array, labels: Table, size: tuple[int, int], longest: int, rng: np.random.Generator) -> Array:
    """A window of about the scale at which frames are detected, usually near an object."""
    extent = np.array(image.shape[1::-1])
    sides = np.array(size) * max(1, extent.max() / longest) * np.exp(rng.uniform(-0.3, 0.3))
    near = len(labels) and rng.random() < 0.75
    centre = (
        to_centres(labels.boxes)[rng.integers(len(labels)), :2] + rng.uniform(-0.45, 0.45, 2) * sides
        if near
        else rng.random(2) * extent
    )
    margin = np.minimum(0.4 * sides, extent / 2)
    return to_corners(np.array([[*centre.clip(margin, extent - margin), *sides]]))[0]


def cut(
    image: Array, labels: Table, window: Array, size: tuple[int, int], flip: bool, reach: float = 4
) -> tuple[Array, Table]:
    """The picture, and in its coordinates the whole boxes of the objects that reach `reach` pixels into it."""
    picture, labels = crops(image, window[None], *size)[0], labels[labels.cues["visibility"] >= SHOWING]
    boxes = (labels.boxes - np.tile(window[:2], 2)) * np.tile(size / (window[2:] - window[:2]), 2)
    if flip:
        picture, boxes = picture[..., ::-1], boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (size[0], 0, size[0], 0)
    labels.boxes = np.ascontiguousarray(boxes)
    inside = (
        (boxes[:, 2:] > reach).all(1)
        & (boxes[:, :2] < np.array(size) - reach).all(1)
        & (boxes[:, 2:] > boxes[:, :2] + 1).all(1)
    )
    return picture, labels[inside]


def recoloured(picture: Array, rng: np.random.Generator) -> Array:
    """Random saturation, contrast and brightness."""
    saturation, contrast, brightness = np.exp(rng.normal(0, 0.2)), np.exp(rng.normal(0, 0.15)), rng.normal(0, 0.2)
    grey = picture.mean(0)
    return ((grey + saturation * (picture - grey)) * contrast + brightness).astype(np.float32)


def class_indices(classes: Array, known: list[int]) -> Array:
    """Each class's place among `known`. A class that is not there takes the first place."""
    return (classes[:, None] == np.array(known)).argmax(1)
