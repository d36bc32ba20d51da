"""Small scripted scenes, and a detector and a localizer that know them."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from lbt_harness.contracts import Array, Detections, Detector, Frame, Localizations, Localizer, Sequence, Tracks

_TEXTURES = np.random.default_rng(0).integers(0, 256, (8, 12, 6, 3), np.uint8).repeat(5, 1).repeat(5, 2)


class Script(Sequence):
    """Each frame's boxes, painted as patterned rectangles."""

    name, fps, size, has_images = "script", 25.0, (320, 240), True

    def __init__(self, boxes: list[Array]) -> None:
        self.boxes, self.length = boxes, len(boxes)

    def images(self, indices: Array) -> Iterator[Array]:
        for index in indices:
            image = np.full((240, 320, 3), 128, np.uint8)
            for texture, (x, y, _, _) in zip(_TEXTURES, self.boxes[index].astype(int), strict=False):
                if 0 <= x < 290 and 0 <= y < 180:
                    image[y : y + 60, x : x + 30] = texture
            yield image


def walkers(shift: int = 0) -> Script:
    """Three objects far apart. The third appears in frame 9."""
    starts, steps = np.array([(20, 10), (250, 90), (100, 170)]) + (shift, 0), np.array([(2, 0), (-1, 0), (1, 0)])
    corners = [(starts + frame * steps)[: 2 + (frame >= 8)] for frame in range(40)]
    return Script([np.hstack([each, each + np.array((30, 60))]).astype(float) for each in corners])


def with_empty_frames() -> Script:
    return Script(
        [
            boxes[: 0 if frame < 2 or 12 <= frame < 21 or frame > 35 else None]
            for frame, boxes in enumerate(walkers().boxes)
        ]
    )


def with_degenerate_boxes() -> Script:
    """Without area, inverted, minute, vast, a sliver, outside the image, and twice the same."""
    odd = [
        (5, 5, 5, 50),
        (60, 60, 40, 40),
        (9, 9, 9.01, 9.01),
        (-1e4, -1e4, 1e4, 1e4),
        (0, 99, 320, 99.5),
        (-90, -90, -50, -10),
        *[(150, 20, 180, 80)] * 2,
    ]
    return Script([np.vstack([boxes, odd[frame % 3 :]]) for frame, boxes in enumerate(walkers().boxes[:14])])


def crowd() -> Script:
    corners = np.random.default_rng(1).uniform(0, 150, (25, 2)) + np.random.default_rng(2).normal(
        0, 5, (14, 25, 2)
    ).cumsum(0)
    return Script([np.hstack([each, each + np.array((30, 60))]) for each in corners])


class ScriptedDetector(Detector):
    supplies = frozenset({"embedding"})

    def detect(self, frames: list[Frame]) -> list[Detections]:
        script = cast(Script, self.context.sequence)
        boxes = [script.boxes[frame.index].copy() for frame in frames]
        return [Detections.of(each, np.full(len(each), 0.95), embedding=np.eye(32)[: len(each)]) for each in boxes]


class ScriptedLocalizer(Localizer):
    def localize(self, priors: Tracks, frame: Frame) -> Localizations:
        script = cast(Script, self.context.sequence)
        found, boxes = Localizations.unseen(priors), script.boxes[frame.index]
        if len(boxes):
            found.boxes, found.confidences[:], found.sights[:] = (
                boxes[np.abs(priors.boxes[:, None] - boxes).sum(2).argmin(1)],
                1,
                0,
            )
        return found
