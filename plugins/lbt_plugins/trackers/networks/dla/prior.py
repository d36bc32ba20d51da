"""CenterTrack's prior heat map, which shows the network where the objects of the frame before were."""

import math

import numpy as np

from lbt_harness import Array
from lbt_plugins.trackers.networks.dla.views import View

OVERLAP = 0.7


def draw_prior(boxes: Array, view: View) -> Array:
    """A map of the input's size, with a Gaussian of height 1 at each of the frame's `boxes`."""
    width, height = view.size
    prior = np.zeros((height, width), np.float32)
    for x1, y1, x2, y2 in view.clipped(boxes[view.shows(boxes)]).tolist():
        radius = _radius(math.ceil(x2 - x1), math.ceil(y2 - y1))
        columns, across = _bell(int((x1 + x2) / 2), radius, width)
        rows, down = _bell(int((y1 + y2) / 2), radius, height)
        prior[rows, columns] = np.maximum(prior[rows, columns], np.outer(down, across))
    return prior


def _radius(width: int, height: int) -> int:
    """The least of CenterNet's three roots. The published code divides by 2, where the quadratic formula has 2a."""
    a = 4 * OVERLAP
    b = -2 * OVERLAP * (width + height)
    c = (OVERLAP - 1) * width * height
    return int((b + math.sqrt(b**2 - 4 * a * c)) / 2)


def _bell(centre: int, radius: int, length: int) -> tuple[slice, Array]:
    """Along one axis, the pixels within `radius` and their values."""
    start = max(centre - radius, 0)
    stop = min(centre + radius + 1, length)
    sigma = (2 * radius + 1) / 6
    distances = np.arange(start, stop) - centre
    return slice(start, stop), np.exp(-(distances**2) / (2 * sigma**2))
