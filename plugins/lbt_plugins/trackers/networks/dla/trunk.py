"""The trunk of DLA-34 (Yu and others, 2018): residual blocks, aggregated as trees."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lbt_harness.kit.layers import conv


def stem(inputs: int) -> nn.Sequential:
    return conv(inputs, 16, kernel=7)


def projection(inputs: int, outputs: int) -> nn.Sequential:
    """For a shortcut that changes the number of channels."""
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor, shortcut: Tensor) -> Tensor:
        hidden = self.bn1(self.conv1(features)).relu_()
        return self.bn2(self.conv2(hidden)).add_(shortcut).relu_()


class Root(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 1, bias=False)
        self.bn = nn.BatchNorm2d(outputs)

    def forward(self, *maps: Tensor) -> Tensor:
        return self.bn(self.conv(torch.cat(maps, dim=1))).relu_()


class Pair(nn.Module):
    """Two blocks, and a root that aggregates them with further maps of `extras` channels in all."""

    def __init__(self, inputs: int, outputs: int, stride: int, extras: int = 0) -> None:
        super().__init__()
        self.tree1 = Block(inputs, outputs, stride)
        self.tree2 = Block(outputs, outputs)
        self.root = Root(2 * outputs + extras, outputs)
        self.project = projection(inputs, outputs) if stride == 2 else None

    def forward(self, features: Tensor, *extras: Tensor) -> Tensor:
        shortcut = features if self.project is None else self.project(_halved(features))
        first = self.tree1(features, shortcut)
        second = self.tree2(first, first)
        return self.root(second, first, *extras)


class TwoPairs(nn.Module):
    """The checkpoints hold a `project` here too, whose result the authors' code discards."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.tree1 = Pair(inputs, outputs, stride=2)
        self.tree2 = Pair(outputs, outputs, stride=1, extras=inputs + outputs)

    def forward(self, features: Tensor) -> Tensor:
        first = self.tree1(features)
        return self.tree2(first, _halved(features), first)


class Trunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.base_layer = stem(3)
        self.level0 = conv(16, 16)
        self.level1 = conv(16, 32, stride=2)
        self.level2 = Pair(32, 64, stride=2)
        self.level3 = TwoPairs(64, 128)
        self.level4 = TwoPairs(128, 256)
        self.level5 = Pair(256, 512, stride=2, extras=256)

    def forward(self, image: Tensor) -> list[Tensor]:
        return self.levels(self.base_layer(image))

    def levels(self, features: Tensor) -> list[Tensor]:
        """From the stem's map, those of levels 2 to 5, at strides 4 to 32."""
        level2 = self.level2(self.level1(self.level0(features)))
        level3 = self.level3(level2)
        level4 = self.level4(level3)
        level5 = self.level5(level4, _halved(level4))
        return [level2, level3, level4, level5]


def _halved(features: Tensor) -> Tensor:
    return functional.max_pool2d(features, 2)
