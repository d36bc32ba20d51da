"""KIOU (Chen, 2018): the IOU tracker, with a Kalman filter on the centre to bridge gaps."""

from typing import Annotated

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit import kalman
from lbt_harness.kit.boxes import grouped, to_centres
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.gaps import fill_gaps
from lbt_harness.kit.tracks import candidates, match, measured, open_frame, renew, report, tally
from lbt_plugins.trackers._classes import ClassOptions, PublishedTracker

DT = 0.5
"""The filter's time step, whatever the frame rate."""
UNIT = (1.0, 1.0, 1.0, 1.0)
"""The diagonal of both the process noise and the measurement noise."""
CONTINUED, FOUND_AGAIN, STILL_MISSING, NEWLY_MISSED = range(4)
"""What became of a track in a frame. In this order the tracks choose in the next."""


class Kiou(PublishedTracker):
    """KIOU: greedy IoU matching with a Kalman filter, then an offline length filter and interpolation."""

    class Options(ClassOptions):
        min_score: Annotated[float, lbt.Search(0.0, 0.9)] = 0.4
        """Weaker detections are ignored (sigma_l)."""
        min_iou: Annotated[float, lbt.Search(0.01, 0.6)] = Field(0.3, gt=0, le=1)
        """The least overlap of a match (sigma_iou)."""
        patience: Annotated[int, lbt.Search(1, 150, log=True)] = Field(24, ge=0)
        """Frames of the source for which a missed track is kept (sigma_p)."""
        min_length: Annotated[int, lbt.Search(1, 20, log=True)] = Field(3, ge=1)
        """The offline step drops shorter tracks."""
        offline: bool = True
        """Drop short tracks and interpolate gaps after the last frame, as published."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.offline = options.offline

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        options = self.options
        self.tracks, shown = _step(
            self.tracks,
            detections.boxes,
            detections.scores,
            detections.classes,
            self.ids,
            self.tick(frame),
            options.min_score,
            options.min_iou,
            options.patience,
            self.other_class,
        )
        return self.voted(lbt.Tracks(*shown), detections)

    def finish(self, results: lbt.Table, frames: Array) -> lbt.Table:
        _, track_of_row, lengths = np.unique(results.ids, return_inverse=True, return_counts=True)
        long_enough = lengths[track_of_row] >= self.options.min_length
        return fill_gaps(results[long_enough], frames, times=frames, longest=np.inf)

    def tick(self, frame: lbt.Frame) -> float:
        self.now = float(frame.index)
        return self.now

    def advance(self, dt: float) -> None:
        _predict(self.tracks)

    def correct(self, rows: Array, boxes: Array) -> None:
        localized = rows >= 0
        self.tracks["box"][localized] = boxes[rows[localized]]
        _correct(self.tracks, rows, boxes)


@compiled
def _step(
    tracks: Array,
    boxes: Array,
    scores: Array,
    classes: Array,
    ids: Array,
    now: float,
    min_score: float,
    min_iou: float,
    patience: int,
    other_class: float,
) -> tuple[Array, tuple[Array, ...]]:
    _predict(tracks)
    free = open_frame(tracks, len(boxes)) & (scores >= min_score)
    rows, columns, ious = candidates(tracks, measured(tracks), boxes, classes, other_class)
    active = tracks["misses"] == 0
    waiting = now - tracks["seen"] <= patience
    close = ious >= min_iou
    match(tracks, free, rows, columns, ious * (active[rows] & close), True)
    match(tracks, free, rows, columns, ious * (waiting[rows] & close), True)
    tracks = _in_turn(tracks)
    matches = tally(tracks, boxes, scores, now)
    _correct(tracks, matches, boxes)

    survivors = now - tracks["seen"] <= patience
    tracks, born = renew(tracks, survivors, free, boxes, scores, classes, ids, now)
    unit = kalman.repeated(UNIT, len(born))
    kalman.start(born, to_centres(measured(born)), 100 * unit, 25 * unit)
    return tracks, report(tracks, measured(tracks), tracks["misses"] == 0)


@compiled
def _in_turn(tracks: Array) -> Array:
    """After matching, sort the tracks for the next frame. Matching is greedy, so order settles who gets a box."""
    outcomes = np.empty(len(tracks), np.int64)
    for row, track in enumerate(tracks):
        if track.detection >= 0:
            outcomes[row] = FOUND_AGAIN if track.misses else CONTINUED
        else:
            outcomes[row] = STILL_MISSING if track.misses else NEWLY_MISSED
    _, order = grouped(outcomes, 4)
    ordered = np.empty(len(tracks), tracks.dtype)
    for place, row in enumerate(order):
        ordered[place] = tracks[row]
    return ordered


@compiled
def _predict(tracks: Array) -> None:
    """The box to match is the last detection, moved as the filter predicts."""
    unit = kalman.repeated(UNIT, len(tracks))
    kalman.predict(tracks, DT, unit, unit)
    for track in tracks:
        for k in range(2):
            track.box[k] += DT * track.velocity[k]
            track.box[k + 2] += DT * track.velocity[k]


@compiled
def _correct(tracks: Array, rows: Array, boxes: Array) -> None:
    kalman.update(tracks, rows, to_centres(boxes), kalman.repeated(UNIT, len(tracks)))
