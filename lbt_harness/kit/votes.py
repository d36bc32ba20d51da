"""A track's class as the vote of its detections, each weighted by its score.

`FIELDS` are among those of `kit.tracks`. Call `vote` once a frame, after matches and births, to update each `label`.
"""

from typing import Any

import numpy as np

from lbt_harness.contracts import Array, Table
from lbt_harness.kit.compiled import compiled

CANDIDATES = 4
"""The classes that a track keeps count of. A further one takes the place of the weakest."""
FIELDS = [("vote_classes", np.int64, (CANDIDATES,)), ("vote_weights", np.float64, (CANDIDATES,))]

LEAD = 4.0
RATIO = 3.0
"""Hysteresis: a class takes over once it leads by more than `LEAD` detections, or has over `RATIO` times the votes."""
LEAST_WEIGHT = 1e-3
"""A detection that scores 0 still counts."""


@compiled
def vote(tracks: Array, classes: Array, scores: Array) -> None:
    """Count the class of the detection that each track took. The track's own class is always its first candidate."""
    for track in tracks:
        if track.detection < 0:
            continue
        label = classes[track.detection]
        weight = max(scores[track.detection], LEAST_WEIGHT)
        track.vote_classes[0] = track.label
        place = _place_for(track.vote_classes, track.vote_weights, label)
        track.vote_weights[place] += weight

        own = track.vote_weights[0]
        rival = track.vote_weights[place]
        if rival > min(own + LEAD * weight, RATIO * own):
            track.vote_classes[place] = track.label
            track.vote_weights[place] = own
            track.vote_classes[0] = label
            track.vote_weights[0] = rival
            track.label = label


@compiled
def share(track: Any, label: int) -> float:
    """The share of one track's votes that went to the class `label`."""
    for place in range(CANDIDATES):
        if track.vote_classes[place] == label and track.vote_weights[place] > 0:
            return float(track.vote_weights[place] / track.vote_weights.sum())
    return 0.0


@compiled
def _place_for(candidates: Array, votes: Array, label: int) -> int:
    """The place of `label` among the candidates, which is that of the weakest rival if it has none yet."""
    weakest = 1
    for place in range(CANDIDATES):
        if candidates[place] == label:
            return place
        if place > 0 and votes[place] < votes[weakest]:
            weakest = place
    candidates[weakest] = label
    votes[weakest] = 0
    return weakest


def final_classes(results: Table) -> Array:
    """For each row, the class that its track was last reported with. This looks at later frames."""
    _, last_rows, track_of_row = np.unique(results.ids[::-1], return_index=True, return_inverse=True)
    return results.classes[::-1][last_rows][track_of_row][::-1].copy()
