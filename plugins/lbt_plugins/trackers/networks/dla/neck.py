"""DLA-34 as CenterNet has it (Zhou and others, 2019): the trunk's levels, aggregated into one map at stride 4."""

from torch import Tensor, nn

from lbt_plugins.trackers.networks.dla.deformable import SelfDeformingConv
from lbt_plugins.trackers.networks.dla.trunk import Trunk

STRIDE = 4
CHANNELS = 64


class Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = SelfDeformingConv(inputs, outputs)
        self.actf = nn.Sequential(nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

    def forward(self, features: Tensor) -> Tensor:
        return self.actf(self.conv(features))


class Aggregation(nn.ModuleDict):
    """Merges coarser maps into a finer one, each in turn."""

    def __init__(self, outputs: int, coarser: list[tuple[int, int]]) -> None:
        """`coarser` has each map's channels, and the factor that it is enlarged by."""
        super().__init__()
        for i, (inputs, factor) in enumerate(coarser, 1):
            self[f"proj_{i}"] = Unit(inputs, outputs)
            self[f"up_{i}"] = nn.ConvTranspose2d(
                outputs, outputs, 2 * factor, stride=factor, padding=factor // 2, groups=outputs, bias=False
            )
            self[f"node_{i}"] = Unit(outputs, outputs)

    def forward(self, merged: Tensor, *coarser: Tensor) -> list[Tensor]:
        """The map after each merger."""
        nodes = []
        for i, features in enumerate(coarser, 1):
            enlarged = self[f"up_{i}"](self[f"proj_{i}"](features))
            merged = self[f"node_{i}"](enlarged.add_(merged))
            nodes.append(merged)
        return nodes


class Dla34(nn.Module):
    """A method's network subclasses it, and adds its heads."""

    def __init__(self, trunk: Trunk) -> None:
        super().__init__()
        self.base = trunk
        self.dla_up = nn.ModuleDict(
            {
                "ida_0": Aggregation(256, [(512, 2)]),
                "ida_1": Aggregation(128, [(256, 2)] * 2),
                "ida_2": Aggregation(CHANNELS, [(128, 2)] * 3),
            }
        )
        self.ida_up = Aggregation(CHANNELS, [(128, 2), (256, 4)])

    def features(self, *inputs: Tensor) -> Tensor:
        """`inputs` are the trunk's."""
        level2, level3, level4, level5 = self.base(*inputs)
        at_16 = self.dla_up["ida_0"](level4, level5)
        at_8 = self.dla_up["ida_1"](level3, level4, *at_16)
        at_4 = self.dla_up["ida_2"](level2, level3, *at_8)
        return self.ida_up(at_4[-1], at_8[-1], at_16[-1])[-1]
