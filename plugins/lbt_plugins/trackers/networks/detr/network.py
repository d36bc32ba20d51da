"""From two frames to the objects of the second, and to where the objects of the first have gone."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchvision.models import resnet50

from lbt_plugins.trackers.networks.detr.attention import WIDTH, Memory
from lbt_plugins.trackers.networks.detr.transformer import LAYERS, Transformer
from lbt_plugins.trackers.networks.pointwise import Linear

GROUPS = 32
LOGIT_EPSILON = 1e-5


class Queries(NamedTuple):
    """What a decoder ends with."""

    states: Tensor
    boxes: Tensor
    """Centre and size, as fractions of the frame."""


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = resnet50()
        del self.body.fc

    def forward(self, image: Tensor) -> list[Tensor]:
        """The features at strides 8, 16 and 32."""
        body = self.body
        layer2 = body.layer2(body.layer1(body.maxpool(body.relu(body.bn1(body.conv1(image))))))
        layer3 = body.layer3(layer2)
        return [layer2, layer3, body.layer4(layer3)]


class BoxHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList([Linear(WIDTH, WIDTH), Linear(WIDTH, WIDTH), Linear(WIDTH, 4)])

    def forward(self, states: Tensor, references: Tensor) -> Tensor:
        """The boxes that refine the `references`, which are points or boxes."""
        first, second, last = self.layers
        logits = last(second(first(states).relu_()).relu_())
        odds = references.clamp(min=LOGIT_EPSILON) / (1 - references).clamp(min=LOGIT_EPSILON)
        logits[:, : references.shape[1]] += odds.log()
        return logits.sigmoid()


class TwoFrameDetr(nn.Module):
    def __init__(self, classes: int, queries: int) -> None:
        super().__init__()
        self.backbone = nn.Sequential(Backbone())
        projections = [nn.Conv2d(channels, WIDTH, 1) for channels in (512, 1024, 2048)]
        projections.append(nn.Conv2d(2048, WIDTH, 3, stride=2, padding=1))
        self.input_proj = nn.ModuleList(nn.Sequential(each, nn.GroupNorm(GROUPS, WIDTH)) for each in projections)
        self.combine = nn.Conv2d(2 * WIDTH, WIDTH, 1)
        self.transformer = Transformer()
        self.query_embed = nn.Embedding(queries, 2 * WIDTH)
        self.class_embed = nn.ModuleList(Linear(WIDTH, classes) for _ in range(LAYERS))
        self.bbox_embed = nn.ModuleList(BoxHead() for _ in range(LAYERS))

    def pyramid(self, image: Tensor) -> list[Tensor]:
        """The four levels of one normalised image. They are all that the next frame needs of it."""
        features = self.backbone(image)
        features.append(features[-1])
        return [project(each) for project, each in zip(self.input_proj, features, strict=True)]

    def encode(self, current: list[Tensor], previous: list[Tensor]) -> Memory:
        levels = [self.combine(torch.cat(pair, 1)) for pair in zip(current, previous, strict=True)]
        return self.transformer.encode(levels)

    def detect(self, memory: Memory) -> Queries:
        """The learned queries, whose boxes are refined after each layer."""
        places, states = self.query_embed.weight.split(WIDTH, 1)
        references = self.transformer.reference_points(places).sigmoid()
        for layer, head in zip(self.transformer.decoder.layers, self.bbox_embed, strict=True):
            states = layer(states, references, memory)
            references = head(states, references)
        return Queries(states, references)

    def propagate(self, memory: Memory, previous: Queries) -> Queries:
        """The previous frame's queries, whose boxes are moved once, at the end."""
        states = previous.states
        for layer in self.transformer.decoder_track.layers:
            states = layer(states, previous.boxes, memory)
        return Queries(states, self.bbox_embed[-1](states, previous.boxes))

    def logits(self, queries: Queries) -> Tensor:
        """Queries x classes."""
        return self.class_embed[-1](queries.states)
