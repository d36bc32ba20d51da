"""What "CVAT for video 1.1" holds: the frames and labels of each task or job, and its tracks' shapes."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from lbt_harness import limits
from lbt_harness.formats.xml_stream import Attributes, XmlStream

Corners = tuple[float, float, float, float]

_WITHOUT_AREA = {"points", "polyline", "skeleton", "cuboid"}
_COUNTS = {"size", "start_frame", "stop_frame"}
_TRUE = {"1", "1.0", "true"}


@dataclass
class Task:
    """A task, or a job, which is a part of one."""

    fields: dict[str, str] = field(default_factory=dict)
    """The text of its elements, by tag."""
    counts: dict[str, int] = field(default_factory=dict)
    step: int = 1
    shapes: list[list[float]] = field(default_factory=list)
    """For each: frame, id, the four corners, 0 if it is ignored, its class, 1 if it is outside, and its line."""

    @property
    def frames(self) -> range | None:
        """The indices in the video of the frames that were open to labelling."""
        start = self.counts.get("start_frame", 0)
        if self.counts.get("stop_frame"):
            return range(start, self.counts["stop_frame"] + 1, self.step)
        if self.counts.get("size"):
            return range(start, start + self.counts["size"] * self.step, self.step)
        return None

    @property
    def size(self) -> tuple[int, int] | None:
        if self.counts.get("width") and self.counts.get("height"):
            return self.counts["width"], self.counts["height"]
        return None


class Export(XmlStream):
    """The shapes of a project's export are in the task that each track names. Any other export has one task."""

    def __init__(self, path: Path, text: str) -> None:
        super().__init__(path)
        self.tasks = [Task()]
        self.classes: dict[str, int] = {}
        """By name, from 1, in the order in which CVAT's MOT export numbers them."""
        self.passed_over: set[str] = set()
        """The kinds of shape that were met, and give no box."""
        self._task = self.tasks[0]
        self._id = math.nan
        self._class = 0
        self._is_ignored_flag = False
        self.parse(text)

    def start(self, tag: str, parent: str | None, attributes: Attributes) -> None:
        if parent == "track":
            self._add_shape(tag, attributes)
        elif tag == "attribute":
            self._is_ignored_flag = self.word(attributes, "name").lower() == "ignored"
        elif tag == "track":
            self._begin_track(attributes)
        elif tag == "task" and self._task.fields:
            self._task = Task()
            self.tasks.append(self._task)
        elif tag == "image" and parent == "annotations":
            self.fail("this is CVAT's format for images, which has no tracks; export 'CVAT for video' or 'MOT'")
        elif parent is None and tag != "annotations":
            self.fail(f"the root is <{tag}>, where CVAT has <annotations>")

    def end(self, tag: str, text: str) -> None:
        if len(self.open_tags) < 3:
            return
        if self.open_tags[1] == "meta":
            self._read_meta(tag, self.open_tags[-2], text)
        elif tag == "attribute" and self._is_ignored_flag and text.lower() in _TRUE:
            is_of_a_box = self.open_tags[1] == "track" and self.open_tags[2] not in _WITHOUT_AREA
            if is_of_a_box and self._task.shapes:
                self._task.shapes[-1][6] = 0

    def _read_meta(self, tag: str, parent: str, text: str) -> None:
        if parent == "label" and tag == "name":
            self._class_of(text)
        elif parent == "original_size" or (parent in ("task", "job") and tag in _COUNTS):
            self._task.counts[tag] = self._count(tag, text or "0")
        elif tag == "frame_filter" and (found := re.search(r"step\s*=\s*(\d+)", text, re.IGNORECASE)):
            self._task.step = max(1, self._count(tag, found[1]))
        elif parent in ("task", "job") or tag == "source":
            self._task.fields[tag] = text

    def _count(self, tag: str, text: str) -> int:
        count = self.number({tag: text}, tag)
        if not 0 <= count <= limits.FRAMES or not count.is_integer():
            self.fail(f"<{tag}> is {text[:40]}, where a whole number up to {limits.FRAMES:,} belongs")
        return int(count)

    def _class_of(self, name: str) -> int:
        if "\N{REPLACEMENT CHARACTER}" in name:
            self.fail("the text is not UTF-8 or UTF-16; save the file as UTF-8")
        return self.classes.setdefault(name.strip().lower(), len(self.classes) + 1)

    def _begin_track(self, attributes: Attributes) -> None:
        self._id = self.number(attributes, "id")
        self._class = self._class_of(self.word(attributes, "label"))
        if len(self.tasks) == 1:
            return
        task_id = self.word(attributes, "task_id")
        task = next((task for task in self.tasks if task.fields.get("id") == task_id), None)
        if task is None:
            self.fail(f"the track's task_id is {task_id[:40]!r}, which is none of the project's tasks")
        self._task = task

    def _add_shape(self, tag: str, attributes: Attributes) -> None:
        if tag in _WITHOUT_AREA:
            self.passed_over.add(tag)
            return
        corners = self._corners(tag, attributes)
        is_outside = self.word(attributes, "outside").strip().lower() in _TRUE
        frame = self.number(attributes, "frame")
        self._task.shapes.append([frame, self._id, *corners, 1, self._class, is_outside, self.line])

    def _corners(self, tag: str, attributes: Attributes) -> Corners:
        """Of the upright box around the shape."""
        if tag == "box":
            left, top, right, bottom = [self.number(attributes, key) for key in ("xtl", "ytl", "xbr", "ybr")]
            if "rotation" not in attributes:
                return left, top, right, bottom
            cosine, sine = self._turn(attributes)
            across = ((right - left) * cosine + (bottom - top) * sine) / 2
            down = ((right - left) * sine + (bottom - top) * cosine) / 2
            return _around((left + right) / 2, (top + bottom) / 2, across, down)
        if tag == "ellipse":
            x, y, radius_x, radius_y = [self.number(attributes, key) for key in ("cx", "cy", "rx", "ry")]
            cosine, sine = self._turn(attributes)
            across = math.hypot(radius_x * cosine, radius_y * sine)
            down = math.hypot(radius_x * sine, radius_y * cosine)
            return _around(x, y, across, down)
        if tag == "mask":
            left, top, width, height = [self.number(attributes, key) for key in ("left", "top", "width", "height")]
            return left, top, left + width, top + height
        if tag != "polygon":
            self.fail(f"<{tag}> is none of CVAT's shapes")
        words = re.split("[,;]", self.word(attributes, "points"))
        numbers = [self.number({"points": word}, "points") for word in words]
        if len(numbers) % 2:
            self.fail("<polygon> needs pairs of x and y as 'points'")
        return min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])

    def _turn(self, attributes: Attributes) -> tuple[float, float]:
        """The size of the cosine and of the sine of the shape's rotation."""
        angle = math.radians(self.number(attributes, "rotation")) if "rotation" in attributes else 0
        return abs(math.cos(angle)), abs(math.sin(angle))


def _around(x: float, y: float, across: float, down: float) -> Corners:
    return x - across, y - down, x + across, y + down
