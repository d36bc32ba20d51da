"""Training on the same window of two frames, so that the tracking heads learn beside the detector."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid, normalize

from lbt_harness import Array, Table
from lbt_harness.kit.boxes import to_centres
from lbt_harness.kit.lesson import Batch, Clip, Lesson
from lbt_plugins._windows import class_indices, cut, random_window, recoloured
from lbt_plugins.detectors.centernet.network import Network

SIZE = 256, 192
STRIDE = 4
FARTHEST_SHIFT = 48


class CenterNetLesson(Lesson):
    kind = "centernet"
    scenes = "demo:training=true,scenes=100000,frames=4"
    steps, batch_size, learning_rate = 2000, 16, 4e-3
    clip_frames, clips_a_round, steps_a_round = 4, 64, 64
    network: Network

    def __init__(self, network: Network, heads: list[str], classes: dict[int, str], longest: int) -> None:
        self.network, self.heads, self.classes, self.longest = network, heads, classes, longest

    def prepare(self, class_names: Mapping[int, str]) -> None:
        if list(class_names.values()) != list(self.classes.values()):
            self.network.detect.reset_classes(len(class_names))
        self.classes = dict(class_names)
        self.facts = {"classes": list(class_names.values()), "heads": self.heads, "size": self.longest}

    def batch(self, clips: list[Clip], rng: np.random.Generator) -> Batch:
        """Pictures 2k and 2k+1 are a pair. Each link is a picture and a cell, the same in its pair, and the shift."""
        samples, links = [], [np.empty((0, 8))]
        for pair in range(self.batch_size // 2):
            clip, flip, seed = clips[rng.integers(len(clips))], rng.random() < 0.5, rng.integers(2**31)
            frames = rng.choice(len(clip.images), 2, replace=False)
            window = random_window(clip.images[frames[0]], clip.labels[frames[0]], SIZE, self.longest, rng)
            pictures, labels = zip(
                *(cut(clip.images[k], clip.labels[k], window, SIZE, flip) for k in frames), strict=True
            )
            for picture, table in zip(pictures, labels, strict=True):
                samples.append((recoloured(picture, np.random.default_rng(seed)), *self._targets(table)))
            a, b = np.nonzero(labels[0].ids[:, None] == labels[1].ids)
            shift = (to_centres(labels[1].boxes[b]) - to_centres(labels[0].boxes[a]))[:, :2]
            place = np.full((len(a), 1), 2 * pair)
            links.append(np.hstack([place, _peaks(labels[0])[a] // 2, place + 1, _peaks(labels[1])[b] // 2, shift]))
        return (
            *(torch.from_numpy(np.stack(column)) for column in zip(*samples, strict=True)),
            torch.from_numpy(np.vstack(links)).float(),
        )

    def loss(self, batch: Batch) -> Tensor:
        pictures, heat, sides, weights, links = batch
        logits, predicted, embeddings, features = self.network.detect(pictures)
        logits, peak = logits.float(), heat == 1
        chance = logits.sigmoid()
        focal = torch.where(
            peak, (1 - chance) * logsigmoid(logits), 0.5 * (1 - heat) ** 4 * chance**2 * logsigmoid(-logits)
        )
        loss = (-focal.sum() + 4 * (weights * (1 - _iou(predicted, sides))).sum()) / peak.sum().clamp(1)
        n, x, y, m, u, v = links[:, :6].long().T
        if len(links) and "embedding" in self.heads:
            likeness = 10 * normalize(embeddings[n, :, y, x].float()) @ normalize(embeddings[m, :, v, u].float()).T
            loss = loss + 0.3 * cross_entropy(likeness, torch.arange(len(links), device=links.device))
        if len(links) and self.network.move:
            error = (
                (self.network.move(features[0::2], features[1::2])[n // 2, :, y, x].float() - links[:, 6:]).abs().sum(1)
            )
            loss = loss + 0.4 * ((error / 2).log1p() * (links[:, 6:].abs().amax(1) < FARTHEST_SHIFT)).mean()
        return loss

    def validate(self, batch: Batch) -> dict[str, float]:
        logits, predicted = self.network.detect(batch[0])[:2]
        found = (logits > 0) & (logits == torch.max_pool2d(logits, 3, 1, 1))
        right = (found & (batch[1] > 0.05) & (_iou(predicted, batch[2]) > 0.5)[:, None]).sum()
        return {"F1": float(2 * right / (found.sum() + (batch[1] == 1).sum()).clamp(1))}

    def graphs(self) -> dict[str, tuple[torch.nn.Module, Batch, dict[int, str]]]:
        axes, features = {0: "frames", 2: "height", 3: "width"}, torch.zeros(1, 48, 8, 8)
        move = {"move": (self.network.move, (features, features + 1), axes)} if self.network.move else {}
        return {"detect": (self.network.detect, (torch.zeros(1, 3, 64, 64),), axes), **move}

    def _targets(self, labels: Table) -> tuple[Array, Array, Array]:
        """A Gaussian for each object; and under it, its box, with weights that sum to one. Small objects lie on top."""
        ys, xs = np.ogrid[: SIZE[1] // STRIDE, : SIZE[0] // STRIDE]
        heat = np.zeros((len(self.classes), len(ys), xs.size), np.float32)
        sides, weights = np.ones((4, *heat.shape[1:]), np.float32), np.zeros(heat.shape[1:], np.float32)
        sizes, peaks = to_centres(labels.boxes.clip(0, SIZE * 2))[:, 2:], _peaks(labels)
        indices = class_indices(labels.classes, list(self.classes))
        for row in np.argsort(-sizes.prod(1)):
            (across, down), (left, top, right, bottom) = (0.1 * sizes[row] / STRIDE).clip(0.6), labels.boxes[row]
            bell = np.exp(-(((xs - peaks[row, 0]) / across) ** 2 + ((ys - peaks[row, 1]) / down) ** 2) / 2)
            np.maximum(heat[indices[row]], bell, out=heat[indices[row]])
            j, i = np.nonzero(bell > 0.2)
            x, y = (i + 0.5) * STRIDE, (j + 0.5) * STRIDE
            sides[:, j, i], weights[j, i] = (
                np.clip([x - left, y - top, right - x, bottom - y], 0.3, None),
                bell[j, i] / bell[j, i].sum(),
            )
        return heat, sides, weights


def _peaks(labels: Table) -> Array:
    """The cell at the middle of each box's part in the picture."""
    return to_centres(labels.boxes.clip(0, SIZE * 2))[:, :2] // STRIDE


def _iou(a: Tensor, b: Tensor) -> Tensor:
    def area(sides: Tensor) -> Tensor:
        return (sides[:, 0] + sides[:, 2]) * (sides[:, 1] + sides[:, 3])

    shared = area(torch.minimum(a, b))
    return shared / (area(a) + area(b) - shared)
