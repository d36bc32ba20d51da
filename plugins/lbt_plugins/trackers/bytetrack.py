"""ByteTrack (Zhang and others, 2022): low-scoring boxes continue tracks, and only high-scoring ones start them."""

from typing import Annotated

from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.tracks import candidates, match, open_frame
from lbt_plugins.trackers import _aspect
from lbt_plugins.trackers._buffered import BufferedTracker, conclude, predict
from lbt_plugins.trackers._classes import ClassOptions


class ByteTrack(BufferedTracker):
    """ByteTrack: matches high-scoring boxes by IoU, then low-scoring ones."""

    class Options(ClassOptions):
        high: Annotated[float, lbt.Search(0.1, 0.89)] = 0.6
        """Scores above this are high. A new track needs 0.1 more."""
        low: Annotated[float, lbt.Search(0.0, 0.5)] = 0.1
        """Scores up to this are ignored."""
        max_cost: Annotated[float, lbt.Search(0.5, 1.0)] = Field(0.9, gt=0, le=1)
        """The limit on 1 - IoU x score in the first pass."""
        fuse_score: Annotated[bool, lbt.Search()] = True
        """Whether IoU is multiplied by the score. The authors turn this off for MOT20."""
        buffer: Annotated[int, lbt.Search(5, 300, log=True)] = Field(30, ge=0)
        """How long a lost track is kept, in frames at 30 a second."""

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        options = self.options
        self.tracks, shown = _step(
            self.tracks,
            detections.boxes,
            detections.scores,
            detections.classes,
            self.ids,
            self.tick(frame),
            options.high,
            options.low,
            options.max_cost,
            options.fuse_score,
            self.patience,
            self.other_class,
        )
        return self.voted(lbt.Tracks(*shown), detections)


@compiled
def _step(
    tracks: Array,
    boxes: Array,
    scores: Array,
    classes: Array,
    ids: Array,
    now: float,
    high: float,
    low: float,
    max_cost: float,
    fuse_score: bool,
    patience: int,
    other_class: float,
) -> tuple[Array, tuple[Array, ...]]:
    predict(tracks)
    free = open_frame(tracks, len(boxes))
    rows, columns, ious = candidates(tracks, _aspect.boxes(tracks), boxes, classes, other_class)
    score = scores[columns]
    confirmed = tracks["confirmed"][rows]
    lost = tracks["misses"][rows] > 0
    cost = 1 - ious * score if fuse_score else 1 - ious
    match(tracks, free, rows, columns, (max_cost - cost) * (confirmed & (score > high)), False)
    match(tracks, free, rows, columns, (ious - 0.5) * (confirmed & ~lost & (score > low) & (score < high)), False)
    match(tracks, free, rows, columns, (0.7 - cost) * (~confirmed & (score > high)), False)
    births = free & (scores >= high + 0.1)
    return conclude(tracks, births, boxes, scores, classes, ids, now, patience, other_class, 0.0)
