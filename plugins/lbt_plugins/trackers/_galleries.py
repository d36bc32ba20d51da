"""Each track's most recent embeddings, as DeepSORT keeps them."""

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.matching import match_ids, taken


class Galleries:
    """Each track has a slot, in which a new embedding overwrites the oldest. The slots of ended tracks are reused."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._vectors = np.empty((0, 0, 0), np.float32)
        """Slots x places x features. Both of the first two axes grow as they are needed."""
        # These have a row for each track, as of the last `update`.
        self._ids = np.empty(0, np.int64)
        self._slots = np.empty(0, np.int64)
        self._added = np.empty(0, np.int64)

    def best_cosines(self, rows: Array, embeddings: Array) -> Array:
        """For each of the tracks in `rows`, the highest cosine of its gallery with the same row of `embeddings`."""
        counts = np.minimum(self._added[rows], self._size)
        return _best_cosines(self._vectors, self._slots[rows], counts, embeddings.astype(self._vectors.dtype, "C"))

    def update(self, tracks: Array, embeddings: Array) -> None:
        """After a frame's matches, births and deletions, add each matched detection's embedding."""
        known = match_ids(tracks["id"], self._ids)
        self._ids = tracks["id"].copy()
        self._added = taken(self._added, known, 0)
        self._slots = taken(self._slots, known, -1)
        is_new = known < 0
        self._slots[is_new] = np.setdiff1d(np.arange(len(tracks)), self._slots)[: is_new.sum()]

        matched = np.flatnonzero(tracks["detection"] >= 0)
        if len(matched):
            slots = self._slots[matched]
            places = self._added[matched] % self._size
            self._make_room(slots.max() + 1, places.max() + 1, embeddings)
            self._vectors[slots, places] = embeddings[tracks["detection"][matched]]
            self._added[matched] += 1

    def _make_room(self, slots: int, places: int, embeddings: Array) -> None:
        old = self._vectors
        old_slots, old_places, old_features = old.shape
        if slots <= old_slots and places <= old_places:
            return
        slots = old_slots if slots <= old_slots else slots + slots // 2
        places = old_places if places <= old_places else min(4 * places, self._size)
        self._vectors = np.zeros((slots, places, embeddings.shape[1]), np.result_type(embeddings, np.float32))
        self._vectors[:old_slots, :old_places, :old_features] = old


@compiled
def _best_cosines(vectors: Array, slots: Array, counts: Array, embeddings: Array) -> Array:
    cosines = np.empty(len(slots), vectors.dtype)
    for i in range(len(slots)):
        gallery = vectors[slots[i]][: counts[i]]
        cosines[i] = np.dot(gallery, embeddings[i]).max()
    return cosines
