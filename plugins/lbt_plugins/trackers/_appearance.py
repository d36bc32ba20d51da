"""Each track's appearance, as an exponential moving average of its detections' embeddings."""

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.matching import match_ids, taken

MOMENTUM = 0.9
MOST_ENDED = 10_000
"""The size of the table in TraDeS's own code, which fails beyond it."""


class Appearance:
    """`vectors` has a unit vector for each of the tracks `ids`, as of the last `update`."""

    def __init__(self) -> None:
        self.ids = np.empty(0, np.int64)
        self.vectors = np.empty((0, 0))

    def cosines(self, embeddings: Array) -> Array:
        """The cosine of every track with every embedding."""
        return self._vectors_like(embeddings) @ embeddings.T

    def paired_cosines(self, rows: Array, embeddings: Array) -> Array:
        """The cosine of each of the tracks in `rows` with the same row of `embeddings`."""
        return np.einsum("ik,ik->i", self._vectors_like(embeddings)[rows], embeddings)

    def update(self, tracks: Array, embeddings: Array) -> None:
        """After a frame's matches, births and deletions. A new track has no old vector, and a lost one no new."""
        vectors = self._vectors_like(embeddings).astype(embeddings.dtype)
        old = taken(vectors, match_ids(tracks["id"], self.ids), 0)
        new = taken(embeddings, tracks["detection"], 0)
        average = MOMENTUM * old + (1 - MOMENTUM) * new
        self.vectors = average / np.linalg.norm(average, axis=1, keepdims=True).clip(1e-12)
        self.ids = tracks["id"].copy()

    def _vectors_like(self, embeddings: Array) -> Array:
        """The length of a vector is not known before the first frame."""
        return self.vectors.reshape(len(self.ids), embeddings.shape[1])


class Bank(Appearance):
    """As TraDeS's authors keep it: the averages are not scaled to unit length, and outlast their tracks."""

    def __init__(self) -> None:
        super().__init__()
        self.labels = np.empty(0, np.int64)

    def cosines(self, embeddings: Array) -> Array:
        lengths = np.linalg.norm(self._vectors_like(embeddings), axis=1, keepdims=True)
        return super().cosines(embeddings) / lengths.clip(1e-12)

    def update(self, tracks: Array, embeddings: Array) -> None:
        vectors = self._vectors_like(embeddings)
        places = match_ids(tracks["id"], self.ids)
        old = taken(vectors, places, 0)
        new = taken(embeddings, tracks["detection"], 0)
        is_continued = (places >= 0) & (tracks["detection"] >= 0)
        averages = np.where(is_continued[:, None], MOMENTUM * old + (1 - MOMENTUM) * new, old + new)
        ended = np.flatnonzero(~np.isin(self.ids, tracks["id"]))[-MOST_ENDED:]
        self.vectors = np.concatenate([vectors[ended], averages])
        self.labels = np.concatenate([self.labels[ended], tracks["label"]])
        self.ids = np.concatenate([self.ids[ended], tracks["id"]])
