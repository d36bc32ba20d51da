"""`siamese`: compares an object's crop from its last detection with the crop around its prediction."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import FilePath

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.boxes import to_centres, to_corners
from lbt_harness.kit.devices import resolve_device
from lbt_harness.kit.engines import Engine, Graph, engine_for
from lbt_harness.kit.matching import match_ids
from lbt_harness.kit.warming import off_the_clock
from lbt_harness.kit.weights import Weights
from lbt_plugins.localizers.siamese.inputs import (
    LOG_SPREAD_LIMITS,
    LOG_SPREADS,
    SEARCH,
    SIGHT_LOGITS,
    STEPS,
    TEMPLATE,
    UNITS,
    cover,
    moved,
    windows,
)

if TYPE_CHECKING:
    from lbt_harness.kit.lesson import Lesson
    from lbt_plugins.localizers.siamese.network import Network

SHIPPED = Path(__file__).with_name("weights.safetensors")
CPU_BATCH = 16
"""A batch of this many stays in the processor's cache."""
GPU_BATCH = 1024
CROWD = 32
"""`auto` leaves fewer objects on the CPU, which spares the frame's upload and the import of torch. An estimate."""
STALE = 0.25
"""Seconds. An object that is not being localized hides others only if its box was given this near in time."""


@dataclass(frozen=True)
class Loaded:
    """The network's two halves on one device."""

    engine: Engine
    anchor: Graph
    locate: Graph
    batch: int


class Siamese(lbt.Localizer):
    """A small two-crop network, trained on generated scenes alone, for any class of object."""

    needs = frozenset({"images"})
    skips_frames = True

    class Options(lbt.Options):
        weights: FilePath | None = None
        """From `lbt-harness train localizer`. By default, those that come with the package."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.path = options.weights or SHIPPED
        self.ids = np.empty(0, np.int64)
        self.boxes = np.empty((0, 4))
        """Each object where it was last said to be, at `times`."""
        self.times = np.empty(0)
        self.templates = np.empty(0)
        self._loaded(0)  # Bad weights, or a device that cannot be used, stop the run before it starts.

    def anchor(self, tracks: lbt.Tracks, frame: lbt.Frame) -> None:
        rows = match_ids(tracks.ids, self.ids)
        renewed = (tracks.origins == lbt.Origin.DETECTED) | (rows < 0)
        kept = ~renewed
        covered = cover(tracks.boxes, tracks.ids, tracks.boxes, tracks.ids, frame.pixels)
        batches = self._run(frame, tracks.boxes[renewed], covered[renewed])
        if kept.any():
            batches.append(self.templates[rows[kept]])
        if batches:
            track_rows = np.concatenate([np.flatnonzero(renewed), np.flatnonzero(kept)])
            self.templates = np.concatenate(batches)[np.argsort(track_rows)]
        else:
            self.templates = np.empty(0)
        self.ids = tracks.ids.copy()
        self.boxes = tracks.boxes.copy()
        self.times = np.full(len(tracks), frame.time, np.float64)

    def localize(self, priors: lbt.Tracks, frame: lbt.Frame) -> lbt.Localizations:
        """Any of the anchored objects, in any frame, earlier or later."""
        if not len(priors):
            return lbt.Localizations.unseen(priors)
        rows = match_ids(priors.ids, self.ids)
        self.boxes[rows] = priors.boxes
        self.times[rows] = frame.time
        is_fresh = np.abs(self.times - frame.time) <= STALE
        covered = cover(priors.boxes, priors.ids, self.boxes[is_fresh], self.ids[is_fresh], frame.pixels)
        outputs = np.concatenate(self._run(frame, priors.boxes, covered, self.templates[rows])).astype(np.float64)
        centres = moved(to_centres(priors.boxes), outputs[:, STEPS] * UNITS)

        laplace_scales = np.exp(outputs[:, LOG_SPREADS].clip(*LOG_SPREAD_LIMITS))
        spreads = np.sqrt(2) * laplace_scales * UNITS * np.tile(centres[:, 2:], 2)  # Standard deviations, in pixels.

        logits = outputs[:, SIGHT_LOGITS]
        odds = np.exp(logits - logits.max(1, keepdims=True))
        confidences = odds[:, lbt.Sight.VISIBLE] / odds.sum(1)
        return lbt.Localizations(priors.ids, to_corners(centres), confidences, spreads, odds.argmax(1))

    def _run(self, frame: lbt.Frame, boxes: Array, covered: Array, templates: Array | None = None) -> list[Array]:
        """Make the objects' templates or, given those, locate the objects. One array for each batch."""
        network = self._loaded(len(boxes))
        size = TEMPLATE if templates is None else SEARCH
        regions = windows(boxes, size)
        outputs = []
        for start in range(0, len(boxes), network.batch):
            span = slice(start, start + network.batch)
            crops = network.engine.crops(frame, regions[span], *size)
            if templates is None:
                outputs += network.anchor(crops, covered[span])
            else:
                outputs += network.locate(templates[span], crops, covered[span])
        return outputs

    def _loaded(self, objects: int) -> Loaded:
        """The network on the device that suits so many objects."""
        device = self.context.device
        if device == "auto" and objects < CROWD:
            device = "cpu"
        device = resolve_device(device)
        return self.context.once(("siamese", self.path, device), lambda: _load(self.path, device))

    @classmethod
    def lesson(cls, options: Options, context: lbt.Context, from_scratch: bool) -> "Lesson":
        from lbt_plugins.localizers.siamese.lesson import SiameseLesson
        from lbt_plugins.localizers.siamese.network import Network

        if from_scratch:
            return SiameseLesson(Network())
        return SiameseLesson(_network(Weights.load(options.weights or SHIPPED, "siamese")))


def _load(path: Path, device: str) -> Loaded:
    with off_the_clock():
        weights = Weights.load(path, "siamese")
        engine = engine_for(device, parallel=False)
        return Loaded(
            engine,
            anchor=engine.graph(weights, "anchor", lambda: _network(weights).anchor),
            locate=engine.graph(weights, "locate", lambda: _network(weights).locate),
            batch=CPU_BATCH if device == "cpu" else GPU_BATCH,
        )


def _network(weights: Weights) -> "Network":
    from lbt_harness.kit.layers import restore
    from lbt_plugins.localizers.siamese.network import Network

    return restore(Network(), weights)
