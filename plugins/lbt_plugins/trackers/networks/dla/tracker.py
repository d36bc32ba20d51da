"""What the four DLA-34 methods share as plugins: loading, detections from peaks or given boxes, and output filters."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import lbt_harness as lbt
from lbt_harness import Array
from lbt_plugins.detectors._classes import usual_names
from lbt_plugins.trackers._joint import DlaOptions, JointRule
from lbt_plugins.trackers.networks.checkpoints import Checkpoint
from lbt_plugins.trackers.networks.dla.heads import best_peaks
from lbt_plugins.trackers.networks.dla.models import Detecting
from lbt_plugins.trackers.networks.dla.views import Size, View
from lbt_plugins.trackers.networks.tracker import NetworkTracker

M = TypeVar("M", bound=Detecting)

WEAKEST = 0.1
"""Peaks above this are observed even where `min_score` drops them, so that one cached observation serves any."""
MANY_HIDDEN = 20
SHARE_HIDDEN = 0.1
"""The result says so when the output filter has hidden more boxes than both of these."""


@dataclass(frozen=True)
class Published:
    """How the authors run a checkpoint, where the options leave it open."""

    size: Size
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Located:
    detections: lbt.Detections
    cells: Tensor
    """Where each one's cues are read."""
    is_reported: Array
    """Whether each is of a class that was chosen."""
    is_seen: Array
    """False for a given box that lies wholly outside the input, whose cell shows something else."""
    cut_score: float = 0.0
    """Of the best peak that `top_k` left out."""

    def observation(self, frame: lbt.Frame) -> lbt.Observation:
        return lbt.Observation.of(frame, self.detections[self.is_reported], cut_score=np.array([self.cut_score]))


class DlaTracker(NetworkTracker, JointRule, Generic[M]):
    """`observe` depends on nothing that `update` and `follow` do, since a live run calls them on another thread."""

    def __init__(self, options: DlaOptions, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.model: M = self.load(self.build)
        published = self.published(self.model.class_count)
        self.size = (options.width or published.size[0], options.height or published.size[1])
        names = options.names or published.names or usual_names(self.model.class_count)
        if len(names) != self.model.class_count:
            raise lbt.UsageError(
                f"{options.weights} has {self.model.class_count} classes, and names gives {len(names)}"
            )
        self._class_ids = self.choose_classes(names, options.classes or ())
        self._limits: dict[str, None] = {}
        self._tracked = 0
        self._hidden = 0
        context.notes["input"] = list(self.size)
        self.forget()
        if self.device != "cpu":
            self.warm_up()

    def build(self, checkpoint: Checkpoint) -> M:
        """The network, without its weights."""
        raise NotImplementedError

    def published(self, class_count: int) -> Published:
        raise NotImplementedError

    def forget(self) -> None:
        """Set the network's state to that before the first frame."""

    def passes_filter(self, boxes: Array) -> Array:
        """The mask of the boxes that the authors write out. The others stay in the tracker's state."""
        return np.ones(len(boxes), bool)

    def warm_up(self) -> None:
        """A GPU loads its kernels and plans its convolutions in the first pass, which no timing should include."""
        black = np.zeros((self.size[1], self.size[0], 3), np.uint8)
        self.observe(lbt.Frame(0, 0.0, black), lbt.Detections.of([(0, 0, *self.size)]))
        self.forget()

    def uploaded(self, image: Array) -> Tensor:
        """As a batch of one, with channels last, from 0 to 1."""
        return torch.from_numpy(image).to(self.device)[None].permute(0, 3, 1, 2) / 255

    def locate(self, features: Tensor, view: View, given: lbt.Detections | None) -> Located:
        """The `given` boxes, or else those at the heat map's peaks."""
        if given is not None:
            cells = torch.from_numpy(view.cells_of(given.boxes)).to(self.device)
            without_cues = lbt.Detections(given.boxes, given.scores, given.classes, raw_scores=given.raw_scores)
            return Located(without_cues, cells, is_reported=np.ones(len(given), bool), is_seen=view.shows(given.boxes))
        top_k = self.options.top_k
        peaks = best_peaks(self.model.head("hm")(features), top_k + 1)
        scores = self.on_the_host(peaks.scores)
        count = int((scores[:top_k] > np.clip(self.options.min_score, 0, WEAKEST)).sum())
        cells = peaks.cells[:count]
        boxes = view.from_cells(self.on_the_host(self.model.boxes(features, cells)))
        classes = self._class_ids[peaks.labels[:count].cpu().numpy()]
        detections = lbt.Detections.of(boxes, scores[:count], classes)
        cut_score = scores[top_k:].max(initial=0)
        return Located(detections, cells, is_reported=classes >= 0, is_seen=np.ones(count, bool), cut_score=cut_score)

    def add_embeddings(self, found: Located, values: Tensor) -> None:
        """Of unit length, and in single precision, since they are cached. A box that is not seen resembles none."""
        embeddings = self.on_the_host(functional.normalize(values, dim=1))
        found.detections.cues["embedding"] = (embeddings * found.is_seen[:, None]).astype(np.float32)

    def note_limit(self, cause: str) -> None:
        """The result will say that objects may be missing for this cause."""
        self._limits[cause] = None
        self.context.notes["detector_full"] = ", and ".join(self._limits)

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        if frame.cues.get("cut_score", 0) > max(self.options.min_score, 0):
            self.note_limit(f"a frame had more peaks than top_k={self.options.top_k}")
        return self._filtered(super().update(detections, frame))

    def follow(self, followed: lbt.Tracks, frame: lbt.Frame) -> lbt.Tracks:
        return self._filtered(super().follow(followed, frame))

    def _filtered(self, tracks: lbt.Tracks) -> lbt.Tracks:
        shown = tracks[self.passes_filter(tracks.boxes)]
        self._tracked += len(tracks)
        self._hidden += len(tracks) - len(shown)
        if self._hidden > max(MANY_HIDDEN, SHARE_HIDDEN * self._tracked):
            self.note_limit(f"the output filter hid many boxes ('lbt-harness plugins {self.method}' lists its options)")
        return shown
