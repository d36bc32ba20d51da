"""Frames and crops as torch tensors. A frame is uploaded once, whatever the number of plugins that want it."""

from collections.abc import Callable
from typing import Any

import torch
from torchvision.ops import roi_align

from lbt_harness.contracts import Array, Frame
from lbt_harness.kit.crops import CONTRAST, GREY, crops
from lbt_harness.kit.engines import Graph
from lbt_harness.kit.weights import Weights


def precision(device: str) -> torch.dtype:
    return torch.float16 if device.startswith("cuda") else torch.float32


def uploaded(frame: Frame, device: str) -> torch.Tensor:
    """3 x height x width, uint8, BGR."""
    if (key := f"image on {device}") not in frame.cues:
        frame.cues[key] = torch.as_tensor(frame.pixels, device=device).permute(2, 0, 1)
    return frame.cues[key]


def device_crops(frame: Frame, windows: Array, width: int, height: int, device: str) -> torch.Tensor:
    """As `kit.crops.crops`, on `device`."""
    if device == "cpu":
        return torch.from_numpy(crops(frame.pixels, windows, width, height))
    image = (uploaded(frame, device)[None].float() - GREY) / CONTRAST
    boxes = torch.as_tensor(windows, dtype=torch.float32, device=device)
    return roi_align(image, [boxes], (height, width), sampling_ratio=2, aligned=True).to(precision(device))


def unit_rgb(pictures: torch.Tensor) -> torch.Tensor:
    """Crops as red, green and blue from 0 to 1."""
    return (pictures.flip(-3) * CONTRAST + GREY) / 255


class TorchEngine:
    def __init__(self, device: str) -> None:
        self.device = device

    def crops(self, frame: Frame, windows: Array, width: int, height: int) -> torch.Tensor:
        return device_crops(frame, windows, width, height, self.device)

    def join(self, batches: list[torch.Tensor]) -> torch.Tensor:
        return torch.cat(batches)

    def graph(self, weights: Weights, name: str, module: Callable[[], Any]) -> Graph:
        dtype = precision(self.device)
        network = module().to(self.device, dtype).eval()

        @torch.inference_mode()
        def call(*inputs: Any) -> list[Array]:
            outputs = network(*(torch.as_tensor(each, dtype=dtype, device=self.device) for each in inputs))
            return [each.float().cpu().numpy() for each in (outputs if isinstance(outputs, tuple) else (outputs,))]

        return call
