"""The 3x3 deformable convolution (Zhu and others, 2019), of one image.

It is torchvision's, whose CPU kernel interpolates each channel by itself, on one thread, and would take most of a
frame's time. So on a CPU the same sum is taken over whole rows of channels.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

TAPS = 9
SAMPLES_A_PIECE = 1024 * TAPS
"""So many stay in the processor's cache until they are convolved."""


class DeformableConv(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)

    def deformed(self, features: Tensor, offsets: Tensor, mask: Tensor) -> Tensor:
        """`offsets` has dy and then dx for each tap in turn, and `mask` a factor for each tap."""
        if features.is_cpu:
            return self._by_rows(features, offsets, mask)
        from torchvision.ops import deform_conv2d  # Late, since torchvision takes seconds to import.

        return deform_conv2d(features, offsets, self.weight, self.bias, padding=(1, 1), mask=mask)

    def _by_rows(self, features: Tensor, offsets: Tensor, mask: Tensor) -> Tensor:
        _, channels, height, width = features.shape
        cells = features.permute(0, 2, 3, 1).reshape(-1, channels)
        taps_in_a_row = self.weight.reshape(-1, channels, 1, TAPS).contiguous(memory_format=torch.channels_last)
        neighbours, shares = _bilinear_taps(offsets, mask)
        pieces = []
        for rows, factors in zip(neighbours.split(SAMPLES_A_PIECE), shares.split(SAMPLES_A_PIECE), strict=True):
            samples = functional.embedding_bag(rows, cells, mode="sum", per_sample_weights=factors)
            samples_in_a_row = samples[None, None].permute(0, 3, 1, 2)
            pieces.append(functional.conv2d(samples_in_a_row, taps_in_a_row, self.bias, stride=(1, TAPS)))
        return torch.cat(pieces, dim=3).view(1, -1, height, width)


class SelfDeformingConv(DeformableConv):
    """It predicts its offsets and its mask from its input."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.conv_offset_mask = nn.Conv2d(inputs, 3 * TAPS, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        offsets, mask = self.conv_offset_mask(features).split([2 * TAPS, TAPS], dim=1)
        return self.deformed(features, offsets, mask.sigmoid())


def _bilinear_taps(offsets: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """For each cell and tap, the flat indices of the four cells about the sampled point, and their shares."""
    height, width = offsets.shape[2:]
    dy, dx = offsets[0].permute(1, 2, 0).unflatten(2, (TAPS, 2)).unbind(3)
    taps = torch.arange(TAPS)
    rows, row_shares = _two_nearest(torch.arange(height)[:, None, None] + (taps // 3 - 1) + dy, height)
    columns, column_shares = _two_nearest(torch.arange(width)[:, None] + (taps % 3 - 1) + dx, width)
    neighbours = rows[:, None] * width + columns
    shares = (row_shares * mask[0].permute(1, 2, 0))[:, None] * column_shares
    return neighbours.reshape(4, -1).T, shares.reshape(4, -1).T


def _two_nearest(positions: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """Along one axis: the cells on both sides of each position, and their shares, which are 0 outside the map."""
    before = positions.floor()
    fraction = positions - before
    cells = torch.stack([before, before + 1]).int()
    inside = cells.clamp(0, length - 1)
    return inside, torch.stack([1 - fraction, fraction]) * (cells == inside)
