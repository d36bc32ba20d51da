"""`yolo`: an Ultralytics model, exported to ONNX or as it was trained."""

import math

import numpy as np
from pydantic import Field, FilePath

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.digests import file_digest
from lbt_harness.kit.matching import suppress
from lbt_harness.kit.warming import warmed
from lbt_plugins._models import loading
from lbt_plugins.detectors._network import NetworkDetector, NetworkOptions
from lbt_plugins.detectors._yolo_checkpoint import YoloCheckpoint
from lbt_plugins.detectors._yolo_export import EXPORTER, Candidates, YoloExport


class Yolo(NetworkDetector):
    """An Ultralytics YOLO model: an ONNX export, or a .pt file if ultralytics is installed."""

    class Options(NetworkOptions):
        model: FilePath
        """The .onnx or .pt file."""
        names: tuple[str, ...] | None = None
        """The model's classes in order. By default, those in the file."""
        max_iou: float = Field(0.7, gt=0, le=1)
        """For non-maximum suppression, unless the model does its own or needs none."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        with loading(options.model, f"give a .pt file, or {EXPORTER}"):
            self.model = context.once(("yolo", options.model), self._load)
        self.device = self.model.device
        context.notes["device"] = self.device
        self.fingerprint = file_digest(options.model)
        width, height = self.model.size
        if self.model.fixed and options.size not in (None, max(width, height)):
            raise lbt.UsageError(
                f"{options.model} was exported for {width}x{height}; leave out size, or export it with dynamic=True"
            )
        self.name_classes(self.model.names)

    @warmed
    def detect(self, frames: list[lbt.Frame]) -> list[lbt.Detections]:
        images = [frame.pixels for frame in frames]
        if isinstance(self.model, YoloCheckpoint):
            longer_side = self._padded(max(self._scaled_size(frames[0])))
            answers = self.model.predict(images, longer_side, self.options.min_score, self.options.max_iou)
        else:
            size = self._scaled_size(frames[0])
            canvas = self.model.size if self.model.fixed else (self._padded(size[0]), self._padded(size[1]))
            answers = self.model.predict(images, size, canvas, self.options.min_score)
        return [self._filtered(found, image) for found, image in zip(answers, images, strict=True)]

    def _load(self) -> YoloCheckpoint | YoloExport:
        path = self.options.model
        if path.suffix.lower() == ".pt":
            return YoloCheckpoint(path, self.device)
        return YoloExport(path, self.device)

    def _scaled_size(self, frame: lbt.Frame) -> tuple[int, int]:
        """The frame's width and height for the network, before padding."""
        height, width = frame.pixels.shape[:2]
        scale = min(self.model.size[0] / width, self.model.size[1] / height)
        if not self.model.fixed:
            scale = self.input_scale(frame, scale * max(width, height))
        return max(1, round(width * scale)), max(1, round(height * scale))

    def _padded(self, side: int) -> int:
        return math.ceil(side / self.model.stride) * self.model.stride

    def _filtered(self, found: Candidates, image: Array) -> lbt.Detections:
        """As Ultralytics does, boxes are suppressed first and then cut off at the image's edge."""
        if found.full:
            self.report_full(f"the {len(found.scores)} rows of {self.options.model} were full", "raise its max_det")
        rows = np.flatnonzero(self.class_ids[found.labels] >= 0)
        if not found.final:
            classes = self.class_ids[found.labels[rows]]
            rows = rows[suppress(found.boxes[rows], found.scores[rows], classes, self.options.max_iou)]
        height, width = image.shape[:2]
        boxes = found.boxes.clip(0, (width, height, width, height))
        in_view = (boxes[rows, 2:] > boxes[rows, :2]).all(1)
        rows = rows[in_view]
        return self.detections(boxes[rows], found.scores[rows], found.labels[rows])
