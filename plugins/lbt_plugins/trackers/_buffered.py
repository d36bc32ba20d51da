"""The life of a track in ByteTrack, FairMOT and GSDT: unconfirmed, tracked, lost for a while, removed.

As in the authors' code, a lost track that outlives the buffer is first marked as expired, and can still be matched in
the next frame. The mark stays if it is, so that track ends at its next miss.
"""

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.boxes import overlaps
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.tracks import FIELDS, renew, report, tally
from lbt_plugins.trackers import _aspect
from lbt_plugins.trackers._classes import ClassOptions, PublishedTracker
from lbt_plugins.trackers._pixels import widened

DUPLICATE_IOU = 0.85


class BufferedTracker(PublishedTracker):
    dtype = np.dtype([*FIELDS, ("expired", np.bool_)], align=True)

    def __init__(self, options: ClassOptions, context: lbt.Context) -> None:
        super().__init__(options, context)
        buffer = int(context.fps / 30 * self.options.buffer + 1e-9)
        self.patience = max(buffer, 1)  # No track expires in the frame in which it is lost.

    def advance(self, dt: float) -> None:
        predict(self.tracks)

    def correct(self, rows: Array, boxes: Array) -> None:
        _aspect.correct(self.tracks, rows, boxes)

    def confirm(self) -> Array:
        self.tracks["confirmed"] |= self.tracks["hits"] >= 2
        return self.tracks["confirmed"]


@compiled
def predict(tracks: Array) -> None:
    """A lost track keeps its height. An unconfirmed track is not predicted, so its covariance does not grow."""
    for track in tracks:
        if track.misses:
            track.velocity[_aspect.HEIGHT] = 0
    before = tracks.copy()
    _aspect.predict(tracks)
    for row, track in enumerate(before):
        if not track.confirmed:
            tracks[row] = track


@compiled
def conclude(
    tracks: Array,
    births: Array,
    boxes: Array,
    scores: Array,
    classes: Array,
    ids: Array,
    now: float,
    patience: int,
    other_class: float,
    extra_pixel: float,
) -> tuple[Array, tuple[Array, ...]]:
    """After matching: update, retire, start new tracks, drop duplicates, and report."""
    matches = tally(tracks, boxes, scores, now)
    _aspect.correct(tracks, matches, boxes)
    survivors = _confirm_or_expire(tracks, now, patience)
    tracks, born = renew(tracks, survivors, births, boxes, scores, classes, ids, now)
    _aspect.start(born)
    for track in born:
        track.confirmed = now == 1  # Only the first frame's tracks are confirmed at birth.

    estimates = _aspect.boxes(tracks)
    distinct = _without_duplicates(tracks, widened(estimates, extra_pixel), other_class > 0)
    tracked = tracks["confirmed"] & (tracks["misses"] == 0)
    shown = report(tracks, estimates, distinct & tracked)
    if not distinct.all():
        no_births = births[:0]
        tracks, _ = renew(tracks, distinct, no_births, boxes, scores, classes, ids, now)
    return tracks, shown


@compiled
def _confirm_or_expire(tracks: Array, now: float, patience: int) -> Array:
    """Returns the mask of the tracks that go on to the next frame."""
    survivors = np.empty(len(tracks), np.bool_)
    for row, track in enumerate(tracks):
        if track.detection >= 0:
            track.confirmed = True
            survivors[row] = True
        else:
            unseen = now - track.seen  # In LBT this grows by several frames from one call to the next.
            survivors[row] = track.confirmed and not track.expired and unseen <= patience + 1
            track.expired = unseen > patience
    return survivors


@compiled
def _without_duplicates(tracks: Array, boxes: Array, of_any_class: bool) -> Array:
    """Of a tracked and a lost track in one place, the longer-lived stays, and on a tie the lost one."""
    lost_rows = np.flatnonzero(tracks["misses"])
    lost_boxes = np.empty((len(lost_rows), 4))
    for i, row in enumerate(lost_rows):
        for k in range(4):
            lost_boxes[i, k] = boxes[row, k]

    keep = np.ones(len(tracks), np.bool_)
    among_lost, rows, ious = overlaps(lost_boxes, boxes)
    for pair, row in enumerate(rows):
        lost_row = lost_rows[among_lost[pair]]
        lost = tracks[lost_row]
        other = tracks[row]
        if ious[pair] > DUPLICATE_IOU and other.misses == 0 and (of_any_class or other.label == lost.label):
            if other.seen - other.born > lost.seen - lost.born:
                keep[lost_row] = False
            else:
                keep[row] = False
    return keep
