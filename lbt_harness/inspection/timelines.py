"""The true boxes of one sequence, identity by identity, with the track that each run gave them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lbt_harness.contracts import Array, Table
from lbt_harness.inspection.matching import MISSED, UNSCORED, Matching


@dataclass(frozen=True)
class Timelines:
    """A row for each true box that some run is scored on, by identity and then by frame. Identities count from 0."""

    true_ids: Array
    """The id of each identity."""
    identities: Array
    frames: Array
    boxes: Array
    classes: Array
    given: list[Array]
    """For each run, the number of the track that matches the box, `MISSED` or `UNSCORED`."""

    @classmethod
    def of(cls, matchings: list[Matching]) -> Self:
        truth = Table.join(matching.truth for matching in matchings)
        true_ids = np.unique(truth.ids)
        frame_count = truth.frames.max(initial=0) + 1

        def keys_of(table: Table) -> Array:
            return true_ids.searchsorted(table.ids) * frame_count + table.frames

        keys, rows = np.unique(keys_of(truth), return_index=True)
        given = []
        for matching in matchings:
            tracks = np.full(len(keys), UNSCORED)
            tracks[keys.searchsorted(keys_of(matching.truth))] = matching.truth.cues["given"]
            given.append(tracks)
        return cls(true_ids, keys // frame_count, truth.frames[rows], truth.boxes[rows], truth.classes[rows], given)

    def count(self, rows: Array) -> Array:
        """For each identity, how many of the rows in this mask are its own."""
        return np.bincount(self.identities[rows], minlength=len(self.true_ids))

    def first_rows(self) -> Array:
        return self.identities.searchsorted(np.arange(len(self.true_ids)))

    def lost(self, run: int) -> Array:
        """For each identity, its boxes that are missed, or matched by any track but the one that matches most."""
        given = self.given[run]
        is_found = given >= 0
        (identities, _), counts = distinct(self.identities[is_found], given[is_found])
        held = np.zeros(len(self.true_ids), np.int64)
        np.maximum.at(held, identities, counts)
        return self.count(given >= MISSED) - held


def distinct(*columns: Array) -> tuple[list[Array], Array]:
    """The distinct rows of these columns, in order, and how often each occurs."""
    order = np.lexsort(columns[::-1])
    ordered = [column[order] for column in columns]
    starts, stops = stretches(*ordered)
    return [column[starts] for column in ordered], stops - starts


def stretches(*columns: Array) -> tuple[Array, Array]:
    """The starts and stops of the stretches of rows in which no column changes."""
    length = len(columns[0])
    is_edge = np.ones(length + 1, bool)
    is_edge[1:length] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    edges = np.flatnonzero(is_edge)
    return edges[:-1], edges[1:]
