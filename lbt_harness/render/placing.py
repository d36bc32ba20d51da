"""Where the labels go. None covers another, or much of a small object; one that finds no room is left out."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from lbt_harness.contracts import Array

MOST_HIDDEN = 0.25
"""The share of a box that a label may cover when it takes a place."""
MOST_HIDDEN_IF_HELD = 0.45
"""And to keep that place, so that labels do not flicker as boxes jitter."""


class Side(Enum):
    ABOVE = 0
    INSIDE = 1
    BELOW = 2


@dataclass(frozen=True)
class Wording:
    text: str
    width: int
    height: int


@dataclass(frozen=True)
class Label:
    text: str
    side: Side
    box: tuple[int, int, int, int]


class Placer:
    """Remembers the last frame's labels, since each keeps its side of its box for as long as it can."""

    def __init__(self) -> None:
        self._last: dict[int, Label] = {}

    def place(
        self, boxes: dict[int, list[int]], wordings: dict[int, list[Wording]], size: tuple[int, int]
    ) -> dict[int, Label]:
        """By track id. Large boxes choose first, and each takes the first of its `wordings` that fits."""
        room = _Room(np.array(list(boxes.values())).reshape(-1, 4), size)
        placed = {}
        for track_id in sorted(boxes, key=lambda each: _area(boxes[each]), reverse=True):
            if label := self._fitted(room, boxes[track_id], wordings[track_id], self._last.get(track_id)):
                room.take(label.box)
                placed[track_id] = label
        self._last = placed
        return placed

    def _fitted(self, room: "_Room", box: list[int], wordings: list[Wording], last: Label | None) -> Label | None:
        for wording in wordings:
            if last:
                label = room.beside(box, wording, last.side)
                if room.allows(label.box, MOST_HIDDEN_IF_HELD if wording.text == last.text else MOST_HIDDEN):
                    return label
            for side in Side:
                label = room.beside(box, wording, side)
                if room.allows(label.box, MOST_HIDDEN):
                    return label
        return None


class _Room:
    """One frame's boxes, and the pixels that labels have taken."""

    def __init__(self, boxes: Array, size: tuple[int, int]) -> None:
        self._boxes = boxes
        self._areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
        self._width, self._height = size
        self._is_taken = np.zeros((self._height, self._width), bool)

    def beside(self, box: list[int], wording: Wording, side: Side) -> Label:
        """At the box's left edge, and moved into the picture."""
        left, top, _, bottom = box
        tops = {Side.ABOVE: top - wording.height, Side.INSIDE: top, Side.BELOW: bottom}
        left = max(0, min(left, self._width - wording.width))
        top = max(0, min(tops[side], self._height - wording.height))
        return Label(wording.text, side, (left, top, left + wording.width, top + wording.height))

    def allows(self, label: tuple[int, int, int, int], most_hidden: float) -> bool:
        left, top, right, bottom = label
        if self._is_taken[top:bottom, left:right].any():
            return False
        sides = np.minimum(self._boxes[:, 2:], (right, bottom)) - np.maximum(self._boxes[:, :2], (left, top))
        hidden = sides.clip(min=0).prod(axis=1)
        return bool((hidden <= most_hidden * self._areas).all())

    def take(self, label: tuple[int, int, int, int]) -> None:
        left, top, right, bottom = label
        self._is_taken[top:bottom, left:right] = True


def _area(box: list[int]) -> int:
    left, top, right, bottom = box
    return (right - left) * (bottom - top)
