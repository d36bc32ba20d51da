"""UA-DETRAC's rule for ignored regions."""

import numpy as np

from lbt_harness.contracts import Array


def mostly_inside(boxes: Array, regions: Array) -> Array:
    """The mask of boxes that, rounded to pixels, have at least half of their area on the union of `regions`."""
    if not len(regions):
        return np.zeros(len(boxes), bool)
    boxes, regions = np.floor(boxes + 0.5), np.floor(regions + 0.5)
    covered, shared = [], []
    for axis in (0, 1):  # The regions' edges cut the plane into cells, each wholly ignored or not.
        edges = np.unique(regions[:, axis::2])
        covered.append((regions[:, axis, None] <= edges[:-1]) & (edges[1:] <= regions[:, axis + 2, None]))
        shared.append(
            (np.minimum(boxes[:, axis + 2, None], edges[1:]) - np.maximum(boxes[:, axis, None], edges[:-1])).clip(0)
        )
    inside = ((shared[0] @ (covered[0].T @ covered[1])) * shared[1]).sum(1)
    return (inside > 0) & (2 * inside >= (boxes[:, 2:] - boxes[:, :2]).prod(1))
