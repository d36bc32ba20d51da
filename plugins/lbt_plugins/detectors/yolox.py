"""`yolox`: a YOLOX model exported to ONNX."""

import math

import numpy as np
from pydantic import FilePath

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.digests import file_digest
from lbt_harness.kit.boxes import to_corners
from lbt_harness.kit.warming import warmed
from lbt_plugins._models import loading, refuse_nan
from lbt_plugins.detectors._classes import usual_names
from lbt_plugins.detectors._network import NetworkDetector, NetworkOptions
from lbt_plugins.detectors._yolox_export import EXPORTERS, YoloxExport

PADDING = 114
SMALLEST = 640
LARGEST = 1440
"""The longer sides that YOLOX's and ByteTrack's models are trained at, for an export that leaves its size open."""


class Yolox(NetworkDetector):
    """A YOLOX model exported to ONNX, as ByteTrack's and YOLOX's own tools write it."""

    class Options(NetworkOptions):
        model: FilePath
        """The .onnx file."""
        names: tuple[str, ...] | None = None
        """The model's classes in order. By default one class is `person`, and 80 are COCO's."""
        normalise: bool | None = None
        """Normalised RGB, as ByteTrack's models take, or raw BGR, as YOLOX's do. By default, found by a probe."""
        decoded: bool | None = None
        """Whether the model was exported with the grid decoding inside. By default, found by a probe."""
        max_iou: float = 0.7
        """For non-maximum suppression."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        with loading(options.model, EXPORTERS):
            self.export = context.once(
                ("yolox", options.model, options.normalise, options.decoded),
                lambda: YoloxExport(options.model, self.device, options.normalise, options.decoded),
            )
        self.network = self.export.network
        self.device = self.network.device
        self.fingerprint = file_digest(options.model)
        context.notes["device"] = self.device
        context.notes["normalised"] = self.export.normalised
        context.notes["decoded"] = self.export.decoded
        width, height = self.network.width, self.network.height
        if options.size and width and height and options.size != max(width, height):
            raise lbt.UsageError(f"{options.model} was exported for {width}x{height}; leave out size")
        self.name_classes(usual_names(self.export.classes))

    @warmed
    def detect(self, frames: list[lbt.Frame]) -> list[lbt.Detections]:
        width, height = self._size(frames[0])
        pictures, scales = zip(*(_letterboxed(frame.pixels, width, height) for frame in frames), strict=True)
        outputs = self.export(np.stack(pictures))
        refuse_nan(self.options.model, self.device, outputs)
        return [self._decoded(rows, width, height, scale) for rows, scale in zip(outputs, scales, strict=True)]

    def _size(self, frame: lbt.Frame) -> tuple[int, int]:
        longer_side = max(frame.pixels.shape[:2])
        longest = min(max(longer_side, SMALLEST), LARGEST)
        stride = self.export.strides[-1]
        width, height = (math.ceil(side / stride) * stride for side in self.input_size(frame, longest))
        return self.network.width or width, self.network.height or height

    def _decoded(self, rows: Array, width: int, height: int, scale: float) -> lbt.Detections:
        objectness = rows[:, 4]
        class_scores = rows[:, 5:]
        scores = objectness * class_scores.max(1)
        keep = scores >= self.options.min_score
        centres = rows[keep, :4].astype(np.float64)
        if not self.export.decoded:
            cells, strides = self.export.grid(width, height)
            offsets, log_sizes = np.hsplit(centres, 2)
            centres = np.hstack([offsets + cells[keep], np.exp(log_sizes)]) * strides[keep]
        labels = class_scores[keep].argmax(1)
        return self.detections(to_corners(centres / scale), scores[keep], labels, self.options.max_iou)


def _letterboxed(image: Array, width: int, height: int) -> tuple[Array, float]:
    """The image in the top left corner of a grey canvas, channels first, and the factor that made it fit."""
    import cv2

    scale = min(width / image.shape[1], height / image.shape[0])
    resized = cv2.resize(image, (int(image.shape[1] * scale), int(image.shape[0] * scale)))
    canvas = np.full((3, height, width), PADDING, np.float32)
    canvas[:, : resized.shape[0], : resized.shape[1]] = resized.transpose(2, 0, 1)
    return canvas, scale
