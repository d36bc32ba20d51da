"""Colour histograms of the part of each box that no nearer box hides.

An embedding is `STRIPES` histograms of `STRIPE_LENGTH` bins each, from the top of the box down. It holds the square
roots of shares that sum to 1, so the cosine of two embeddings is their Bhattacharyya coefficient. A stripe of which
nothing was seen is all zeros, and a box of which nothing was seen has an embedding of zeros.
"""

from collections.abc import Mapping

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.compiled import compiled
from lbt_plugins.embedders._samples import COLUMNS, ROWS, hidden_samples, sample

STRIPES = 4
LUMA_BINS = 7
CHROMA_BINS = 3
"""On each of two opponent axes: red against green, and blue against yellow."""
STRIPE_LENGTH = LUMA_BINS * CHROMA_BINS * CHROMA_BINS
CHROMA_STEP = 22.0
"""From one bin to the next, in levels of 255, at a luma of 100."""


def _bell(count: int, deviation: float) -> Array:
    offsets = (np.arange(count) + 0.5) / count - 0.5
    return np.exp(-0.5 * (offsets / deviation) ** 2)


_WEIGHTS = np.outer(_bell(ROWS, 0.35), _bell(COLUMNS, 0.22))
"""The edges of a box are mostly background."""
_LUMA_POSITIONS = np.clip((np.arange(256) - 10) / 220, 0, 1) ** 0.7
"""Each luma's place on its axis, from 0 to 1. Dark shades get more of the bins."""
_CHROMA_GAINS = (100 + 50) / (np.arange(256) + 50) / CHROMA_STEP / (CHROMA_BINS - 1)
"""By luma. Shade scales all channels, so chroma is taken relative to luma, except near black, where it is noise."""


class Colour(lbt.Embedder):
    """Colour histograms in stripes, without the pixels that a nearer box hides. It needs no network."""

    needs = frozenset({"images"})
    supplies = frozenset({"embedding", "visibility"})
    compares_boxes = True
    stateful = True  # So it is never cached: hashing the frame would take longer.

    def embed(self, detections: lbt.Detections, frame: lbt.Frame) -> Mapping[str, Array]:
        pixels, outside = sample(frame.pixels, detections.boxes)
        hidden = hidden_samples(pixels, detections.boxes, detections.scores)
        embedding, visibility = _describe(pixels, outside | hidden)
        return {"embedding": embedding, "visibility": visibility}


@compiled
def _describe(pixels: Array, unseen: Array) -> tuple[Array, Array]:
    """Each box's embedding, and the share of its samples that were seen."""
    embeddings = np.zeros((len(pixels), STRIPES * STRIPE_LENGTH), np.float32)
    visibility = np.empty(len(pixels))
    for box, histograms in enumerate(embeddings):
        seen = 0
        total_weight = 0.0
        for row in range(ROWS):
            stripe = row * STRIPES // ROWS
            for column in range(COLUMNS):
                if not (unseen[box, row] >> column) & 1:
                    blue, green, red = pixels[box, row, column]
                    _add_pixel(histograms, stripe, blue, green, red, _WEIGHTS[row, column])
                    total_weight += _WEIGHTS[row, column]
                    seen += 1
        visibility[box] = seen / (ROWS * COLUMNS)
        if seen:
            for place, weight in enumerate(histograms):
                histograms[place] = np.sqrt(weight / total_weight)
    return embeddings, visibility


@compiled
def _add_pixel(histograms: Array, stripe: int, blue: int, green: int, red: int, weight: float) -> None:
    """Share the weight among the eight bins around the colour, so that a small change of colour has a small effect."""
    luma = (blue + 2 * green + red) // 4
    gain = _CHROMA_GAINS[luma]
    luma_bin, luma_shares = _neighbouring_bins(_LUMA_POSITIONS[luma], LUMA_BINS)
    red_bin, red_shares = _neighbouring_bins(0.5 + gain * (red - green), CHROMA_BINS)
    blue_bin, blue_shares = _neighbouring_bins(0.5 + gain * (blue - (red + green) / 2), CHROMA_BINS)
    for i in range(2):
        for j in range(2):
            for k in range(2):
                place = ((luma_bin + i) * CHROMA_BINS + red_bin + j) * CHROMA_BINS + blue_bin + k
                histograms[stripe * STRIPE_LENGTH + place] += weight * luma_shares[i] * red_shares[j] * blue_shares[k]


@compiled
def _neighbouring_bins(position: float, count: int) -> tuple[int, tuple[float, float]]:
    """For a position on an axis from 0 to 1: the lower of the two bins around it, and the shares of both."""
    place = min(max(position, 0.0), 1.0) * (count - 1)
    lower = min(int(place), count - 2)
    upper_share = place - lower
    return lower, (1 - upper_share, upper_share)
