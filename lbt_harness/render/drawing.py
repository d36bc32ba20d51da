"""Boxes, labels, trails and a key, on one frame after another."""

import colorsys
import math
from collections import deque
from collections.abc import Collection, Mapping
from typing import NamedTuple

from lbt_harness.contracts import Array, Frame, Origin, Tracks
from lbt_harness.render.canvas import Canvas, Colour, extent
from lbt_harness.render.lettering import Lettering
from lbt_harness.render.placing import Placer, Wording

TRAIL_SECONDS = 1.5
TRAIL_LENGTH = 1.5
"""In lengths of the box, so that the trails of small objects do not run across the picture."""
NAMED_FROM = 50
"""Pixels. A smaller box gets its id alone, since a class name would hide its neighbours."""
KEY_HEIGHT = 20
MISTAKES = {"miss": (255, 160, 0), "false": (40, 40, 255), "switch": (0, 230, 255)}
WHITE = (255, 255, 255)
BLACK = (20, 20, 20)
GOLDEN_RATIO = 0.618034
"""Steps of this share of the colour wheel never come back to one hue."""


class TrailPoint(NamedTuple):
    """The middle of a box's lower edge."""

    time: float
    x: int
    y: int

    def distance(self, other: "TrailPoint") -> float:
        return math.hypot(self.x - other.x, self.y - other.y)


def colour_of(track_id: int) -> Colour:
    """The same for an id in every run, and far from that of the ids next to it."""
    hue = track_id * GOLDEN_RATIO % 1
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.7, 1))


def _ink_on(fill: Colour) -> Colour:
    blue, green, red = fill
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return BLACK if luma > 128 else WHITE


class Painter:
    """Keeps the tracks' trails and labels from frame to frame."""

    def __init__(self, class_names: Mapping[int, str], marks_mistakes: bool, without: Collection[str] = ()) -> None:
        """`without` are the parts to leave out."""
        is_named = "classes" not in without and "labels" not in without
        self.lettering = Lettering(class_names if is_named else {})
        self.marks_mistakes = marks_mistakes
        self.without = without
        self.trails: dict[int, deque[TrailPoint]] = {}
        self.placer = Placer()

    def draw(self, image: Array, frame: Frame, tracks: Tracks, mistakes: Mapping[str, Array]) -> None:
        """Labels come last, so that no line runs through one."""
        canvas = Canvas(image, self.lettering)
        limit = 2 * max(image.shape)
        for kind, marked in mistakes.items():
            for box in marked.clip(0, limit).astype(int).tolist():
                canvas.tint(box, MISTAKES[kind])
        whole_pixels = tracks.boxes.clip(-limit, limit).round().astype(int)
        boxes = dict(zip(tracks.ids.tolist(), whole_pixels.tolist(), strict=True))
        if "trails" not in self.without:
            self._draw_trails(canvas, boxes, frame.time)
        for (track_id, box), origin in zip(boxes.items(), tracks.origins, strict=True):
            canvas.box(box, colour_of(track_id), Origin(origin))
        if "labels" not in self.without:
            self._draw_labels(canvas, boxes, tracks.classes.tolist())
        if "key" not in self.without:
            self._draw_key(canvas, frame)

    def _draw_trails(self, canvas: Canvas, boxes: dict[int, list[int]], time: float) -> None:
        self.trails = {
            track_id: trail for track_id, trail in self.trails.items() if time - trail[-1].time < TRAIL_SECONDS
        }
        for track_id, box in boxes.items():
            left, _, right, bottom = box
            head = TrailPoint(time, (left + right) // 2, bottom)
            trail = self.trails.setdefault(track_id, deque())
            trail.append(head)
            while time - trail[0].time > TRAIL_SECONDS or trail[0].distance(head) > TRAIL_LENGTH * extent(box):
                trail.popleft()
            canvas.line([(point.x, point.y) for point in trail], colour_of(track_id))

    def _draw_labels(self, canvas: Canvas, boxes: dict[int, list[int]], classes: list[int]) -> None:
        height, width = canvas.image.shape[:2]
        in_view = {}
        wordings = {}
        for (track_id, box), class_id in zip(boxes.items(), classes, strict=True):
            left, top, right, bottom = box
            if right > 0 and bottom > 0 and left < width and top < height:
                in_view[track_id] = box
                wordings[track_id] = self._wordings(canvas, track_id, class_id, box)
        if "key" not in self.without:
            height = max(0, height - round(KEY_HEIGHT * canvas.unit))
        for track_id, label in self.placer.place(in_view, wordings, (width, height)).items():
            left, _, _, bottom = label.box
            colour = colour_of(track_id)
            canvas.tag(label.text, left, bottom, colour, _ink_on(colour))

    def _wordings(self, canvas: Canvas, track_id: int, class_id: int, box: list[int]) -> list[Wording]:
        """The longest first."""
        texts = [str(track_id)]
        name = self.lettering.class_names.get(class_id)
        if name and extent(box) >= NAMED_FROM * canvas.unit:
            texts.insert(0, f"{track_id} {name}")
        return [canvas.wording(text) for text in texts]

    def _draw_key(self, canvas: Canvas, frame: Frame) -> None:
        """A bar along the bottom, with what each kind of box means and the frame's number."""
        bar_height = round(KEY_HEIGHT * canvas.unit)
        canvas.image[-bar_height:] = BLACK
        side = round(12 * canvas.unit)
        gap = side // 2
        bottom = len(canvas.image) - round(4 * canvas.unit)
        left = 4
        for origin in (Origin.DETECTED, Origin.LOCALIZED, Origin.COASTED):
            canvas.box([left, bottom - side, left + side, bottom], WHITE, origin)
            left = canvas.tag(origin.name.lower(), left + side + 4, bottom + 1, BLACK, WHITE) + gap
        if self.marks_mistakes:
            for kind, colour in MISTAKES.items():
                left = canvas.tag(kind, left, bottom + 1, colour, BLACK) + gap
        canvas.tag(f"frame {frame.index + 1}", left + gap, bottom + 1, BLACK, WHITE)
