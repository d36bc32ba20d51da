"""A colour for each track, so that a change of id on a timeline is a change of colour."""

from collections import Counter, defaultdict

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.inspection.matching import Matching
from lbt_harness.inspection.timelines import Timelines, distinct, stretches

PALETTE = (
    "#4c9be8",
    "#f2b134",
    "#46c38b",
    "#b08cf2",
    "#3ed0dc",
    "#c3d94e",
    "#f29ad0",
    "#c99a6b",
    "#7d86f5",
    "#9fe0b5",
    "#f5e08a",
    "#a9d2f7",
)
"""Without red, which the page keeps for mistakes."""
NEIGHBOURS = 5
"""A track differs in colour from so many before and after it on a timeline, where the palette allows."""


def track_colours(timelines: Timelines, matchings: list[Matching]) -> list[Array]:
    """For each run, each track's place in `PALETTE`. Tracks that follow the same boxes in both runs look alike."""
    colours: list[Array] = []
    for given, matching in zip(timelines.given, matchings, strict=True):
        preferred = np.arange(len(matching.track_ids)) % len(PALETTE)
        if colours:
            tracks, counterparts = _closest_tracks(given, timelines.given[0])
            preferred[tracks] = colours[0][counterparts]
        colours.append(_distinguished(preferred, timelines.identities[given >= 0], given[given >= 0]))
    return colours


def _closest_tracks(given: Array, other_given: Array) -> tuple[Array, Array]:
    """Tracks, and for each the other run's track with which it has most true boxes in common."""
    in_both = (given >= 0) & (other_given >= 0)
    (tracks, others), counts = distinct(given[in_both], other_given[in_both])
    order = np.lexsort((-counts, tracks))
    firsts, _ = stretches(tracks[order])
    return tracks[order[firsts]], others[order[firsts]]


def _distinguished(preferred: Array, identities: Array, tracks: Array) -> Array:
    """Longer tracks choose first: their preferred colour, or the next that the fewest of their neighbours have."""
    neighbours = _neighbours(identities, tracks)
    lengths = np.bincount(tracks).tolist()
    chosen: dict[int, int] = {}
    for track in sorted(neighbours, key=lambda track: -lengths[track]):
        taken = Counter(chosen[other] for other in neighbours[track] if other in chosen)
        first = int(preferred[track])
        candidates = [*range(first, len(PALETTE)), *range(first)]
        chosen[track] = min(candidates, key=taken.__getitem__)
    colours = preferred.copy()
    colours[list(chosen)] = list(chosen.values())
    return colours


def _neighbours(identities: Array, tracks: Array) -> dict[int, set[int]]:
    starts, _ = stretches(identities, tracks)
    identities = identities[starts]
    tracks = tracks[starts]
    neighbours = defaultdict(set)
    for lag in range(1, NEIGHBOURS + 1):
        is_pair = identities[lag:] == identities[:-lag]
        for later, earlier in zip(tracks[lag:][is_pair].tolist(), tracks[:-lag][is_pair].tolist(), strict=True):
            neighbours[later].add(earlier)
            neighbours[earlier].add(later)
    return neighbours
