"""How a frame is placed in the network's input: scaled, about their common centre."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from lbt_harness import Array
from lbt_plugins.trackers.networks.dla.neck import STRIDE

GREY = 128

Size = tuple[int, int]
"""Width and height."""


@dataclass(frozen=True)
class View:
    """Its methods take points (x, y) or boxes, a row for each."""

    frame: Size
    size: Size
    scale: float

    @classmethod
    def by_longer_side(cls, image: Array, size: Size) -> Self:
        """CenterTrack's: the longer side gets the input's width, and what then exceeds its height is cut off."""
        height, width = image.shape[:2]
        return cls((width, height), size, size[0] / max(width, height))

    @classmethod
    def whole(cls, image: Array, size: Size) -> Self:
        """FairMOT's: the largest at which nothing is cut off."""
        height, width = image.shape[:2]
        return cls((width, height), size, min(size[0] / width, size[1] / height))

    @property
    def shift(self) -> Array:
        """Where the frame's top left corner is in the input."""
        return (np.array(self.size) - self.scale * np.array(self.frame)) / 2

    def from_cells(self, cells: Array) -> Array:
        """Positions on the feature map, in the frame's pixels."""
        return (STRIDE * cells - np.tile(self.shift, cells.shape[1] // 2)) / self.scale

    def clipped(self, boxes: Array) -> Array:
        """The frame's boxes in the input's pixels, as far as they lie within it."""
        return np.clip(self.scale * boxes + np.tile(self.shift, 2), 0, np.tile(self.size, 2) - 1)

    def shows(self, boxes: Array) -> Array:
        """Whether any part of each box lies within the input."""
        clipped = self.clipped(boxes)
        return (clipped[:, 2] > clipped[:, 0]) & (clipped[:, 3] > clipped[:, 1])

    def cells_of(self, boxes: Array) -> Array:
        """For each box, the cell at the middle of its part within the input."""
        clipped = self.clipped(boxes)
        middles = (clipped[:, :2] + clipped[:, 2:]) / 2
        return (middles // STRIDE).astype(np.int64)

    def warped(self, image: Array) -> Array:
        """Sampled bilinearly, on black."""
        matrix = np.column_stack([self.scale * np.eye(2), self.shift])
        return cv2.warpAffine(image, matrix, self.size, flags=cv2.INTER_LINEAR)

    def letterboxed(self, image: Array) -> Array:
        """Averaged by area, on grey. The size and the margins are rounded, which the mapping of boxes ignores."""
        width, height = (max(round(self.scale * side), 1) for side in self.frame)
        left = (self.size[0] - width) // 2
        top = (self.size[1] - height) // 2
        canvas = np.full((self.size[1], self.size[0], 3), GREY, np.uint8)
        resized = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
        canvas[top : top + height, left : left + width] = resized
        return canvas
