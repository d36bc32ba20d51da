"""Boxes as older evaluation code has them, where a box from x1 to x2 is x2 - x1 + 1 pixels wide."""

from lbt_harness import Array
from lbt_harness.kit.compiled import compiled


@compiled
def widened(boxes: Array, pixels: float) -> Array:
    """With `pixels` added to each width and height."""
    wider = boxes.copy()
    for i in range(len(wider)):
        wider[i, 2] += pixels
        wider[i, 3] += pixels
    return wider
