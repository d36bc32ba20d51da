"""What kind of YOLOX export an ONNX file is. The file does not say, so it is run on a probe picture."""

from pathlib import Path

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_plugins._models import refuse_nan
from lbt_plugins._onnx import OnnxNetwork, normalised, probe_picture

EXPORTERS = "export a YOLOX model with YOLOX's or ByteTrack's export_onnx.py"
USE_YOLO = "use the yolo detector"
PYRAMIDS = (8, 16, 32), (8, 16, 32, 64)
PROBE_SIDE = 256
RAW_RESPONSE = (0.1, 20)
NORMALISED_RESPONSE = (40, 2000)
"""The first layer's response to raw pixels, by what it was trained on. YOLOX-nano's is 7.5."""
NEAR = 8
"""In cells: how far a typical row's box is at most from its own cell."""


class YoloxExport:
    """Maps raw BGR pictures to a row for each cell: box, objectness and class scores."""

    def __init__(self, path: Path, device: str, normalise: bool | None, decoded: bool | None) -> None:
        self.path = path
        self.network = OnnxNetwork(path, device)
        metadata = self.network.metadata
        if "ultralytics" in (metadata.get("author", "") + metadata.get("description", "")).lower():
            raise self._foreign("is an Ultralytics export", USE_YOLO)
        width = self.network.width or PROBE_SIDE
        height = self.network.height or PROBE_SIDE
        probe = probe_picture(width, height)
        self.strides = self._strides(self.network(probe[None])[0].shape, width, height)
        self.normalised = self._takes_normalised(probe) if normalise is None else normalise
        rows = self(probe[None])[0].astype(np.float64)
        refuse_nan(path, self.network.device, rows)
        if rows[:, 4:].min() < -0.01 or rows[:, 4:].max() > 1.01:
            raise self._foreign("gives scores outside 0 to 1")
        self.classes = rows.shape[1] - 5
        self.decoded = self._decodes(rows, width, height) if decoded is None else decoded

    def __call__(self, pictures: Array) -> Array:
        if self.normalised:
            rgb = pictures[:, ::-1]
            pictures = normalised(rgb)
        return self.network(pictures)

    def grid(self, width: int, height: int) -> tuple[Array, Array]:
        """Each row's cell as x and y, and its stride as a column."""
        levels = [np.mgrid[: height // stride, : width // stride, stride : stride + 1] for stride in self.strides]
        y, x, strides = np.hstack([level.reshape(3, -1) for level in levels])
        return np.column_stack([x, y]), strides[:, None]

    def _strides(self, shape: tuple[int, ...], width: int, height: int) -> tuple[int, ...]:
        for strides in PYRAMIDS:
            cells = sum((width // stride) * (height // stride) for stride in strides)
            if len(shape) == 2 and shape[0] == cells and shape[1] > 5:
                return strides
            if len(shape) == 2 and (shape[1] == cells or shape[0] == 3 * cells):  # YOLOv8 and later; YOLOv5.
                raise self._foreign(f"answers in the shape {list(shape)}, as an Ultralytics export does", USE_YOLO)
        raise self._foreign(f"answers in the shape {list(shape)}, not with a row for each cell of YOLOX's grid")

    def _takes_normalised(self, probe: Array) -> bool:
        response = self.network.first_response(probe)
        if response is not None and RAW_RESPONSE[0] <= response <= RAW_RESPONSE[1]:
            return False
        if response is not None and NORMALISED_RESPONSE[0] <= response <= NORMALISED_RESPONSE[1]:
            return True
        raise lbt.UsageError(
            f"{self.path}: its first layer does not show what pixels it takes; "
            "add normalise=true for ByteTrack's normalised RGB, or normalise=false for YOLOX's raw BGR"
        )

    def _decodes(self, rows: Array, width: int, height: int) -> bool:
        """Decoded centres follow their cells across the picture, and offsets stay near 0."""
        cells, strides = self.grid(width, height)
        if (rows[:, 4] == 1).all():  # As YOLOv6 has it, which takes pixels from 0 to 1.
            raise self._foreign("has no objectness")
        as_offsets = np.median(np.abs(rows[:, :2] - 0.5).max(1))
        as_pixels = np.median(np.abs(rows[:, :2] / strides - cells - 0.5).max(1))
        better, worse = sorted([as_offsets, as_pixels])
        if better > NEAR or worse < 2 * better:
            raise lbt.UsageError(
                f"{self.path}: its boxes are neither clearly pixels nor clearly offsets from a grid; "
                "add decoded=true or decoded=false"
            )
        return bool(as_pixels < as_offsets)

    def _foreign(self, cause: str, remedy: str = EXPORTERS) -> lbt.InputError:
        return lbt.InputError(f"{self.path} {cause}, which the yolox detector cannot read; {remedy}")
