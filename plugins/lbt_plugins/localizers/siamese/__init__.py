"""`siamese`: compares an object's crop from its last detection with the crop around its prediction."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import FilePath

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.boxes import to_centres, to_corners
from lbt_harness.kit.engines import Engine, Graph, OnnxEngine, engine_for
from lbt_harness.kit.matching import match_ids
from lbt_harness.kit.weights import Weights
from lbt_plugins.localizers.siamese.inputs import SEARCH, TEMPLATE, UNITS, cover, moved, windows

SHIPPED = Path(__file__).with_name("weights.safetensors")
BATCH = 16
"""On a CPU, a batch of this many stays in the cache."""


class Siamese(lbt.Localizer):
    """A small two-crop network, trained on generated scenes alone, for any class of object."""

    needs = frozenset({"images"})

    class Options(lbt.Options):
        weights: FilePath | None = None
        """From `lbt-harness train localizer`. By default, those that come with the package."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        path = options.weights or SHIPPED
        self.engine, self._anchor, self._locate = context.once(("siamese", path), lambda: _load(path, context.device))
        self.batch = BATCH if isinstance(self.engine, OnnxEngine) else 1024
        self.tracks, self.templates = lbt.Tracks.of(), np.empty(0)

    def anchor(self, tracks: lbt.Tracks, frame: lbt.Frame) -> None:
        rows = match_ids(tracks.ids, self.tracks.ids)
        fresh = (tracks.origins == lbt.Origin.DETECTED) | (rows < 0)
        self.tracks = tracks.copy()
        templates = [self.templates[rows[~fresh]]] if not fresh.all() else []
        templates += self._run(self._anchor, frame, tracks[fresh], TEMPLATE)
        self.templates = (
            np.concatenate(templates)[np.argsort(np.argsort(fresh, kind="stable"))] if templates else np.empty(0)
        )

    def localize(self, priors: lbt.Tracks, frame: lbt.Frame) -> lbt.Localizations:
        rows = match_ids(priors.ids, self.tracks.ids)
        self.tracks.boxes[rows] = priors.boxes
        outputs = np.concatenate(self._run(self._locate, frame, priors, SEARCH, rows)).astype(np.float64)
        centres = moved(to_centres(priors.boxes), outputs[:, :4] * UNITS)
        chances = np.exp(outputs[:, 8:] - outputs[:, 8:].max(1, keepdims=True))
        spreads = np.sqrt(2) * np.exp(outputs[:, 4:8].clip(-4, 2)) * UNITS * np.tile(centres[:, 2:], 2)
        return lbt.Localizations(
            priors.ids, to_corners(centres), chances[:, 0] / chances.sum(1), spreads, chances.argmax(1)
        )

    def _run(
        self, graph: Graph, frame: lbt.Frame, objects: lbt.Tracks, size: tuple[int, int], rows: Array | None = None
    ) -> list[Array]:
        """`graph` on the objects' crops, a batch at a time, with the templates at `rows` if it takes them."""
        covered, regions = (
            cover(objects.boxes, objects.ids, self.tracks.boxes, self.tracks.ids, frame.pixels),
            windows(objects.boxes, size),
        )
        outputs = []
        for start in range(0, len(objects), self.batch):
            span = slice(start, start + self.batch)
            templates = () if rows is None else (self.templates[rows[span]],)
            outputs += graph(*templates, self.engine.crops(frame, regions[span], *size), covered[span])
        return outputs

    @classmethod
    def lesson(cls, options: Options, context: lbt.Context, from_scratch: bool) -> Any:
        from lbt_plugins.localizers.siamese.lesson import SiameseLesson

        return SiameseLesson(_network(None if from_scratch else Weights.load(options.weights or SHIPPED, "siamese")))


def _load(path: Path, device: str) -> tuple[Engine, Graph, Graph]:
    weights, engine = Weights.load(path, "siamese"), engine_for(device, parallel=False)
    anchor = engine.graph(weights, "anchor", lambda: _network(weights).anchor)
    return engine, anchor, engine.graph(weights, "locate", lambda: _network(weights).locate)


def _network(weights: Weights | None) -> Any:
    from lbt_harness.kit.layers import restore
    from lbt_plugins.localizers.siamese.network import Network

    return restore(Network(), weights) if weights else Network()
