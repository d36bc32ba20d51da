"""Training on pairs of frames: the object as a detector would box it, and a prior as a motion model would miss it."""

import numpy as np
import torch
from torch import Tensor

from lbt_harness import Array, Sight, Table
from lbt_harness.kit.boxes import paired_iou, to_centres, to_corners
from lbt_harness.kit.crops import crops
from lbt_harness.kit.lesson import Batch, Clip, Lesson
from lbt_plugins.localizers.siamese.inputs import GRID, SEARCH, TEMPLATE, UNITS, cover, moved, steps_between, windows
from lbt_plugins.localizers.siamese.network import Network

DETECTOR_ERROR = (0.06, 0.03, 0.13, 0.06)
PRIOR_ERROR = (0.24, 0.085, 0.09, 0.06)
OBJECTS_A_PAIR = 8
ASTRAY = 0.05
"""The share of priors that have lost their object."""
SHOWING = 0.25
"""An object of which less shows is hidden."""


class SiameseLesson(Lesson):
    kind = "siamese"
    scenes = "demo:style=wild,training=true,scenes=100000,frames=6,width=512,height=288"
    steps, batch_size, learning_rate = 2000, 128, 3e-3
    network: Network

    def __init__(self, network: Network) -> None:
        self.network = network

    def batch(self, clips: list[Clip], rng: np.random.Generator) -> Batch:
        groups: list[tuple[Array, ...]] = []
        while sum(len(group[0]) for group in groups) < self.batch_size:
            clip = clips[rng.integers(len(clips))]
            then, now = rng.choice(len(clip.images), 2, replace=False)
            groups.append(_pairs(clip.images[then], clip.labels[then], clip.images[now], clip.labels[now], rng))
        *pictures, steps, sights = (np.concatenate(column)[: self.batch_size] for column in zip(*groups, strict=True))
        if rng.random() < 0.5:
            pictures, steps = (
                [picture[..., ::-1].copy() for picture in pictures],
                steps * np.array([-1, 1, 1, 1], np.float32),
            )
        return tuple(map(torch.from_numpy, (*pictures, steps, sights)))

    def loss(self, batch: Batch) -> Tensor:
        """A Laplace likelihood, weighted by the root of the spread so that easy samples do not drown the hard."""
        outputs, (steps, sights) = self._outputs(batch), batch[4:]
        log_spreads = outputs[:, 4:8].clamp(-4, 2)
        surprise = ((outputs[:, :4] - steps).abs() * (-log_spreads).exp() + log_spreads) * (
            log_spreads.detach() / 2
        ).exp()
        return (surprise.sum(1) * (sights != Sight.GONE)).mean() + torch.nn.functional.cross_entropy(
            outputs[:, 8:], sights
        )

    def validate(self, batch: Batch) -> dict[str, float]:
        outputs, (steps, sights) = self._outputs(batch).cpu().numpy(), (each.cpu().numpy() for each in batch[4:])
        priors = np.tile((0.0, 0, 1, 1), (len(steps), 1))
        found, true = (to_corners(moved(priors, each * UNITS)) for each in (outputs[:, :4], steps))
        visible = sights == Sight.VISIBLE
        return {
            "IoU": paired_iou(found, true)[visible].sum() / max(visible.sum(), 1),
            "prior's IoU": paired_iou(to_corners(priors), true)[visible].sum() / max(visible.sum(), 1),
            "sight accuracy": (outputs[:, 8:].argmax(1) == sights).mean(),
        }

    def graphs(self) -> dict[str, tuple[torch.nn.Module, Batch, dict[int, str]]]:
        template, search, covered = (
            torch.zeros(2, 3, *TEMPLATE[::-1]),
            torch.zeros(2, 3, *SEARCH[::-1]),
            torch.zeros(2, 1, *GRID[::-1]),
        )
        return {
            "anchor": (self.network.anchor, (template, covered), {0: "objects"}),
            "locate": (
                self.network.locate,
                (self.network.anchor(template, covered).detach(), search, covered),
                {0: "objects"},
            ),
        }

    def _outputs(self, batch: Batch) -> Tensor:
        return self.network.locate(self.network.anchor(*batch[:2]), *batch[2:4]).float()


def _pairs(first: Array, then: Table, second: Array, now: Table, rng: np.random.Generator) -> tuple[Array, ...]:
    detectable = np.flatnonzero(then.cues["visibility"] >= rng.uniform(-0.25, 0.4, len(then)))
    chosen = then[rng.permutation(detectable)[:OBJECTS_A_PAIR]]
    count, same = len(chosen), chosen.ids[:, None] == now.ids
    rows, later = np.nonzero(same)
    start, end, showing = to_centres(chosen.boxes), to_centres(chosen.boxes), chosen.cues["visibility"].copy()
    end[rows], showing[rows] = (
        to_centres(now.boxes[later]),
        np.minimum(1.5 * showing[rows], now.cues["visibility"][later]),
    )

    anchors = to_corners(moved(start, rng.normal(0, DETECTOR_ERROR, (count, 4)) * rng.uniform(0, 1.5, (count, 1))))
    if rng.random() < 0.5:  # Some detectors clip their boxes to the image.
        clipped = anchors.clip(0, np.tile(first.shape[1::-1], 2))
        anchors = np.where(paired_iou(anchors, clipped)[:, None] > 0.2, clipped, anchors)
    targets = moved(end, steps_between(start, to_centres(anchors)))
    errors = rng.normal(0, PRIOR_ERROR, (count, 4)) * rng.uniform(0.15, 1.4, (count, 1))
    errors[:, 2] += errors[:, 3]
    astray = rng.random(count) < ASTRAY
    errors[astray, 0] = (rng.uniform(1.1, 3, count) * rng.choice((-1, 1), count))[astray]
    priors = to_corners(moved(targets, errors))
    sights = np.where(astray | ~same.any(1), Sight.GONE, np.where(showing < SHOWING, Sight.HIDDEN, Sight.VISIBLE))
    return (
        crops(first, windows(anchors, TEMPLATE), *TEMPLATE),
        cover(anchors, chosen.ids, *_tracked(then, rng), first),
        crops(second, windows(priors, SEARCH), *SEARCH),
        cover(priors, chosen.ids, *_tracked(now, rng), second),
        (steps_between(to_centres(priors), targets) / UNITS).astype(np.float32),
        sights,
    )


def _tracked(labels: Table, rng: np.random.Generator) -> tuple[Array, Array]:
    """The boxes and ids that a tracker might have of a frame: not all, and not exactly."""
    kept = rng.random(len(labels)) < rng.uniform(0.4, 1.3)
    boxes = moved(to_centres(labels.boxes[kept]), rng.normal(0, DETECTOR_ERROR, (kept.sum(), 4)))
    return to_corners(boxes), labels.ids[kept]
