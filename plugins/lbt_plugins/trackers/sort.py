"""SORT (Bewley and others, 2016). The filter holds centre, area and aspect ratio."""

from typing import Annotated

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit import kalman
from lbt_harness.kit.boxes import to_centres, to_corners
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.tracks import candidates, match, measured, open_frame, renew, report, tally
from lbt_plugins.trackers._classes import ClassOptions, PublishedTracker

# The diagonals of P0, Q and R, over centre x, centre y, area and aspect ratio. The last has no velocity.
INITIAL_POSITION = (10.0, 10.0, 10.0, 10.0)
INITIAL_VELOCITY = (1e4, 1e4, 1e4, 0.0)
PROCESS_POSITION = (1.0, 1.0, 1.0, 1.0)
PROCESS_VELOCITY = (1e-2, 1e-2, 1e-4, 0.0)
MEASUREMENT = (1.0, 1.0, 10.0, 10.0)
AREA = 2
ASPECT = 3


class Sort(PublishedTracker):
    """SORT: a Kalman filter and optimal assignment by IoU."""

    class Options(ClassOptions):
        min_iou: Annotated[float, lbt.Search(0.01, 0.6)] = Field(0.3, gt=0, le=1)
        """The least overlap of a match."""
        max_age: Annotated[int, lbt.Search(1, 100, log=True)] = Field(1, ge=0)
        """Misses in a row that a track survives."""
        min_hits: Annotated[int, lbt.Search(0, 5)] = Field(3, ge=0)
        """Matches in a row before a track is reported."""

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        options = self.options
        self.tracks, shown = _step(
            self.tracks,
            detections.boxes,
            detections.scores,
            detections.classes,
            self.ids,
            self.tick(frame),
            options.min_iou,
            options.max_age,
            options.min_hits,
            self.other_class,
        )
        return self.voted(lbt.Tracks(*shown), detections)

    def advance(self, dt: float) -> None:
        _predict(self.tracks)

    def correct(self, rows: Array, boxes: Array) -> None:
        _correct(self.tracks, rows, boxes)

    def confirm(self) -> Array:
        return _confirmed(self.tracks, self.now, self.options.min_hits)


@compiled
def _step(
    tracks: Array,
    boxes: Array,
    scores: Array,
    classes: Array,
    ids: Array,
    now: float,
    min_iou: float,
    max_age: int,
    min_hits: int,
    other_class: float,
) -> tuple[Array, tuple[Array, ...]]:
    _predict(tracks)
    free = open_frame(tracks, len(boxes))
    rows, columns, ious = candidates(tracks, _boxes(tracks), boxes, classes, other_class)

    # As in the authors' code: the pairs above the threshold are the matches, unless two of them compete. Then all
    # pairs are assigned, and the matches below the threshold are undone.
    above = ious > min_iou
    gains = ious * above if _one_to_one(rows, columns, above, len(boxes)) else ious
    match(tracks, free, rows, columns, gains, False)
    for pair, row in enumerate(rows):
        if tracks[row].detection == columns[pair] and ious[pair] < min_iou:
            tracks[row].detection = -1
            free[columns[pair]] = True
    matches = tally(tracks, boxes, scores, now)
    _correct(tracks, matches, boxes)

    survivors = tracks["misses"] <= max_age
    tracks, born = renew(tracks, survivors, free, boxes, scores, classes, ids, now)
    position_variance = kalman.repeated(INITIAL_POSITION, len(born))
    velocity_variance = kalman.repeated(INITIAL_VELOCITY, len(born))
    kalman.start(born, _measurements(measured(born)), position_variance, velocity_variance)
    for track in born:
        track.hits = 0  # The streak does not count the first detection.
    return tracks, report(tracks, _boxes(tracks), _confirmed(tracks, now, min_hits))


@compiled
def _confirmed(tracks: Array, now: float, min_hits: int) -> Array:
    """In the first `min_hits` frames, every matched track is reported."""
    needed = min_hits if now > min_hits else 0
    return (tracks["misses"] == 0) & (tracks["hits"] >= needed)


@compiled
def _one_to_one(rows: Array, columns: Array, chosen: Array, column_count: int) -> bool:
    """Whether no two of the chosen pairs share a row or a column. Pairs are sorted by row."""
    used = np.zeros(column_count, np.bool_)
    last_row = -1
    for pair, row in enumerate(rows):
        if chosen[pair]:
            if row == last_row or used[columns[pair]]:
                return False
            used[columns[pair]] = True
            last_row = row
    return True


@compiled
def _predict(tracks: Array) -> None:
    for track in tracks:
        if track.position[AREA] + track.velocity[AREA] <= 0:
            track.velocity[AREA] = 0
    position_noise = kalman.repeated(PROCESS_POSITION, len(tracks))
    velocity_noise = kalman.repeated(PROCESS_VELOCITY, len(tracks))
    kalman.predict(tracks, 1.0, position_noise, velocity_noise)


@compiled
def _correct(tracks: Array, rows: Array, boxes: Array) -> None:
    kalman.update(tracks, rows, _measurements(boxes), kalman.repeated(MEASUREMENT, len(tracks)))


@compiled
def _measurements(boxes: Array) -> Array:
    measurements = to_centres(boxes)
    for i in range(len(measurements)):
        width = measurements[i, 2]
        height = measurements[i, 3]
        measurements[i, AREA] = width * height
        measurements[i, ASPECT] = width / height
    return measurements


@compiled
def _boxes(tracks: Array) -> Array:
    centres = kalman.positions(tracks)
    for i, track in enumerate(tracks):
        width = np.sqrt(track.position[AREA] * track.position[ASPECT])
        centres[i, 2] = width
        centres[i, 3] = track.position[AREA] / width
    return to_corners(centres)
