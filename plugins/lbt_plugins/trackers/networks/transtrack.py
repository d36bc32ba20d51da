"""TransTrack with its network, which finds each frame's objects and propagates those of the frame before."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.assignment import assign
from lbt_harness.kit.boxes import overlaps, to_centres, to_corners
from lbt_harness.kit.warming import warmed
from lbt_plugins.trackers.networks.checkpoints import Checkpoint
from lbt_plugins.trackers.networks.detr.inputs import network_input
from lbt_plugins.trackers.networks.detr.network import Queries, TwoFrameDetr
from lbt_plugins.trackers.networks.tracker import NetworkTracker, inference
from lbt_plugins.trackers.transtrack import TransTrack

PERSON = 1
"""The one output of the class head that the authors train and read."""
SAME_OBJECT = 0.5
"""The least IoU between a given box and the query that stands for it."""


class State(NamedTuple):
    """What the network keeps of a frame, on its device."""

    pyramid: list[Tensor]
    queries: Queries


@dataclass(frozen=True)
class Answer:
    """Each array has a row for each query. Boxes are centre and size, as fractions of the frame."""

    state: State
    boxes: Array
    scores: Array
    propagated: Array
    """Where the queries of the frame before are now."""


class TransTrackNetwork(NetworkTracker, TransTrack):
    """TransTrack's published network and tracker."""

    method = "transtrack"
    supplies = frozenset({"propagated"})

    def __init__(self, options: TransTrack.Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.model = self.load(_network)
        (self._person,) = self.choose_classes(["person"])
        # Only `observe` touches these, so it may run on another thread than `update`.
        self._state: State | None = None
        self._last_boxes = np.empty((0, 4))
        """The last observed frame's detections that have a query."""
        self._last_queries = np.empty(0, np.int64)

    def observe(self, frame: lbt.Frame, given: lbt.Detections | None) -> lbt.Observation:
        height, width = frame.pixels.shape[:2]
        frame_size = np.array([width, height, width, height])
        answer = self._answer(frame, self._state)
        moved = to_corners(answer.propagated[self._last_queries] * frame_size)
        propagated = np.hstack([self._last_boxes, moved])

        boxes = to_corners(answer.boxes * frame_size)
        if given is None:
            queries = np.flatnonzero(answer.scores >= self.options.min_score)
            detections = lbt.Detections.of(boxes[queries], answer.scores[queries], np.full(len(queries), self._person))
            self._last_boxes = boxes[queries]
            self._state = answer.state
        else:
            detections = given
            tracked = given.boxes[given.scores >= self.options.min_score]
            query_of = _standing_for(tracked, boxes, answer.scores)
            queries = query_of[query_of >= 0]
            self._last_boxes = tracked[query_of >= 0]
            self._state = _with_boxes(answer.state, queries, to_centres(self._last_boxes) / frame_size)
        self._last_queries = queries
        return lbt.Observation.of(frame, detections, propagated=propagated)

    @warmed
    def _answer(self, frame: lbt.Frame, before: State | None) -> Answer:
        with inference():
            pyramid = self.model.pyramid(network_input(frame.pixels, self.options.size, self.device))
            previous = pyramid  # The first frame is paired with itself, and so is one whose shape has changed.
            if before and before.pyramid[0].shape == pyramid[0].shape:
                previous = before.pyramid
            memory = self.model.encode(pyramid, previous)
            found = self.model.detect(memory)
            scores = self.model.logits(found)[:, PERSON].sigmoid()
            propagated = self.model.propagate(memory, before.queries) if before else found
            return Answer(
                State(pyramid, found),
                boxes=self.on_the_host(found.boxes),
                scores=self.on_the_host(scores),
                propagated=self.on_the_host(propagated.boxes),
            )


def _network(checkpoint: Checkpoint) -> TwoFrameDetr:
    """Without its weights."""
    classes = checkpoint.length("class_embed.5.weight")
    if classes <= PERSON:
        raise checkpoint.error(f"'class_embed.5.weight' has {classes} output, and the score is read from the second")
    return TwoFrameDetr(classes, queries=checkpoint.length("query_embed.weight"))


def _standing_for(given: Array, boxes: Array, scores: Array) -> Array:
    """For each given box, a query of its own or -1, by IoU times score.

    The score counts because training teaches only an object's one confident query to follow it, and not its duplicates.
    """
    rows, queries, ious = overlaps(given, boxes)
    gains = np.where(ious >= SAME_OBJECT, ious * scores[queries], 0.0)
    return assign(rows, queries, gains, len(given), len(boxes))


def _with_boxes(state: State, queries: Array, boxes: Array) -> State:
    """These queries will be propagated from the given boxes, in place of their own."""
    references = state.queries.boxes.clone()
    references[torch.from_numpy(queries)] = references.new_tensor(boxes)
    return State(state.pyramid, Queries(state.queries.states, references))
