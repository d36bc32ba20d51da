"""UA-DETRAC's annotations: one XML file a sequence."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lbt_harness as lbt
from lbt_harness import limits
from lbt_harness.formats.box_files import FORMATS
from lbt_harness.formats.text import read_text
from lbt_harness.formats.xml_stream import XML_BYTES, Attributes, XmlStream

MOST_REGIONS = 1000


class Annotations(NamedTuple):
    rows: lbt.Array
    """For each labelled box: frame, id, left, top, width and height, as the file has them."""
    lines: lbt.Array
    """The line of each row, for messages."""
    ignored_regions: lbt.Array
    """As `x1, y1, x2, y2`."""


def read_annotations(path: Path) -> Annotations:
    reader = _Reader(path)
    reader.parse(read_text(path, XML_BYTES))
    regions = np.array(reader.regions).reshape(-1, 4)
    regions[:, 2:] += regions[:, :2]
    return Annotations(np.array(reader.rows).reshape(-1, 6), np.array(reader.lines, int), regions)


class _Reader(XmlStream):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.rows: list[tuple[float, ...]] = []
        self.lines: list[int] = []
        self.regions: list[tuple[float, ...]] = []
        self._frame = math.nan
        self._id = math.nan

    def start(self, tag: str, parent: str | None, attributes: Attributes) -> None:
        if parent is None and tag != "sequence":
            self.fail(f"the root is <{tag}>, where UA-DETRAC has <sequence>; {FORMATS}")
        if tag == "frame":
            self._frame = self.number(attributes, "num")
        elif tag == "target":
            self._id = self.number(attributes, "id")
        elif tag == "box" and parent == "target":
            self.rows.append((self._frame, self._id, *self._box(attributes)))
            self.lines.append(self.line)
        elif tag == "box" and parent == "ignored_region":
            self.regions.append(self._box(attributes))
            limits.require(len(self.regions), MOST_REGIONS, "ignored regions", self.path)

    def _box(self, attributes: Attributes) -> tuple[float, ...]:
        return tuple(self.number(attributes, key) for key in ("left", "top", "width", "height"))
