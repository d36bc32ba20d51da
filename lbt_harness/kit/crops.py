"""Cutting many windows out of an image at once, as a network takes them."""

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.kit.compiled import compiled

GREY, CONTRAST = 114.0, 64.0
"""A network's input is (pixel - GREY) / CONTRAST, so what lies outside the image is 0."""


@compiled
def crops(image: Array, windows: Array, width: int, height: int) -> Array:
    """The `windows` of a BGR image, resampled to n x 3 x `height` x `width` float32. They may cross its border."""
    result = np.empty((len(windows), 3, height, width), np.float32)
    lines = image.reshape(image.shape[0], -1)
    for n in range(len(windows)):
        xs, x_weights = _taps(windows[n, 0], windows[n, 2], width, image.shape[1])
        ys, y_weights = _taps(windows[n, 1], windows[n, 3], height, image.shape[0])
        for y in range(height):
            upper, lower = lines[ys[y, 0]], lines[ys[y, 1]]
            above, below = y_weights[y, 0] / np.float32(CONTRAST), y_weights[y, 1] / np.float32(CONTRAST)
            for x in range(width):
                left, right, first, second = 3 * xs[x, 0], 3 * xs[x, 1], x_weights[x, 0], x_weights[x, 1]
                offset = np.float32(GREY) * (above + below) * (first + second)
                for c in range(3):
                    i, j = np.uint64(left + c), np.uint64(right + c)  # Unsigned indices are not checked for wrapping.
                    top = first * np.float32(upper[i]) + second * np.float32(upper[j])
                    bottom = first * np.float32(lower[i]) + second * np.float32(lower[j])
                    result[n, c, y, x] = above * top + below * bottom - offset
    return result


@compiled
def _taps(start: float, end: float, count: int, limit: int) -> tuple[Array, Array]:
    """Two source pixels for each of `count` samples: neighbours when enlarging, spread out when shrinking."""
    places, weights = np.empty((count, 2), np.int64), np.empty((count, 2), np.float32)
    step = (end - start) / count
    gap = max(1, round(step / 2))
    for k in range(count):
        centre = start + (k + 0.5) * step - 0.5
        first = int(np.floor(centre - (gap - 1) / 2))
        share = (centre - first) / gap
        for tap, (place, weight) in enumerate(((first, 1 - share), (first + gap, share))):
            places[k, tap], weights[k, tap] = min(max(place, 0), limit - 1), weight * (0 <= place < limit)
    return places, weights
