"""Multi-scale deformable attention (Zhu and others, 2020), on `grid_sample`."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from lbt_plugins.trackers.networks.pointwise import Linear

WIDTH = 256
HEADS = 8
LEVELS = 4
POINTS = 4


@dataclass(frozen=True)
class Memory:
    """The cells of all levels of a feature pyramid."""

    tokens: Tensor
    """Cells x `WIDTH`: level by level, and row by row."""
    shapes: list[tuple[int, int]]
    """The height and width of each level."""


class DeformableAttention(nn.Module):
    """Each head of each query reads a few points on each level, around the query's reference."""

    def __init__(self) -> None:
        super().__init__()
        self.sampling_offsets = Linear(WIDTH, HEADS * LEVELS * POINTS * 2)
        self.attention_weights = Linear(WIDTH, HEADS * LEVELS * POINTS)
        self.value_proj = Linear(WIDTH, WIDTH)
        self.output_proj = Linear(WIDTH, WIDTH)

    def values(self, memory: Memory) -> list[Tensor]:
        """For each level, heads x channels x height x width. They serve any number of calls."""
        levels = memory.tokens.split([height * width for height, width in memory.shapes])
        maps = []
        for tokens, (height, width) in zip(levels, memory.shapes, strict=True):
            by_head = self.value_proj(tokens).view(height, width, HEADS, -1).permute(2, 3, 0, 1)
            maps.append(by_head.contiguous(memory_format=torch.channels_last))
        return maps

    def forward(self, queries: Tensor, references: Tensor, values: list[Tensor]) -> Tensor:
        """`references` are points (x, y) or boxes (x, y, width, height), as fractions of the frame."""
        count = len(queries)
        # From here the axes are: level, head, point, query.
        offsets = self.sampling_offsets(queries).view(count, HEADS, LEVELS, POINTS, 2).permute(2, 1, 3, 0, 4)
        weights = self.attention_weights(queries).view(count, HEADS, -1).softmax(-1)
        weights = weights.view(count, HEADS, LEVELS, POINTS).permute(2, 1, 3, 0).contiguous()
        centres = 2 * references[:, :2] - 1  # For `grid_sample`, the frame spans -1 to 1.

        total = queries.new_zeros(HEADS, WIDTH // HEADS, count)
        for level, value in enumerate(values):
            grid = torch.addcmul(centres, offsets[level].contiguous(), 2 * _offset_unit(references, value))
            sampled = functional.grid_sample(value, grid, align_corners=False)
            for point in range(POINTS):
                total.addcmul_(sampled[:, :, point], weights[level, :, None, point])
        return self.output_proj(total.view(WIDTH, count).T.contiguous())


def _offset_unit(references: Tensor, value: Tensor) -> Tensor:
    """The fraction of the frame that an offset of 1 stands for, in x and in y."""
    is_box = references.shape[1] == 4
    if is_box:
        return references[:, 2:] / (2 * POINTS)
    # As TransTrack was trained: x goes by the height and y by the width. Later Deformable DETRs have it the other way.
    height, width = value.shape[2:]
    return references.new_tensor([1 / height, 1 / width])
