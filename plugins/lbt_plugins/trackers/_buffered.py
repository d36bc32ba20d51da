"""The life of a track in ByteTrack, FairMOT and GSDT: unconfirmed, tracked, lost for a while, removed."""

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.boxes import overlaps
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.tracks import TableTracker, renew, report, tally
from lbt_plugins.trackers import _aspect

DUPLICATE_IOU = 0.85


class BufferedTracker(TableTracker):
    def __init__(self, options: lbt.Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.patience = int(context.fps / 30 * self.options.buffer + 1e-9)

    def advance(self, dt: float) -> None:
        predict(self.tracks)

    def correct(self, rows: Array, boxes: Array) -> None:
        _aspect.correct(self.tracks, rows, boxes)

    def confirm(self) -> Array:
        self.tracks["confirmed"] |= self.tracks["hits"] >= 2
        return self.tracks["confirmed"]


@compiled
def predict(tracks: Array) -> None:
    for track in tracks:
        if track.misses:
            track.velocity[3] = 0
    _aspect.predict(tracks)


@compiled
def conclude(
    tracks: Array, births: Array, boxes: Array, smissing: Array, classes: Array, ids: Array, now: float, patience: int
) -> tuple[Array, tuple[Array, ...]]:
    """After matching: update, retire, start new tracks, drop duplicates, and report."""
    _aspect.correct(tracks, tally(tracks, boxes, smissing, now), boxes)
    keep = np.empty(len(tracks), np.bool_)
    for i, track in enumerate(tracks):
        track.confirmed |= track.detection >= 0
        keep[i] = track.confirmed and now - track.seen <= patience
    tracks, born = renew(tracks, keep, births, boxes, smissing, classes, ids, now)
    _aspect.start(born)
    for track in born:
        track.confirmed = now == 1
    estimates = _aspect.boxes(tracks)
    keep = _without_duplicates(tracks, estimates)
    shown = report(tracks, estimates, keep & tracks["confirmed"] & (tracks["misses"] == 0))
    return tracks if keep.all() else renew(tracks, keep, births[:0], boxes, smissing, classes, ids, now)[0], shown


@compiled
def _without_duplicates(tracks: Array, boxes: Array) -> Array:
    """Of a tracked and a lost track in one place, the longer-lived stays."""
    keep, lost = np.ones(len(tracks), np.bool_), np.flatnonzero(tracks["misses"])
    missing = np.empty((len(lost), 4))
    for i, row in enumerate(lost):
        for k in range(4):
            missing[i, k] = boxes[row, k]
    rows, columns, ious = overlaps(missing, boxes)
    for pair, other in enumerate(columns):
        a, b = tracks[lost[rows[pair]]], tracks[other]
        if ious[pair] > DUPLICATE_IOU and b.misses == 0 and a.label == b.label:
            keep[lost[rows[pair]] if b.seen - b.born > a.seen - a.born else other] = False
    return keep
