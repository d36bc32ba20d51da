"""TraDeS's network: offsets from a cost volume, along which earlier feature maps are warped into the current one."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from lbt_plugins.trackers.networks.checkpoints import Checkpoint
from lbt_plugins.trackers.networks.dla.deformable import TAPS, DeformableConv
from lbt_plugins.trackers.networks.dla.models import Amodal
from lbt_plugins.trackers.networks.dla.neck import CHANNELS, STRIDE
from lbt_plugins.trackers.networks.dla.trunk import Block, Trunk, projection
from lbt_plugins.trackers.networks.pointwise import linear

WIDTH = 128
"""The channels of the embedding, and of the blocks that guide the warp."""
TEMPERATURE = 5
PRODUCTS_A_PIECE = 2**22
"""16 MB. The whole cost volume has 266 MB at 960x544, and grows with the square of the area."""


class Encoded(NamedTuple):
    """What one frame gives by itself."""

    features: Tensor
    embedding: Tensor


class Earlier(NamedTuple):
    encoded: Encoded
    prior: Tensor


class TradesModel(Amodal):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint, Trunk())
        self.embedconv = nn.Sequential(
            nn.Conv2d(CHANNELS, WIDTH, 1),
            nn.BatchNorm2d(WIDTH),
            nn.ReLU(inplace=True),
            nn.Conv2d(WIDTH, WIDTH, 3, padding=1),
            nn.BatchNorm2d(WIDTH),
            nn.ReLU(inplace=True),
            nn.Conv2d(WIDTH, WIDTH, 1),
        )
        self.offset_feats = nn.Sequential(Residual(CHANNELS), Residual(WIDTH), Residual(WIDTH), Residual(WIDTH))
        self.conv_offset_h = nn.Conv2d(1 + WIDTH, TAPS, 3, padding=1)
        self.conv_offset_w = nn.Conv2d(1 + WIDTH, TAPS, 3, padding=1)
        self.dcn1_1 = DeformableConv(CHANNELS, CHANNELS)
        self.attention_cur = nn.Conv2d(CHANNELS, 1, 3, padding=1)
        self.attention_prev = nn.Conv2d(CHANNELS, 1, 3, padding=1)

    def encode(self, image: Tensor) -> Encoded:
        features = self.features(image)
        return Encoded(features, self.embedconv(features))

    def mix(self, current: Encoded, earlier: Sequence[Earlier]) -> tuple[Tensor, Tensor]:
        """The map that the heads read, and the offsets to the first of `earlier`, which is the newest."""
        maps = [current.features]
        attention = [self.attention_cur(current.features)]
        offsets = []
        for each in earlier:
            offsets.append(tracking_offsets(current.embedding, each.encoded.embedding))
            maps.append(self._warped(each, current.features, offsets[-1]))
            attention.append(self.attention_prev(maps[-1]))
        weights = torch.cat(attention, dim=1).softmax(dim=1).split(1, dim=1)
        mixed = torch.zeros_like(current.features)
        for weight, features in zip(weights, maps, strict=True):
            mixed.addcmul_(features, weight)
        return mixed, offsets[0]

    def _warped(self, earlier: Earlier, features: Tensor, offsets: Tensor) -> Tensor:
        change = self.offset_feats(features - earlier.encoded.features)
        x, y = (each.to(memory_format=torch.channels_last) for each in offsets.split(1, dim=1))
        dy = self.conv_offset_h(torch.cat([y, change], dim=1))
        dx = self.conv_offset_w(torch.cat([x, change], dim=1))
        interleaved = torch.stack([dy, dx], dim=2).flatten(1, 2)
        objects = earlier.encoded.features * functional.avg_pool2d(earlier.prior, STRIDE)
        return self.dcn1_1.deformed(objects, interleaved, mask=torch.ones_like(dy))


class Residual(Block):
    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, WIDTH)
        self.downsample = nn.Identity() if inputs == WIDTH else projection(inputs, WIDTH)

    def forward(self, features: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(features, self.downsample(features))


def tracking_offsets(embedding: Tensor, earlier: Tensor) -> Tensor:
    """For each cell, the expected way (x, y) to where it was. The cost volume has half the maps' resolution."""
    queries = functional.max_pool2d(embedding, 2)[0].flatten(1).T
    pooled = functional.max_pool2d(earlier, 2)[0]
    keys = pooled.flatten(1).T
    height, width = pooled.shape[1:]
    columns = torch.arange(width).to(keys)
    rows = torch.arange(height).to(keys)
    expected = []
    for piece in queries.split(max(PRODUCTS_A_PIECE // (height * width), 1)):
        products = linear(keys, piece).view(height, width, -1)
        by_column = (TEMPERATURE * products.amax(dim=0)).softmax(dim=0)
        by_row = (TEMPERATURE * products.amax(dim=1)).softmax(dim=0)
        expected.append(torch.stack([columns @ by_column, rows @ by_row]))
    x, y = torch.cat(expected, dim=1).view(2, height, width)
    offsets = 2 * torch.stack([x - columns, y - rows[:, None]])
    return functional.interpolate(offsets[None], scale_factor=2, mode="nearest")
