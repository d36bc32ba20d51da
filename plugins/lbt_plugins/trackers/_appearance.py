"""A running average of each track's embedding."""

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.matching import match_ids, taken

MOMENTUM = 0.9


class Looks:
    """`vectors` has one row for each track, as of the last `absorb`."""

    def __init__(self) -> None:
        self.ids, self.vectors = np.empty(0, np.int64), np.empty((0, 0))

    def similarity(self, embeddings: Array) -> Array:
        """The cosine of every track with every embedding."""
        return self.vectors.reshape(len(self.ids), embeddings.shape[1]) @ embeddings.T

    def absorb(self, tracks: Array, embeddings: Array) -> None:
        """After a frame's matches, births and retirements."""
        old = taken(
            self.vectors.reshape(len(self.ids), embeddings.shape[1]).astype(embeddings.dtype),
            match_ids(tracks["id"], self.ids),
            0,
        )
        mixed = MOMENTUM * old + (1 - MOMENTUM) * taken(embeddings, tracks["detection"], 0)
        self.ids, self.vectors = tracks["id"].copy(), mixed / np.linalg.norm(mixed, axis=1, keepdims=True).clip(1e-12)
