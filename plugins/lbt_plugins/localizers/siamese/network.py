"""The two-crop network: a shared encoder, a local correlation, and a head that reads the motion from it."""

import torch
from torch import Tensor, nn

from lbt_harness.kit.layers import conv
from lbt_plugins.localizers.siamese.inputs import GRID, SEARCH, STRIDE

MATCHED, DESCRIBED = 32, 14
"""Channels of a template: those that are correlated, and those that tell the head what each cell shows."""
SHIFTS = SEARCH[0] // STRIDE - GRID[0] + 1


def _unit(features: Tensor) -> Tensor:
    return features * torch.rsqrt((features * features).sum(1, keepdim=True) + 1e-4)


def _nearby(every: Tensor) -> Tensor:
    """From each template cell's likeness to every search cell, those around its own place, as channels.

    Reading the flat array with longer rows shifts each row's start to its own place. That is far quicker than a gather.
    """
    (across, down), width, cells = GRID, SEARCH[0] // STRIDE, SEARCH[0] * SEARCH[1] // STRIDE**2
    rows = nn.functional.pad(every.flatten(1), (0, down * width)).view(-1, down, across * cells + width)
    starts = rows[..., : across * (cells + 1)].reshape(-1, down, across, cells + 1)
    windows = starts[..., : SHIFTS * width].reshape(-1, down, across, SHIFTS, width)[..., :SHIFTS]
    return windows.reshape(-1, down, across, SHIFTS**2).permute(0, 3, 1, 2)


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(conv(3, 16, 4, 2), conv(16, 32, 3, 2), conv(32, 32))
        self.match = nn.Conv2d(32, MATCHED, 1)


class Anchor(nn.Module):
    """From an object's crop and cover on a detected frame to its template."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder, self.describe = encoder, nn.Conv2d(32, DESCRIBED, 1)

    def forward(self, crops: Tensor, cover: Tensor) -> Tensor:
        features = self.encoder.trunk(crops)[:, :, 1:-1, 1:-1]
        return torch.cat([_unit(self.encoder.match(features)), self.describe(features), cover.to(features.dtype)], 1)


class Locate(nn.Module):
    """From a template, and the crop and cover at the prior, to 4 steps, their 4 log spreads and 3 sight logits."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.read = nn.Sequential(conv(SHIFTS**2 + DESCRIBED + 2, 48, 1), conv(48, 48))
        self.trust, self.shrink = nn.Conv2d(48, 1, 1), conv(48, 64, 3, 2)
        summary = 64 * GRID[0] * GRID[1] // 4 + SHIFTS**2
        self.decide = nn.Sequential(
            nn.Linear(summary, 112), nn.ReLU(), nn.Linear(112, 96), nn.ReLU(), nn.Linear(96, 11)
        )

    def forward(self, templates: Tensor, crops: Tensor, cover: Tensor) -> Tensor:
        search = _unit(self.encoder.match(self.encoder.trunk(crops)))
        volume = _nearby((3 * templates[:, :MATCHED]).flatten(2).transpose(1, 2).contiguous() @ search.flatten(2))
        stacked = torch.cat([volume, templates[:, MATCHED:].to(volume.dtype), cover.to(volume.dtype)], 1)
        cells = self.read(stacked.contiguous(memory_format=torch.channels_last))
        pooled = volume.flatten(2) @ self.trust(cells).flatten(1).softmax(1)[..., None]
        return self.decide(torch.cat([self.shrink(cells).flatten(1), 2 * pooled.flatten(1) - 3], 1))


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        encoder = Encoder()
        self.anchor, self.locate = Anchor(encoder), Locate(encoder)
