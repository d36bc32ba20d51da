"""Matrix products as 1x1 convolutions, which on a CPU go to oneDNN. On AMD's, that is twice as fast as MKL."""

import torch
from torch import Tensor, nn

DILATION = (2, 2)
"""It changes nothing for a 1x1 kernel. Without it, torch on one thread hands such a convolution to MKL after all."""


class Linear(nn.Linear):
    """`nn.Linear` for rows x features."""

    def forward(self, rows: Tensor) -> Tensor:
        return linear(rows, self.weight, self.bias)


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not rows.is_cpu:
        return nn.functional.linear(rows, weight, bias)
    column = rows.reshape(1, len(rows), 1, -1).permute(0, 3, 1, 2)
    product = torch.conv2d(column, weight[:, :, None, None], bias, dilation=DILATION)
    return product.permute(0, 2, 3, 1).reshape(len(rows), -1)


def prefer_onednn(network: nn.Module) -> None:
    """For the 1x1 convolutions of a network that runs on the CPU."""
    for module in network.modules():
        if isinstance(module, nn.Conv2d) and module.kernel_size == (1, 1):
            module.dilation = DILATION
