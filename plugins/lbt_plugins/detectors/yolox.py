"""`yolox`: a YOLOX model exported to ONNX."""

from typing import Any

import numpy as np
from pydantic import FilePath

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.digests import file_digest
from lbt_harness.kit.boxes import to_corners
from lbt_harness.kit.devices import threads
from lbt_harness.kit.engines import onnx_session
from lbt_plugins._models import IMAGENET, loading
from lbt_plugins.detectors._network import NetworkDetector, NetworkOptions

STRIDES = (8, 16, 32)
PADDING = 114


class Yolox(NetworkDetector):
    """A YOLOX model exported to ONNX, as ByteTrack's and YOLOX's own tools write it."""

    class Options(NetworkOptions):
        model: FilePath
        """The .onnx file."""
        names: tuple[str, ...] | None = None
        """The model's classes in order. By default one class is `person`, and 80 are COCO's."""
        normalise: bool | None = None
        """Normalised RGB, as ByteTrack's models take, or raw BGR, as YOLOX's do. By default, true for one class."""
        decoded: bool = False
        """True if the model was exported with the grid decoding inside."""
        max_iou: float = 0.7
        """For non-maximum suppression."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        with loading(options.model, "export it with YOLOX's or ByteTrack's export_onnx.py"):
            self.session = context.once(
                ("yolox", options.model), lambda: onnx_session(str(options.model), threads(), self.device)
            )
            self.input, count = self.session.get_inputs()[0], int(self.session.get_outputs()[0].shape[-1]) - 5
        self.fingerprint = file_digest(options.model)
        self.normalise = context.notes["normalised"] = count == 1 if options.normalise is None else options.normalise
        self.fixed: list[Any] = [side if isinstance(side, int) else None for side in self.input.shape]
        if options.size and self.fixed[2] and options.size != max(self.fixed[2:]):
            raise lbt.UsageError(f"{options.model} was exported for {self.fixed[3]}x{self.fixed[2]}; leave out size")
        if len(names := options.names or _usual_names(count)) != count:
            raise lbt.UsageError(f"{options.model} has {count} classes, and names gives {len(names)}")
        self.choose_classes(dict(enumerate(names)))

    def detect(self, frames: list[lbt.Frame]) -> list[lbt.Detections]:
        width, height = (-(-side // 32) * 32 for side in self.input_size(frames[0], 1440))
        height, width = self.fixed[2] or height, self.fixed[3] or width
        pictures, scales = zip(*(self._letterboxed(frame.pixels, width, height) for frame in frames), strict=True)
        batches = [picture[None] for picture in pictures] if self.fixed[0] else [np.stack(pictures)]
        outputs = np.concatenate([self.session.run(None, {self.input.name: batch})[0] for batch in batches])
        return [self._decoded(rows, width, height, scale) for rows, scale in zip(outputs, scales, strict=True)]

    def _letterboxed(self, image: Array, width: int, height: int) -> tuple[Array, float]:
        import cv2

        scale = min(width / image.shape[1], height / image.shape[0])
        shrunk = cv2.resize(image, (int(image.shape[1] * scale), int(image.shape[0] * scale)))
        canvas = np.full((height, width, 3), PADDING, np.float32)
        canvas[: shrunk.shape[0], : shrunk.shape[1]] = shrunk
        canvas = (canvas[..., ::-1] / 255 - IMAGENET[0]) / IMAGENET[1] if self.normalise else canvas
        return np.ascontiguousarray(
            canvas.transpose(2, 0, 1), np.float16 if "16" in self.input.type else np.float32
        ), scale

    def _decoded(self, rows: Array, width: int, height: int, scale: float) -> lbt.Detections:
        scores = rows[:, 4] * rows[:, 5:].max(1)
        keep = scores >= self.options.min_score
        centres = rows[keep, :4].astype(np.float64)
        if not self.options.decoded:
            cells = [np.mgrid[: height // s, : width // s, s : s + 1].reshape(3, -1).T for s in STRIDES]
            grid = np.concatenate(cells)[keep]
            centres = np.hstack([centres[:, :2] + grid[:, 1::-1], np.exp(centres[:, 2:])]) * grid[:, 2:]
        return self.detections(
            to_corners(centres / scale), scores[keep], rows[keep, 5:].argmax(1), self.options.max_iou
        )


def _usual_names(count: int) -> list[str]:
    if count != 80:
        return ["person"] if count == 1 else [str(label) for label in range(count)]
    from torchvision.models.detection import RetinaNet_ResNet50_FPN_Weights

    return [name for name in RetinaNet_ResNet50_FPN_Weights.DEFAULT.meta["categories"][1:] if name != "N/A"]
