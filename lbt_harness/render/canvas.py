"""Lines, boxes and text on an image."""

from itertools import pairwise

import cv2
import numpy as np

from lbt_harness.contracts import Array, Origin
from lbt_harness.render.lettering import Lettering
from lbt_harness.render.placing import Wording

TEXT_SIZE = 11
"""Pixels, in an image of up to 900."""
LARGE = 40
"""Pixels, likewise. A smaller box gets a thin line, since a thick one would hide what is in it."""
Colour = tuple[int, ...]


def extent(box: list[int]) -> int:
    """The longer side."""
    left, top, right, bottom = box
    return max(right - left, bottom - top)


class Canvas:
    """One image, which is drawn on in place."""

    def __init__(self, image: Array, lettering: Lettering) -> None:
        self.image = image
        self.lettering = lettering
        self.unit = max(1.0, max(image.shape) / 900)
        """The pixels in a thin line. Everything grows with a large image."""

    def is_large(self, box: list[int]) -> bool:
        return extent(box) >= LARGE * self.unit

    def tint(self, box: list[int], colour: Colour) -> None:
        left, top, right, bottom = box
        patch = self.image[top:bottom, left:right]
        patch[:] = 0.55 * patch + 0.45 * np.array(colour)

    def line(self, points: list[tuple[int, int]], colour: Colour) -> None:
        cv2.polylines(self.image, [np.array(points, np.int32)], False, colour, round(self.unit), cv2.LINE_AA)

    def box(self, box: list[int], colour: Colour, origin: Origin) -> None:
        """Solid if detected, corners if localized, and dashed if merely predicted or interpolated."""
        left, top, right, bottom = box
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])
        arm = max(3, min(right - left, bottom - top) // 3)
        strokes = []
        for start, end in pairwise(corners):
            length = max(1, np.abs(end - start).max())
            for span in self._drawn_spans(origin, length, arm):
                strokes.append((start + np.outer(span, end - start) / length).astype(np.int32))
        is_measured = origin in (Origin.DETECTED, Origin.LOCALIZED)
        weight = 2 if is_measured and self.is_large(box) else 1
        cv2.polylines(self.image, strokes, False, colour, round(self.unit * weight))

    def _drawn_spans(self, origin: Origin, length: int, arm: int) -> list[tuple[float, float]]:
        """Where each stroke starts and ends along one side of a box. `arm` is the length of a corner's stroke."""
        if origin == Origin.DETECTED:
            return [(0, length)]
        if origin == Origin.LOCALIZED:
            return [(0, arm), (length - arm, length)]
        starts = np.arange(0, length, 7 * self.unit).tolist()
        return [(start, min(start + 3 * self.unit, length)) for start in starts]

    def wording(self, text: str) -> Wording:
        height, width = self.lettering.ink(text, TEXT_SIZE * self.unit).shape
        return Wording(text, width, height)

    def tag(self, text: str, left: int, bottom: int, fill: Colour, ink: Colour) -> int:
        """Returns its right edge."""
        share = self.lettering.ink(text, TEXT_SIZE * self.unit)[..., None]
        height, width = share.shape[:2]
        top = max(bottom - height, 0)
        patch = self.image[top : top + height, left : left + width]
        share = share[: patch.shape[0], : patch.shape[1]]  # It may reach past the image's edge.
        patch[:] = (1 - share) * fill + share * ink
        return left + width
