"""A frame as the network's input."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from lbt_harness import Array
from lbt_plugins._models import imagenet_normalised

LONG_OVER_SHORT = 1333 / 800
"""The published limit on the long side, over the published short side."""


def input_size(width: int, height: int, size: int) -> tuple[int, int]:
    """The width and height for a short side of `size`, or of less where the long side would pass its limit."""
    short, long = sorted((width, height))
    longest = round(size * LONG_OVER_SHORT)
    if long / short * size > longest:
        size = max(round(longest * short / long), 1)
    scaled_long = int(size * long / short)
    return (size, scaled_long) if width < height else (scaled_long, size)


def resized(pixels: Array, size: int) -> Array:
    """By Pillow, as in training: its bilinear filter antialiases, and OpenCV's does not."""
    height, width = pixels.shape[:2]
    return np.array(Image.fromarray(pixels).resize(input_size(width, height, size), Image.Resampling.BILINEAR))


def network_input(pixels: Array, size: int, device: str) -> Tensor:
    """From BGR bytes to a batch of one normalised RGB image."""
    rgb = torch.from_numpy(resized(pixels, size)).to(device).flip(2)
    return imagenet_normalised(rgb[None].permute(0, 3, 1, 2) / 255)
