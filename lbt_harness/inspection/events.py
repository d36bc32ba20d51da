"""A run's mistakes on one sequence, as events. Each mistake that CLEAR counts is in exactly one of them."""

from enum import IntEnum

import numpy as np

from lbt_harness.contracts import Array, Table
from lbt_harness.inspection.matching import MISSED, Matching
from lbt_harness.inspection.timelines import stretches

NONE = -1
"""In place of an identity or a track, in an event that has none."""
ROUNDING = 1e-6
"""Seconds, so that 15 frames at 30 fps last half a second wherever they begin."""


class Kind(IntEnum):
    ID_SWITCH = 0
    FRAGMENT = 1
    LONG_MISS = 2
    FALSE_TRACK = 3
    SHORT_MISS = 4
    FALSE_STRETCH = 5
    """False positives, one after another, of a track that matches an object at some other time."""


EVENT = np.dtype(
    [
        ("kind", np.int8),
        ("frame", np.int64),
        ("last_frame", np.int64),
        ("time", np.float64),
        ("seconds", np.float64),
        ("boxes", np.int64),
        ("class", np.int64),
        ("identity", np.int64),
        ("track", np.int64),
        ("previous", np.int64),
    ]
)
"""`class` is the true box's or, without an `identity`, the result's. `previous` is the identity's last track."""


def find_events(matching: Matching, true_ids: Array, long_miss: float) -> Array:
    """An array of `EVENT`, in the order of time. A miss is long from `long_miss` seconds."""
    events = np.concatenate(
        [
            _moments(matching, true_ids, "switched", Kind.ID_SWITCH),
            _moments(matching, true_ids, "resumed", Kind.FRAGMENT),
            _misses(matching, true_ids, long_miss),
            _false_positives(matching),
        ]
    )
    return events[np.lexsort((events["track"], events["identity"], events["kind"], events["frame"]))]


def _moments(matching: Matching, true_ids: Array, cue: str, kind: Kind) -> Array:
    truth = matching.truth
    rows = np.flatnonzero(truth.cues[cue])
    events = _spanning(matching, truth, rows, rows)
    events["kind"] = kind
    events["seconds"] = 0
    events["identity"] = true_ids.searchsorted(truth.ids[rows])
    events["track"] = truth.cues["given"][rows]
    events["previous"] = truth.cues["previous"][rows]
    return events


def _misses(matching: Matching, true_ids: Array, long_miss: float) -> Array:
    missed = matching.truth[matching.truth.cues["given"] == MISSED]
    order = np.argsort(missed.ids, kind="stable")
    starts, stops = stretches(missed.ids[order], _offsets(matching, missed.frames[order]))
    events = _spanning(matching, missed, order[starts], order[stops - 1])
    events["kind"] = np.where(events["seconds"] >= long_miss - ROUNDING, Kind.LONG_MISS, Kind.SHORT_MISS)
    events["boxes"] = stops - starts
    events["identity"] = true_ids.searchsorted(missed.ids[order[starts]])
    return events


def _false_positives(matching: Matching) -> Array:
    """A track that never matches is one event, whatever its gaps."""
    false = matching.false_results()
    order = np.argsort(false.cues["track"], kind="stable")
    tracks = false.cues["track"][order]
    ever_matches = np.isin(tracks, matching.truth.cues["given"])
    offsets = np.where(ever_matches, _offsets(matching, false.frames[order]), 0)
    starts, stops = stretches(tracks, offsets)
    events = _spanning(matching, false, order[starts], order[stops - 1])
    events["kind"] = np.where(ever_matches[starts], Kind.FALSE_STRETCH, Kind.FALSE_TRACK)
    events["boxes"] = stops - starts
    events["track"] = tracks[starts]
    return events


def _offsets(matching: Matching, frames: Array) -> Array:
    """A value that stays the same while each of the `frames` is the next scored frame after the one before."""
    return matching.frames.searchsorted(frames) - np.arange(len(frames))


def _spanning(matching: Matching, table: Table, first_rows: Array, last_rows: Array) -> Array:
    events = np.full(len(first_rows), NONE, EVENT)
    events["frame"] = table.frames[first_rows]
    events["last_frame"] = table.frames[last_rows]
    events["time"] = matching.times[matching.frames.searchsorted(events["frame"])]
    last_times = matching.times[matching.frames.searchsorted(events["last_frame"])]
    events["seconds"] = last_times - events["time"] + matching.period
    events["boxes"] = 1
    events["class"] = table.classes[first_rows]
    return events
