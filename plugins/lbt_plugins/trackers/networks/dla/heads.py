"""The heads, and the peaks of the heat map. Only that map is needed whole: the other heads are read at its peaks."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from lbt_plugins.trackers.networks.dla.neck import CHANNELS

HIDDEN = 256


class Head(nn.Sequential):
    def __init__(self, outputs: int) -> None:
        super().__init__(
            nn.Conv2d(CHANNELS, HIDDEN, 3, padding=1), nn.ReLU(inplace=True), nn.Conv2d(HIDDEN, outputs, 1)
        )

    def at(self, features: Tensor, cells: Tensor) -> Tensor:
        """The outputs at these cells (x, y), a row for each."""
        first, last = (layer for layer in self if isinstance(layer, nn.Conv2d))
        hidden = functional.linear(_windows(features, cells), first.weight.flatten(1), first.bias).relu_()
        return functional.linear(hidden, last.weight.flatten(1), last.bias)


def _windows(features: Tensor, cells: Tensor) -> Tensor:
    """The 3x3 window about each cell, as a row."""
    padded = functional.pad(features, (1, 1, 1, 1))
    windows = padded[0].unfold(1, 3, 1).unfold(2, 3, 1).permute(1, 2, 0, 3, 4)
    return windows[cells[:, 1], cells[:, 0]].flatten(1)


def values_at(values: Tensor, cells: Tensor) -> Tensor:
    """Of a whole map, a row for each cell (x, y)."""
    return values[0, :, cells[:, 1], cells[:, 0]].T


class Peaks(NamedTuple):
    cells: Tensor
    scores: Tensor
    labels: Tensor


def best_peaks(logits: Tensor, count: int) -> Peaks:
    """The cells that no neighbour exceeds, best first. If there are too few, the rest score 0."""
    heat = logits.sigmoid()
    is_peak = heat == functional.max_pool2d(heat, 3, stride=1, padding=1)
    scores, places = (heat * is_peak).flatten().topk(min(count, heat.numel()))
    height, width = heat.shape[2:]
    cells = torch.stack([places % width, places // width % height], dim=1)
    return Peaks(cells, scores, places // (height * width))


def box_around(centres: Tensor, sizes: Tensor) -> Tensor:
    """`sizes` are widths and heights, or else the distances to the left, top, right and bottom."""
    if sizes.shape[1] == 2:
        sizes = (sizes / 2).repeat(1, 2)
    return torch.cat([centres - sizes[:, :2], centres + sizes[:, 2:]], dim=1)
