"""CenterTrack as a whole network, and what TraDeS takes over from it."""

import math
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

import lbt_harness as lbt
from lbt_plugins.trackers.centertrack import CenterTrack
from lbt_plugins.trackers.networks.checkpoints import Checkpoint
from lbt_plugins.trackers.networks.dla.models import Amodal, CenterTrackModel
from lbt_plugins.trackers.networks.dla.neck import STRIDE
from lbt_plugins.trackers.networks.dla.prior import draw_prior
from lbt_plugins.trackers.networks.dla.tracker import DlaTracker, Located, Published
from lbt_plugins.trackers.networks.dla.views import View
from lbt_plugins.trackers.networks.tracker import inference

M = TypeVar("M", bound=Amodal)

MEAN = (0.40789654, 0.44719302, 0.47026115)
DEVIATION = (0.28863828, 0.27408164, 0.27809835)
"""Of blue, green and red."""
MOT = Published((960, 544))
MOT_PRIOR_SCORE = 0.5
BY_CLASS_COUNT = {3: Published((1280, 384), ("pedestrian", "car", "cyclist")), 80: Published((512, 512))}
"""KITTI and COCO."""


class PriorTracker(DlaTracker[M]):
    """Its network sees a prior heat map of the last detected frame's tracks.

    Each detection above the threshold is a track in its frame, so the map is drawn without asking the tracker.
    """

    def published(self, class_count: int) -> Published:
        return BY_CLASS_COUNT.get(class_count, MOT)

    def view_of(self, frame: lbt.Frame) -> View:
        view = View.by_longer_side(frame.pixels, self.size)
        height = view.scale * view.frame[1]
        if height > self.size[1] + STRIDE:
            self.note_limit(
                f"the network sees only the middle {self.size[1] / height:.0%} of the frame's height "
                f"(height={32 * math.ceil(height / 32)} shows all)"
            )
        return view

    def normalised(self, frame: lbt.Frame, view: View) -> Tensor:
        image = self.uploaded(view.warped(frame.pixels))
        mean, deviation = image.new_tensor([MEAN, DEVIATION])[..., None, None]
        return (image - mean) / deviation

    def prior_of(self, detections: lbt.Detections, view: View) -> Tensor:
        prior_score = self.options.prior_score
        if prior_score is None:
            prior_score = MOT_PRIOR_SCORE if self.model.class_count == 1 else self.options.min_score
        is_drawn = (detections.scores > self.options.min_score) & (detections.scores >= prior_score)
        return torch.from_numpy(draw_prior(detections.boxes[is_drawn], view)).to(self.device)[None, None]

    def add_motion(self, found: Located, offsets: Tensor, view: View) -> None:
        """The cues from `offsets`, which are in cells. A given box outside the input is taken to stand still."""
        boxes = found.detections.boxes
        middles = (boxes[:, :2] + boxes[:, 2:]) / 2
        peaks = view.from_cells(found.cells.cpu().numpy())
        is_seen = found.is_seen[:, None]
        found.detections.cues["peak"] = np.where(is_seen, peaks - middles, 0)
        found.detections.cues["displacement"] = np.where(is_seen, self.on_the_host(offsets) * STRIDE / view.scale, 0)

    def peak_offsets(self, detections: lbt.Detections) -> lbt.Array:
        return detections.cues["peak"]


class CenterTrackNetwork(PriorTracker[CenterTrackModel], CenterTrack):
    """CenterTrack: from two frames and the earlier one's tracks, one network gives boxes and their displacements."""

    method = "centertrack"
    needs = frozenset({"images", "displacement"})
    supplies = frozenset({"displacement", "peak"})

    def build(self, checkpoint: Checkpoint) -> CenterTrackModel:
        return CenterTrackModel(checkpoint)

    def forget(self) -> None:
        self._previous: tuple[Tensor, Tensor] | None = None
        """The last detected frame's input, and the prior of its tracks."""

    @inference()
    def observe(self, frame: lbt.Frame, given: lbt.Detections | None) -> lbt.Observation:
        view = self.view_of(frame)
        image = self.normalised(frame, view)
        previous, prior = self._previous or (image, self.prior_of(lbt.Detections.of(), view))
        features = self.model.features(image, previous, prior)
        found = self.locate(features, view, given)
        self.add_motion(found, self.model.head("tracking").at(features, found.cells), view)
        self._previous = image, self.prior_of(found.detections, view)
        return found.observation(frame)
