"""Colour histograms of the part of each box that no nearer box hides."""

from collections.abc import Mapping

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.boxes import overlaps
from lbt_harness.kit.compiled import compiled

STRIPES = 6
STRIPE_LENGTH = 36
"""An embedding is `STRIPES` histograms of this length, from the top of the box down."""
LUMA_BINS = 4
CHROMA_BINS = 3
CHROMA_STEP = 20.0
ROWS = 4 * STRIPES
COLUMNS = 12
"""The grid of pixels that are read from a box of any size."""
HIDING_SCORE = 0.6
"""A box hides another only if it has this share of the other's score."""


class Colour(lbt.Embedder):
    """Colour histograms in stripes, without the pixels that a nearer box hides. It needs no network."""

    needs = frozenset({"images"})
    supplies = frozenset({"embedding", "visibility"})
    stateful = True

    def embed(self, detections: lbt.Detections, frame: lbt.Frame) -> Mapping[str, Array]:
        embedding, visibility = _describe(frame.pixels, detections.boxes, detections.scores)
        return {"embedding": embedding, "visibility": visibility}


@compiled
def _describe(image: Array, boxes: Array, scores: Array) -> tuple[Array, Array]:
    visible = np.ones((len(boxes), ROWS, COLUMNS), np.bool_)
    rows, columns, _ = overlaps(boxes, boxes)
    for box, other in zip(rows, columns):  # noqa: B905
        if boxes[other, 3] > boxes[box, 3] and scores[other] >= HIDING_SCORE * scores[box]:
            for row in range(ROWS):
                y = boxes[box, 1] + (row + 0.5) / ROWS * (boxes[box, 3] - boxes[box, 1])
                for column in range(COLUMNS):
                    x = boxes[box, 0] + (column + 0.5) / COLUMNS * (boxes[box, 2] - boxes[box, 0])
                    if boxes[other, 0] <= x < boxes[other, 2] and boxes[other, 1] <= y < boxes[other, 3]:
                        visible[box, row, column] = False

    embedding = np.zeros((len(boxes), STRIPES * STRIPE_LENGTH), np.float32)
    visibility = np.zeros(len(boxes))
    for box in range(len(boxes)):
        total = 0.0
        for row in range(ROWS):
            y = boxes[box, 1] + (row + 0.5) / ROWS * (boxes[box, 3] - boxes[box, 1])
            histogram = embedding[box, row * STRIPES // ROWS * STRIPE_LENGTH :]
            for column in range(COLUMNS):
                across = (column + 0.5) / COLUMNS
                x = boxes[box, 0] + across * (boxes[box, 2] - boxes[box, 0])
                if visible[box, row, column] and 0 <= x < image.shape[1] and 0 <= y < image.shape[0]:
                    weight = np.exp(-0.5 * ((across - 0.5) / 0.2) ** 2)
                    _add(histogram, image[int(y), int(x)], weight)
                    total += weight
                    visibility[box] += 1
        for k in range(embedding.shape[1]):
            embedding[box, k] = np.sqrt(embedding[box, k] / max(total, 1e-12))
    return embedding, visibility / (ROWS * COLUMNS)


@compiled
def _add(histogram: Array, pixel: Array, weight: float) -> None:
    blue, green, red = float(pixel[0]), float(pixel[1]), float(pixel[2])
    luma = min((blue + 2 * green + red) / 4 / 200, 0.9999) * (LUMA_BINS - 1)
    redness = min(max((red - green) / CHROMA_STEP + 1, 0), 1.9999)
    blueness = min(max((blue - (red + green) / 2) / CHROMA_STEP + 1, 0), 1.9999)
    for i in range(int(luma), int(luma) + 2):
        for j in range(int(redness), int(redness) + 2):
            for k in range(int(blueness), int(blueness) + 2):
                share = (1 - abs(luma - i)) * (1 - abs(redness - j)) * (1 - abs(blueness - k))
                histogram[(i * CHROMA_BINS + j) * CHROMA_BINS + k] += weight * share
