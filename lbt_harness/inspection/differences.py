"""Where two runs differ: box by box on the frames that both are scored on, and event by event."""

from enum import IntEnum

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.inspection.events import ROUNDING, Kind
from lbt_harness.inspection.matching import MISSED, Matching
from lbt_harness.inspection.timelines import Timelines, distinct
from lbt_harness.scoring.pairs import PROTOCOL_IOU, Pairs

NEAR = 0.5
"""Two runs' id switches or fragments of one identity are the same mistake within so many seconds, or one frame."""


class Difference(IntEnum):
    NONE = 0
    FIRST_ONLY = 1
    """Only the first run matches the true box."""
    SECOND_ONLY = 2
    OTHER_ID = 3
    """Both match it, with tracks that are not each other's counterpart on this identity."""


class Shared(IntEnum):
    """Whether the other run makes an event's mistake too."""

    NO = 0
    YES = 1
    UNKNOWN = 2
    """It is not scored there."""


def box_differences(timelines: Timelines) -> Array:
    """A `Difference` for each row."""
    first, second = timelines.given
    differences = np.full(len(first), Difference.NONE)
    differences[(first >= 0) & (second == MISSED)] = Difference.FIRST_ONLY
    differences[(first == MISSED) & (second >= 0)] = Difference.SECOND_ONLY

    rows = np.flatnonzero((first >= 0) & (second >= 0))
    rows = rows[np.lexsort((second[rows], first[rows], timelines.identities[rows]))]
    (identities, first_tracks, second_tracks), counts = distinct(timelines.identities[rows], first[rows], second[rows])
    are_counterparts = _counterparts(identities, first_tracks, second_tracks, counts)
    differences[rows[np.repeat(~are_counterparts, counts)]] = Difference.OTHER_ID
    return differences


def _counterparts(identities: Array, first_tracks: Array, second_tracks: Array, counts: Array) -> Array:
    """On each identity, the two runs' tracks pair off one to one, those with the most boxes in common first."""
    are_counterparts = np.zeros(len(counts), bool)
    first_taken = set()
    second_taken = set()
    for place in np.argsort(-counts, kind="stable").tolist():
        first = (identities[place], first_tracks[place])
        second = (identities[place], second_tracks[place])
        if first not in first_taken and second not in second_taken:
            are_counterparts[place] = True
            first_taken.add(first)
            second_taken.add(second)
    return are_counterparts


def shared_events(timelines: Timelines, matchings: list[Matching], events: list[Array], run: int) -> Array:
    """A `Shared` for each of the events of `run`."""
    own = events[run]
    other = 1 - run
    shared = np.full(len(own), Shared.UNKNOWN)
    near = max(NEAR, *(matching.period for matching in matchings)) + ROUNDING
    for kind in (Kind.ID_SWITCH, Kind.FRAGMENT):
        chosen = own["kind"] == kind
        others = events[other][events[other]["kind"] == kind]
        shared[chosen] = _shared_moments(own[chosen], others, matchings[other].times, near)

    chosen = np.isin(own["kind"], (Kind.LONG_MISS, Kind.SHORT_MISS))
    given = timelines.given[other]
    is_compared = (timelines.given[run] == MISSED) & (given >= MISSED)
    boxes = (timelines.identities[is_compared], timelines.frames[is_compared], given[is_compared] == MISSED)
    shared[chosen] = _shared_stretches(own[chosen], "identity", *boxes)

    chosen = np.isin(own["kind"], (Kind.FALSE_TRACK, Kind.FALSE_STRETCH))
    false = matchings[run].false_results()
    false = false[np.isin(false.frames, matchings[other].frames)]
    is_false_too = Pairs(false, matchings[other].false_results()).best_ious() >= PROTOCOL_IOU
    shared[chosen] = _shared_stretches(own[chosen], "track", false.cues["track"], false.frames, is_false_too)
    return shared


def _shared_moments(events: Array, others: Array, other_times: Array, near: float) -> Array:
    apart = max(events["time"].max(initial=0), other_times[-1]) + 2 * near  # It keeps identities from meeting.
    own_keys = events["identity"] * apart + events["time"]
    other_keys = np.sort(others["identity"] * apart + others["time"])
    is_shared = other_keys.searchsorted(own_keys - near) < other_keys.searchsorted(own_keys + near)
    is_outside = (events["time"] < other_times[0]) | (events["time"] > other_times[-1])
    return np.select([is_shared, is_outside], [Shared.YES, Shared.UNKNOWN], Shared.NO)


def _shared_stretches(events: Array, owner: str, owners: Array, frames: Array, is_shared: Array) -> Array:
    """A stretch is shared if half of its boxes are. The arrays hold the boxes on frames that both runs have."""
    frame_count = events["last_frame"].max(initial=0) + 1
    keys = owners * frame_count + frames
    first_keys = events[owner] * frame_count + events["frame"]
    last_keys = events[owner] * frame_count + events["last_frame"]

    def within(some_keys: Array) -> Array:
        ordered = np.sort(some_keys)
        return ordered.searchsorted(last_keys, "right") - ordered.searchsorted(first_keys)

    compared = within(keys)
    is_mostly_shared = 2 * within(keys[is_shared]) >= compared
    return np.select([compared == 0, is_mostly_shared], [Shared.UNKNOWN, Shared.YES], Shared.NO)
