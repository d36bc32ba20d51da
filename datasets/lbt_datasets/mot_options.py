"""The options of the data sets whose labels are a table of boxes, with no rules but MOTChallenge's."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_datasets.images import LabelledOptions
from lbt_datasets.mot_benchmarks import PROTOCOLS
from lbt_datasets.video import VideoFile
from lbt_harness import limits
from lbt_harness.formats.boxes import Layout, Scale


class MotOptions(LabelledOptions):
    protocol: Literal["auto", "plain", "MOT15", "MOT17", "MOT20", "DanceTrack", "SportsMOT"] = "auto"
    """The scoring rules. `auto` takes a benchmark's own for its official sequence names, and otherwise `plain`."""
    classes: tuple[int, ...] | None = None
    """Score only these ground-truth classes."""
    distractors: tuple[int, ...] | None = None
    """Remove results that match ground truth of these classes."""
    iou: float = Field(0.5, gt=0, le=1)
    """The overlap of a match, for CLEAR and Identity."""
    class_column: bool | None = None
    """Whether column 8 is a class. By default it is, unless the rows end in world coordinates."""
    first_frame: int = Field(1, ge=0, le=1)
    """The number of the first frame in the ground truth and the detections."""
    detection_first_frame: int | None = Field(None, ge=-limits.FRAMES, le=limits.FRAMES)
    """The same for the detections alone."""
    first_class: int | None = Field(None, ge=0, le=1)
    """The number of the class on the first line of labels.txt. By default, 1."""
    truth_boxes: Layout | None = None
    """What columns 3 to 6 of the ground truth hold. By default, left, top and the sizes."""
    detection_boxes: Layout | None = None
    """The same for the detections."""
    truth_scale: Scale | None = None
    """Multiplies the ground truth's boxes, if they were drawn on resized images: one factor, or x,y."""
    detection_scale: Scale | None = None
    """The same for the detections."""
    square_pixels: bool | None = None
    """False if a video's pixels are not square, and the labels are in those stored pixels."""
    decode_all: bool = False
    """Count a video's frames by decoding all of it, as `video` does with this option."""

    def video(self, path: Path) -> VideoFile:
        return VideoFile(path, self.square_pixels is not False, self.decode_all)

    def rules(self, benchmark: str) -> lbt.Protocol:
        """For a sequence that has the name of one of that `benchmark`."""
        protocol = PROTOCOLS[benchmark if self.protocol == "auto" else self.protocol]
        if self.classes:
            protocol = replace(protocol, classes=self.classes)
        if self.distractors is not None:
            protocol = replace(protocol, distractors=self.distractors)
        return replace(protocol, iou=self.iou)

    def rules_for_classes(self, protocol: lbt.Protocol, labelled: lbt.Array) -> lbt.Protocol:
        """`protocol`, with what depends on the classes that are `labelled`."""
        is_classless = (labelled <= 0).all()
        if is_classless and not self.classes:
            return replace(protocol, classes=None, distractors=())
        if protocol.classes is None and protocol.distractors:
            other_classes = np.setdiff1d(labelled, protocol.distractors)
            return replace(protocol, classes=tuple(other_classes.tolist()))
        return protocol
