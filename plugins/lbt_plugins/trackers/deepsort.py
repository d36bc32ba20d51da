"""DeepSORT (Wojke and others, 2017): appearance decides, inside a Mahalanobis gate, recent tracks first."""

from typing import Annotated

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.tracks import candidates, match, open_frame, renew, report, tally
from lbt_plugins.trackers import _aspect
from lbt_plugins.trackers._classes import ClassOptions, PublishedTracker
from lbt_plugins.trackers._galleries import Galleries

MARGIN = 1e-5
"""Added to each limit, so that a pair exactly at it still has a positive gain."""


class DeepSort(PublishedTracker):
    """DeepSORT: a matching cascade on appearance, then IoU."""

    needs = frozenset({"embedding"})

    class Options(ClassOptions):
        min_score: Annotated[float, lbt.Search(0.0, 0.9)] = 0.3
        """Weaker detections are ignored."""
        max_cosine: Annotated[float, lbt.Search(0.02, 0.8, log=True)] = Field(0.2, gt=0)
        """The limit on the cosine distance to a track's gallery."""
        min_iou: Annotated[float, lbt.Search(0.01, 0.6)] = Field(0.3, gt=0, le=1)
        """The least overlap in the second pass."""
        n_init: Annotated[int, lbt.Search(1, 5)] = Field(3, ge=1)
        """Detections in a row that confirm a track."""
        max_age: Annotated[int, lbt.Search(1, 100, log=True)] = Field(30, ge=1)
        """Frames for which a missed track is kept."""
        gallery: int = Field(100, ge=1)
        """Embeddings kept for each track."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.galleries = Galleries(options.gallery)

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        now = self.tick(frame)
        detections = self.select(detections, detections.scores >= self.options.min_score)
        tracks = self.tracks
        _aspect.predict(tracks)
        free = open_frame(tracks, len(detections))
        ages = now - tracks["seen"]  # Frames since each track's last measurement.

        self._matching_cascade(detections, free, ages)
        self._match_by_iou(detections, free, ages)
        matches = tally(tracks, detections.boxes, detections.scores, now)
        _aspect.correct(tracks, matches, detections.boxes)

        survivors = (matches >= 0) | (tracks["confirmed"] & (ages <= self.options.max_age))
        self.tracks, born = renew(
            tracks, survivors, free, detections.boxes, detections.scores, detections.classes, self.ids, now
        )
        _aspect.start(born)
        self.galleries.update(self.tracks, detections.cues["embedding"])
        shown = self.confirm() & (now - self.tracks["seen"] <= 1)
        return self.voted(lbt.Tracks(*report(self.tracks, _aspect.boxes(self.tracks), shown)), detections)

    def advance(self, dt: float) -> None:
        _aspect.predict(self.tracks)

    def correct(self, rows: Array, boxes: Array) -> None:
        _aspect.correct(self.tracks, rows, boxes)

    def confirm(self) -> Array:
        self.tracks["confirmed"] |= self.tracks["hits"] >= self.options.n_init
        return self.tracks["confirmed"]

    def _matching_cascade(self, detections: lbt.Detections, free: Array, ages: Array) -> None:
        """One assignment for each age, so that the tracks seen most recently choose first."""
        rows, columns, gains = self._appearance_gains(detections)
        for age in np.unique(ages[rows]):
            if age <= self.options.max_age:
                match(self.tracks, free, rows, columns, np.where(ages[rows] == age, gains, 0), False)

    def _match_by_iou(self, detections: lbt.Detections, free: Array, ages: Array) -> None:
        """The tracks that are left, tentative ones included, if they were seen in the last frame."""
        predicted = _aspect.boxes(self.tracks)
        rows, columns, ious = candidates(self.tracks, predicted, detections.boxes, detections.classes, self.other_class)
        gains = ious - self.options.min_iou + MARGIN
        match(self.tracks, free, rows, columns, np.where(ages[rows] == 1, gains, 0), False)

    def _appearance_gains(self, detections: lbt.Detections) -> tuple[Array, Array, Array]:
        """The pairs inside the gate whose cosine distance is under the limit, and by how much."""
        rows, columns, _ = _aspect.gated(self.tracks, detections.boxes)
        cosine_distance = 1 - self.galleries.best_cosines(rows, detections.cues["embedding"][columns])
        factors = self.class_factors(self.tracks["label"][rows], detections.classes[columns])
        gains = (self.options.max_cosine + MARGIN - cosine_distance) * factors
        return rows[gains > 0], columns[gains > 0], gains[gains > 0]
