"""TraDeS as a whole network."""

from collections import deque

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.matching import match_ids
from lbt_plugins.trackers._appearance import Bank
from lbt_plugins.trackers.centertrack import Trades
from lbt_plugins.trackers.networks.checkpoints import Checkpoint
from lbt_plugins.trackers.networks.dla.centertrack import PriorTracker
from lbt_plugins.trackers.networks.dla.heads import values_at
from lbt_plugins.trackers.networks.dla.trades_model import Earlier, TradesModel
from lbt_plugins.trackers.networks.tracker import inference


class TradesNetwork(PriorTracker[TradesModel], Trades):
    """TraDeS: a cost volume gives displacements, along which earlier frames' features help to detect."""

    method = "trades"
    needs = frozenset({"images", "displacement", "embedding"})
    supplies = frozenset({"displacement", "peak", "embedding"})
    extra_pixel = 1.0

    def __init__(self, options: Trades.Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.appearance: Bank = Bank()
        self._frame_size = np.full(2, np.inf)

    def build(self, checkpoint: Checkpoint) -> TradesModel:
        return TradesModel(checkpoint)

    def forget(self) -> None:
        self._earlier: deque[Earlier] = deque(maxlen=self.options.clip_len - 1)
        """The last detected frames, the newest first."""

    @inference()
    def observe(self, frame: lbt.Frame, given: lbt.Detections | None) -> lbt.Observation:
        view = self.view_of(frame)
        current = self.model.encode(self.normalised(frame, view))
        if not self._earlier:  # The first frame stands in for those before it, without tracks.
            itself = Earlier(current, self.prior_of(lbt.Detections.of(), view))
            self._earlier.extend([itself] * (self.options.clip_len - 1))
        features, offsets = self.model.mix(current, self._earlier)
        found = self.locate(features, view, given)
        self.add_motion(found, values_at(offsets, found.cells), view)
        self.add_embeddings(found, values_at(current.embedding, found.cells))
        self._earlier.appendleft(Earlier(current, self.prior_of(found.detections, view)))
        return found.observation(frame)

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        self._frame_size = np.array(frame.pixels.shape[1::-1])
        return super().update(detections, frame)

    def by_appearance(self, detections: lbt.Detections, free: Array) -> None:
        """The authors' search: each detection tries only its most similar id, even one that is too old to be taken."""
        bank = self.appearance
        tracks = self.tracks
        track_of = match_ids(bank.ids, tracks["id"])
        is_absent = ~np.isin(bank.ids, tracks["id"][tracks["detection"] >= 0])
        is_newest = bank.ids == self.ids[0]  # Their code passes over it.
        rows = np.flatnonzero(free)
        for row, cosines in zip(rows, bank.cosines(detections.cues["embedding"][rows]).T, strict=True):
            gains = cosines * self.class_factors(bank.labels, detections.classes[row]) * (is_absent & ~is_newest)
            best = gains.argmax() if gains.max(initial=0) > 0 else None
            if best is not None and cosines[best] >= self.options.min_cosine and self._is_recent(track_of[best]):
                tracks["detection"][track_of[best]] = row
                free[row] = False
                is_absent[best] = False
            else:
                is_newest[:] = False  # This detection will start a newer one.

    def _is_recent(self, track: int) -> bool:
        return bool(track >= 0 and self.now - self.tracks["seen"][track] < self.options.max_age)

    def passes_filter(self, boxes: Array) -> Array:
        if not self.options.min_inside or self.model.class_count > 1:  # The authors filter for MOT alone.
            return super().passes_filter(boxes)
        starts, ends = boxes[:, :2], boxes[:, 2:]
        inner_side = np.minimum(ends, self._frame_size - starts)
        return (inner_side >= self.options.min_inside * (ends - starts)).all(axis=1)
