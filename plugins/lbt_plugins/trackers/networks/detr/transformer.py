"""The encoder, and the layers of both decoders. Tensors have no batch axis."""

import math

import torch
from torch import Tensor, nn

from lbt_plugins.trackers.networks.detr.attention import HEADS, LEVELS, WIDTH, DeformableAttention, Memory
from lbt_plugins.trackers.networks.pointwise import Linear

LAYERS = 6
HIDDEN = 1024
CELLS_AT_ONCE = 1024
"""On a CPU the encoder takes its queries in pieces, whose samples and hidden layers then stay in the cache."""


class _Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(WIDTH)
        self.norm2 = nn.LayerNorm(WIDTH)
        self.linear1 = Linear(WIDTH, HIDDEN)
        self.linear2 = Linear(HIDDEN, WIDTH)

    def feed_forward(self, states: Tensor) -> Tensor:
        return self.linear2(self.linear1(states).relu_())


class EncoderLayer(_Layer):
    def __init__(self) -> None:
        super().__init__()
        self.self_attn = DeformableAttention()

    def forward(self, memory: Memory, positions: Tensor, centres: Tensor) -> None:
        """Updates `memory` in place. The values are taken first, so no piece sees another's result."""
        values = self.self_attn.values(memory)
        count = len(memory.tokens)
        step = CELLS_AT_ONCE if memory.tokens.is_cpu else count
        for start in range(0, count, step):
            piece = slice(start, start + step)
            tokens = memory.tokens[piece]
            tokens = self.norm1(tokens + self.self_attn(tokens + positions[piece], centres[piece], values))
            memory.tokens[piece] = self.norm2(tokens + self.feed_forward(tokens))


class DecoderLayer(_Layer):
    """Its queries have no position embedding."""

    def __init__(self) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(WIDTH, HEADS)
        self.cross_attn = DeformableAttention()
        self.norm3 = nn.LayerNorm(WIDTH)

    def forward(self, states: Tensor, references: Tensor, memory: Memory) -> Tensor:
        attended, _ = self.self_attn(states, states, states, need_weights=False)
        states = self.norm2(states + attended)
        states = self.norm1(states + self.cross_attn(states, references, self.cross_attn.values(memory)))
        return self.norm3(states + self.feed_forward(states))


class Stack(nn.Module):
    def __init__(self, layer: type[_Layer]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layer() for _ in range(LAYERS))


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.level_embed = nn.Parameter(torch.zeros(LEVELS, WIDTH))
        self.encoder = Stack(EncoderLayer)
        self.decoder = Stack(DecoderLayer)
        self.decoder_track = Stack(DecoderLayer)
        self.reference_points = Linear(WIDTH, 2)

    def encode(self, levels: list[Tensor]) -> Memory:
        """Each level is 1 x `WIDTH` x height x width."""
        shapes = [(level.shape[2], level.shape[3]) for level in levels]
        memory = Memory(torch.cat([level.permute(0, 2, 3, 1).reshape(-1, WIDTH) for level in levels]), shapes)
        device = memory.tokens.device
        positions = torch.cat(
            [_positions(*shape, device) + embedding for shape, embedding in zip(shapes, self.level_embed, strict=True)]
        )
        centres = torch.cat([_cell_centres(*shape, device) for shape in shapes])
        for layer in self.encoder.layers:
            layer(memory, positions, centres)
        return memory


def _cell_centres(height: int, width: int, device: torch.device) -> Tensor:
    """Cells x 2: x and y, as fractions of the frame."""
    x = (torch.arange(width, device=device) + 0.5) / width
    y = (torch.arange(height, device=device) + 0.5) / height
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1).view(-1, 2)


def _positions(height: int, width: int, device: torch.device) -> Tensor:
    """Cells x `WIDTH`: the sine embedding of y, and then that of x."""
    of_rows = _sine_embedding(height, device)[:, None].expand(height, width, -1)
    of_columns = _sine_embedding(width, device)[None].expand(height, width, -1)
    return torch.cat([of_rows, of_columns], -1).view(-1, WIDTH)


def _sine_embedding(cells: int, device: torch.device) -> Tensor:
    frequencies = WIDTH // 4
    angles = 2 * math.pi * (torch.arange(cells, device=device) + 0.5) / (cells + 1e-6)
    phases = angles[:, None] / 10_000 ** (torch.arange(frequencies, device=device) / frequencies)
    return torch.stack([phases.sin(), phases.cos()], -1).flatten(1)
