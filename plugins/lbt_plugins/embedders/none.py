"""`none`: an embedder that supplies nothing, which is how a user declines the one that a tracker names."""

from collections.abc import Mapping

import lbt_harness as lbt
from lbt_harness import Array


class NoEmbedder(lbt.Embedder):
    """Turns off the embedder that a tracker adds of its own accord."""

    supplies = frozenset()

    def embed(self, detections: lbt.Detections, frame: lbt.Frame) -> Mapping[str, Array]:
        return {}
