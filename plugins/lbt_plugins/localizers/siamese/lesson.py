"""How `siamese` is trained: its batches, its loss and its validation."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from lbt_harness import Sight
from lbt_harness.kit.boxes import paired_iou, to_corners
from lbt_harness.kit.lesson import Batch, Clip, Lesson
from lbt_plugins.localizers.siamese.inputs import (
    GRID,
    LOG_SPREAD_LIMITS,
    LOG_SPREADS,
    SEARCH,
    SIGHT_LOGITS,
    STEPS,
    TEMPLATE,
    UNITS,
    moved,
)
from lbt_plugins.localizers.siamese.network import Network
from lbt_plugins.localizers.siamese.samples import Samples, draw_samples

MISSED_BY = 0.3
"""A box that is off by this share of its width or height has missed its object."""


class SiameseLesson(Lesson):
    kind = "siamese"
    scenes = "demo:style=busy,training=true,scenes=100000,frames=6,width=512,height=288"
    steps = 2000
    batch_size = 128
    learning_rate = 3e-3
    clips_a_round = 40
    network: Network

    def __init__(self, network: Network) -> None:
        self.network = network

    def batch(self, clips: list[Clip], rng: np.random.Generator) -> Batch:
        groups: list[Samples] = []
        while sum(len(group.sights) for group in groups) < self.batch_size:
            clip = clips[rng.integers(len(clips))]
            first, second = rng.choice(len(clip.images), 2, replace=False)
            groups.append(draw_samples(clip, first, second, rng))
        samples = Samples(*(np.concatenate(column)[: self.batch_size] for column in zip(*groups, strict=True)))
        if rng.random() < 0.5:
            samples = samples.mirrored()
        return tuple(torch.from_numpy(column) for column in samples)

    def loss(self, batch: Batch) -> Tensor:
        """A Laplace likelihood, weighted by the root of the spread so that easy samples do not drown the hard.

        An object that the network misses counts as hidden, so that its confidence is that the box is right.
        """
        *inputs, steps, sights = batch
        outputs = self._outputs(*inputs)
        log_spreads = outputs[:, LOG_SPREADS].clamp(*LOG_SPREAD_LIMITS)
        errors = (outputs[:, STEPS] - steps).abs()
        negative_log_likelihood = errors * (-log_spreads).exp() + log_spreads
        weights = (log_spreads.detach() / 2).exp()
        box_losses = (negative_log_likelihood * weights).sum(1)
        box_loss = torch.where(sights == Sight.GONE, 0, box_losses).mean()
        is_missed = (errors[:, 0] * UNITS[0] > MISSED_BY) | (errors[:, 1] * UNITS[1] > MISSED_BY)
        sights = torch.where(is_missed & (sights == Sight.VISIBLE), Sight.HIDDEN, sights)
        return box_loss + cross_entropy(outputs[:, SIGHT_LOGITS], sights)

    def validate(self, batch: Batch) -> dict[str, float]:
        *inputs, true_steps, true_sights = batch
        outputs = self._outputs(*inputs).cpu().numpy()
        sights = true_sights.cpu().numpy()
        priors = np.tile((0.0, 0, 1, 1), (len(sights), 1))
        found = to_corners(moved(priors, outputs[:, STEPS] * UNITS))
        truth = to_corners(moved(priors, true_steps.cpu().numpy() * UNITS))
        visible = sights == Sight.VISIBLE
        visible_count = max(visible.sum(), 1)
        return {
            "IoU": paired_iou(found, truth)[visible].sum() / visible_count,
            "prior's IoU": paired_iou(to_corners(priors), truth)[visible].sum() / visible_count,
            "sight accuracy": (outputs[:, SIGHT_LOGITS].argmax(1) == sights).mean(),
        }

    def graphs(self) -> dict[str, tuple[torch.nn.Module, Batch, dict[int, str]]]:
        template_crops = torch.zeros(2, 3, *TEMPLATE[::-1])
        search_crops = torch.zeros(2, 3, *SEARCH[::-1])
        covered = torch.zeros(2, 1, *GRID[::-1])
        templates = self.network.anchor(template_crops, covered).detach()
        return {
            "anchor": (self.network.anchor, (template_crops, covered), {0: "objects"}),
            "locate": (self.network.locate, (templates, search_crops, covered), {0: "objects"}),
        }

    def _outputs(
        self, template_crops: Tensor, template_cover: Tensor, search_crops: Tensor, search_cover: Tensor
    ) -> Tensor:
        templates = self.network.anchor(template_crops, template_cover)
        return self.network.locate(templates, search_crops, search_cover).float()
