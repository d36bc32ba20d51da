"""An ONNX file from Ultralytics: what its metadata says, and how its output is read."""

import ast
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.boxes import to_corners
from lbt_plugins._models import refuse_nan
from lbt_plugins._onnx import OnnxNetwork
from lbt_plugins.detectors._classes import usual_names

EXPORTER = "export one with 'yolo export model=FILE.pt format=onnx'"
PADDING = 114
USUAL_SIDE = 640
USUAL_STRIDE = 32

Layout = Literal["cells", "anchors", "objects"]
"""How the output is laid out. Masks' coefficients and key points follow what is listed.

cells:   a column for each cell: centre and size, and a score for each class (YOLOv8 and later).
anchors: a row for each anchor: centre and size, objectness, and a score for each class (the YOLOv5 repository).
objects: a row for each object: corners, score and class (with NMS inside, or end to end).
"""


@dataclass(frozen=True)
class Candidates:
    """What a model found in one image, with boxes as corners in its pixels."""

    boxes: Array
    scores: Array
    labels: Array
    final: bool
    """Whether they need no non-maximum suppression."""
    full: bool = False
    """Whether they are as many as the model can give."""


def require_boxes(path: Path, task: str) -> None:
    if task not in ("detect", "segment", "pose"):
        raise lbt.InputError(
            f"{path} is a model for the task '{task}', which gives no upright boxes; "
            "use one for detect, segment or pose"
        )


class YoloExport:
    def __init__(self, path: Path, device: str) -> None:
        self.path = path
        self.network = OnnxNetwork(path, device)
        self.device = self.network.device
        self.metadata = self.network.metadata
        require_boxes(path, self.metadata.get("task", "detect"))
        kind = self.metadata.get("head") or self.metadata.get("description", "")
        if "rtdetr" in kind.lower().replace("-", ""):
            raise lbt.InputError(f"{path} is an export of RT-DETR, not of YOLO; give its .pt file, or use hf")
        height, width = ast.literal_eval(self.metadata.get("imgsz", f"{USUAL_SIDE}, {USUAL_SIDE}"))
        self.size: tuple[int, int] = self.network.width or width, self.network.height or height
        self.fixed = bool(self.network.width or self.network.height)
        self.stride = int(self.metadata.get("stride", USUAL_STRIDE))
        self.has_nms = bool(ast.literal_eval(self.metadata.get("args", "{}")).get("nms"))
        if self.has_nms and not self.network.batch:  # Its loop over the batch is unrolled, even if the axis is open.
            self.network.batch = int(self.metadata.get("batch", 1))
        shape = self.network(np.zeros((1, 3, self.size[1], self.size[0]), np.float32)).shape[1:]
        self.names = self._names(shape)
        self.layout = self._layout(shape)

    def predict(
        self, images: list[Array], size: tuple[int, int], canvas: tuple[int, int], min_score: float
    ) -> list[Candidates]:
        """Each BGR image is resized to `size` and centred on a grey `canvas`. Both are a width and a height."""
        import cv2

        width, height = size
        left = (canvas[0] - width) // 2
        top = (canvas[1] - height) // 2
        pictures = np.full((len(images), 3, canvas[1], canvas[0]), PADDING, np.uint8)
        for picture, image in zip(pictures, images, strict=True):
            picture[::-1, top : top + height, left : left + width] = cv2.resize(image, size).transpose(2, 0, 1)
        outputs = self.network(pictures / np.float32(255))
        refuse_nan(self.path, self.device, outputs)
        found = []
        for output, image in zip(outputs, images, strict=True):
            boxes, scores, labels = self._rows(output, min_score)
            scale = np.divide(size, image.shape[1::-1])
            boxes = (boxes - np.tile((left, top), 2)) / np.tile(scale, 2)
            final = self.layout == "objects"
            found.append(Candidates(boxes, scores, labels, final, full=final and len(scores) == len(output)))
        return found

    def _rows(self, output: Array, min_score: float) -> tuple[Array, Array, Array]:
        """The corners, scores and labels of what reaches `min_score`."""
        if self.layout == "objects":
            scores = output[:, 4]
            rows = output[(scores >= min_score) & (scores > 0)].astype(np.float64)  # Unused rows are zeros.
            return rows[:, :4], rows[:, 4], rows[:, 5].astype(np.int64)
        count = len(self.names)
        if self.layout == "cells":
            centres = output[:4].T
            class_scores = output[4 : 4 + count].T
        else:
            centres = output[:, :4]
            class_scores = output[:, 4:5] * output[:, 5 : 5 + count]
        scores = class_scores.max(1)
        keep = scores >= min_score
        return to_corners(centres[keep].astype(np.float64)), scores[keep], class_scores[keep].argmax(1)

    def _names(self, shape: tuple[int, ...]) -> list[str]:
        if "names" in self.metadata:
            names = ast.literal_eval(self.metadata["names"])
            return [str(names[label]) for label in range(len(names))]
        one_output = len(self.network.session.get_outputs()) == 1
        if one_output and len(shape) == 2 and 4 < shape[0] < shape[1]:  # Tools that rewrite a graph may drop metadata.
            return usual_names(shape[0] - 4)
        raise lbt.InputError(
            f"{self.path} lacks Ultralytics' metadata, and answers in the shape {list(shape)}; "
            f"use the yolox detector for a YOLOX model, or {EXPORTER}"
        )

    def _layout(self, shape: tuple[int, ...]) -> Layout:
        count = len(self.names)
        if len(shape) == 2:
            rows, columns = shape
            if "task" not in self.metadata and rows > columns >= 5 + count:
                return "anchors"
            if self.has_nms or self.metadata.get("end2end") == "True" or columns == 6:
                return "objects"
            if rows == 4 + count + self._extra_values():
                return "cells"
        raise lbt.InputError(
            f"{self.path} answers in the shape {list(shape)}, as no YOLO model of {count} classes does; {EXPORTER}"
        )

    def _extra_values(self) -> int:
        """How many follow a box's scores."""
        if "kpt_shape" in self.metadata:
            points, coordinates = ast.literal_eval(self.metadata["kpt_shape"])
            return int(points * coordinates)
        if self.metadata.get("task") == "segment":
            prototypes = self.network.session.get_outputs()[1]
            return int(prototypes.shape[1])
        return 0
