"""Makes a loaded network quicker, without changing what it computes."""

from itertools import pairwise
from typing import TypeVar

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

M = TypeVar("M", bound=nn.Module)


def folded(network: M) -> M:
    """With channels last, and each batch norm folded into the convolution that is declared just before it."""
    for parent in list(network.modules()):
        for (name, layer), (next_name, next_layer) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(next_layer, nn.BatchNorm2d):
                parent.add_module(name, fuse_conv_bn_eval(layer, next_layer))
                parent.add_module(next_name, nn.Identity())
    return network.to(memory_format=torch.channels_last)
