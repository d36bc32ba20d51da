"""A .pt file from Ultralytics, run by the user's own install of that library. It is AGPL, and so no dependency."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array, limits
from lbt_harness.kit.devices import threads
from lbt_plugins.detectors._yolo_export import USUAL_SIDE, Candidates, require_boxes

if TYPE_CHECKING:
    from ultralytics import YOLO


class YoloCheckpoint:
    fixed = False

    def __init__(self, path: Path, device: str) -> None:
        self.model = _load(path)
        require_boxes(path, self.model.task)
        self.device = device
        self.names = [str(self.model.names[label]) for label in range(len(self.model.names))]
        side = int(np.max(self.model.overrides.get("imgsz", USUAL_SIDE)))
        self.size = side, side
        self.stride = int(max(self.model.stride))

    def predict(self, images: list[Array], longer_side: int, min_score: float, max_iou: float) -> list[Candidates]:
        import torch

        results = self.model.predict(
            images,
            imgsz=longer_side,
            conf=min_score,
            iou=max_iou,
            max_det=limits.BOXES_A_FRAME + 1,
            device=torch.device(self.device),  # Given a name, it would hide the other GPUs from this process.
            save=False,
            verbose=False,
        )
        tables = [result.boxes.data.cpu().numpy().astype(np.float64) for result in results]
        return [Candidates(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.int64), final=True) for rows in tables]


def _load(path: Path) -> "YOLO":
    if not find_spec("ultralytics"):
        raise lbt.HarnessError(
            f"{path} needs the ultralytics package, which is AGPL-3.0 and is not installed; 'pip install ultralytics', "
            f"or run 'yolo export model={path.name} format=onnx' where it is, and give the .onnx file"
        )
    os.environ.setdefault("YOLO_OFFLINE", "true")  # It sends no analytics,
    os.environ.setdefault("YOLO_AUTOINSTALL", "false")  # installs no packages,
    os.environ.setdefault("YOLO_VERBOSE", "false")  # prints nothing among the JSON,
    os.environ.setdefault("OMP_NUM_THREADS", str(threads()))  # and does not set this to 1.
    from ultralytics import YOLO

    return YOLO(path)
