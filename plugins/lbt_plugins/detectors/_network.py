"""What the network detectors share: their options, the size of their input, and the last filter."""

import logging
import math
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array, limits
from lbt_harness.kit.devices import resolve_device
from lbt_harness.kit.matching import suppress
from lbt_plugins.detectors import _classes

DUPLICATE_IOU = 0.85
FULL_SHARE, OBJECT_SCORE = 0.95, 0.1
"""A model's queries or proposals are full when this share of them reach this score.

Of DETR's 100 queries, 97 to 99 do on pictures of 100 people and more, and under 90 on those of MOT20-01.
"""


class NetworkOptions(lbt.Options):
    min_score: float = Field(0.1, ge=0, le=1)
    """Weaker boxes are dropped."""
    size: int | None = Field(None, ge=32, le=8192)
    """The longer side of the network's input. By default, the size that the model was trained at."""
    classes: tuple[str, ...] | None = None
    """Class names, or `all`. By default the data set's scored classes, or else people and road vehicles."""
    batch: int | None = Field(None, ge=1, le=256)
    """Frames a call. By default 1 on a CPU and 4 on a GPU."""


class NetworkDetector(lbt.Detector):
    needs = frozenset({"images"})
    enlarges_to: float = math.inf
    """A small picture is enlarged to the model's own size, or to this longer side if that is less."""

    def __init__(self, options: NetworkOptions, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.device = resolve_device(context.device)
        context.notes["device"] = self.device
        default_batch = 1 if self.device == "cpu" else 4
        self.batch = options.batch or default_batch
        self._said_full = False

    def choose_classes(self, labels: Mapping[int, str]) -> None:
        """From the model's own labels, settle which are reported and under what ids."""
        scored = self.context.sequence.class_names if self.context.sequence else {}
        classes = _classes.choose(labels, self.options.classes or (), scored)
        self.class_names = classes.names
        self.class_ids = np.array([classes.ids.get(label, -1) for label in range(max(labels) + 1)])
        """For each of the model's labels, the id of the class that it is reported as, or -1."""

    def name_classes(self, own_names: Sequence[str]) -> None:
        """`choose_classes` for a model in a file, whose names the `names` option may replace."""
        names = self.options.names or own_names
        if len(names) != len(own_names):
            raise lbt.UsageError(f"{self.options.model} has {len(own_names)} classes, and names gives {len(names)}")
        self.choose_classes(dict(enumerate(names)))

    def input_scale(self, frame: lbt.Frame, longest: float, shortest: int | None = None) -> float:
        """The factor that brings a frame to the model's own size: the limits on its longer and its shorter side."""
        sides = frame.pixels.shape[:2]
        if self.options.size:
            return float(self.options.size / max(sides))
        own_scale = min(longest / max(sides), (shortest or longest) / min(sides))
        largest_scale = max(1, self.enlarges_to / max(sides))
        return float(min(own_scale, largest_scale))

    def input_size(self, frame: lbt.Frame, longest: int, shortest: int | None = None) -> tuple[int, int]:
        """Width and height at `input_scale`."""
        height, width = frame.pixels.shape[:2]
        scale = self.input_scale(frame, longest, shortest)
        return max(1, round(width * scale)), max(1, round(height * scale))

    def report_full(self, cause: str, remedy: str) -> None:
        """Record that the model reached a limit on its boxes, and say so once for a sequence."""
        self.context.notes["detector_full"] = cause
        if not self._said_full:
            self._said_full = True
            where = f"{self.context.sequence.name}: " if self.context.sequence else ""
            logging.getLogger("lbt_harness").warning("%s%s, so objects may be missing; %s.", where, cause, remedy)

    def detections(
        self, boxes: Array, scores: Array, labels: Array, max_iou: float = DUPLICATE_IOU, **cues: Array
    ) -> lbt.Detections:
        """The chosen classes above the threshold, without an object that is found twice under different labels."""
        found = lbt.Detections.of(boxes, scores, self.class_ids[labels], **cues)
        found = found[(found.classes >= 0) & (found.scores >= self.options.min_score)]
        if max_iou < DUPLICATE_IOU:
            found = found[suppress(found.boxes, found.scores, found.classes, max_iou)]
        one_group = np.zeros(len(found))
        best_first = suppress(found.boxes, found.scores, one_group, DUPLICATE_IOU)
        if len(best_first) > limits.BOXES_A_FRAME:
            self.report_full(
                f"a frame had over {limits.BOXES_A_FRAME:,} boxes, and the best were kept", "raise min_score"
            )
        return found[best_first[: limits.BOXES_A_FRAME]]


def are_full(scores: Array) -> bool:
    """`scores` has the best score of each query or proposal, among all classes."""
    return bool((scores >= OBJECT_SCORE).sum() >= FULL_SHARE * max(len(scores), 1))
