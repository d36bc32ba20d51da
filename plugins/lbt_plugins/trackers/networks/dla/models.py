"""The networks of FairMOT, GSDT and CenterTrack. The sizes of their heads are read from the checkpoint."""

from torch import Tensor

from lbt_plugins.trackers.networks.checkpoints import Checkpoint
from lbt_plugins.trackers.networks.dla.heads import Head, box_around
from lbt_plugins.trackers.networks.dla.neck import Dla34
from lbt_plugins.trackers.networks.dla.trunk import Trunk, stem


class Detecting(Dla34):
    """With CenterNet's heads: the heat map, the centre's place within its cell, and the box's size."""

    def __init__(self, checkpoint: Checkpoint, trunk: Trunk, suffix: str = "", sides: int = 2) -> None:
        super().__init__(trunk)
        self.suffix = suffix
        self.class_count = checkpoint.length(f"hm{suffix}.2.weight")
        self.add_head("hm", self.class_count)
        self.add_head("reg", 2)
        self.add_head("wh", sides)

    def add_head(self, name: str, outputs: int) -> None:
        self.add_module(name + self.suffix, Head(outputs))

    def head(self, name: str) -> Head:
        return getattr(self, name + self.suffix)

    def boxes(self, features: Tensor, cells: Tensor) -> Tensor:
        """Of the objects at these cells, in cells."""
        return box_around(cells + self.head("reg").at(features, cells), self.head("wh").at(features, cells))


class FairMotModel(Detecting):
    """GSDT's too, whose published scripts read the heads with the suffix `_0`. Those come before its graph."""

    def __init__(self, checkpoint: Checkpoint, suffix: str = "") -> None:
        sides = 2 if checkpoint.length(f"wh{suffix}.2.weight") == 2 else 4
        super().__init__(checkpoint, Trunk(), suffix, sides)
        self.add_head("id", checkpoint.length(f"id{suffix}.2.weight"))


class Amodal(Detecting):
    """CenterTrack's decoding. For MOT it has one more head, whose boxes go on past the edges of the frame."""

    def __init__(self, checkpoint: Checkpoint, trunk: Trunk) -> None:
        super().__init__(checkpoint, trunk)
        self.is_amodal = checkpoint.has("ltrb_amodal")
        if self.is_amodal:
            self.add_head("ltrb_amodal", 4)

    def boxes(self, features: Tensor, cells: Tensor) -> Tensor:
        if self.is_amodal:
            return cells.repeat(1, 2) + self.head("ltrb_amodal").at(features, cells)
        sizes = self.head("wh").at(features, cells).clamp(min=0)
        return box_around(cells + self.head("reg").at(features, cells), sizes)


class ConditionedTrunk(Trunk):
    """It also sees the frame before, and the prior heat map."""

    def __init__(self) -> None:
        super().__init__()
        self.pre_img_layer = stem(3)
        self.pre_hm_layer = stem(1)

    def forward(self, image: Tensor, previous: Tensor, prior: Tensor) -> list[Tensor]:  # type: ignore[override]
        features = self.base_layer(image)
        features += self.pre_img_layer(previous)
        features += self.pre_hm_layer(prior)
        return self.levels(features)


class CenterTrackModel(Amodal):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint, ConditionedTrunk())
        self.add_head("tracking", 2)
