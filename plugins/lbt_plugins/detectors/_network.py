"""What the network detectors share: their options, the choice of classes, and the last filter."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.errors import suggest
from lbt_harness.kit.devices import resolve_device
from lbt_harness.kit.matching import suppress

ROAD_USERS = ("person", "bicycle", "car", "motorcycle", "bus", "truck")
ALSO_COVERS = {
    "pedestrian": ("person",),
    "people": ("person",),
    "vehicle": ("car", "bus", "truck"),
    "car": ("bus", "truck"),
    "motorbike": ("motorcycle",),
}
DUPLICATE_IOU = 0.85


class NetworkOptions(lbt.Options):
    min_score: float = Field(0.1, ge=0, le=1)
    """Weaker boxes are dropped."""
    size: int | None = Field(None, ge=32, le=8192)
    """The longer side of the network's input. By default frames are shrunk to suit the model, and never enlarged."""
    classes: tuple[str, ...] | None = None
    """Class names, or `all`. By default the data set's scored classes, or else people and road vehicles."""
    batch: int | None = Field(None, ge=1, le=256)
    """Frames a call. By default 1 on a CPU and 4 on a GPU."""


class NetworkDetector(lbt.Detector):
    needs = frozenset({"images"})

    def __init__(self, options: NetworkOptions, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.device = context.notes["device"] = resolve_device(context.device)
        self.batch = options.batch or (1 if self.device == "cpu" else 4)

    def choose_classes(self, labels: Mapping[int, str]) -> None:
        """From the model's own labels, settle which are reported and under what ids."""
        known = {name.lower(): key for key, name in labels.items() if name.lower() not in ("n/a", "__background__")}
        wanted = [name.lower() for name in self.options.classes or ()]
        scored = dict(self.context.sequence.class_names) if self.context.sequence else {}
        for name in wanted:
            if name != "all" and not _covered(name, known):
                raise lbt.UsageError(f"the detector has no class '{name}'; {suggest(name, known)}")
        if not wanted or set(wanted) <= {name.lower() for name in scored.values()}:
            names = {
                key: name
                for key, name in scored.items()
                if _covered(name, known) and (not wanted or name.lower() in wanted)
            }
        else:
            names = {}
        if names:
            ids = {known[part]: key for key, name in names.items() for part in _covered(name, known)}
        else:
            chosen = (
                list(known)
                if "all" in wanted
                else wanted or [name for name in ROAD_USERS if name in known] or list(known)
            )
            groups = {name: [name] if name in known else _covered(name, known) for name in chosen}
            names = {known[parts[0]]: name for name, parts in groups.items()}
            ids = {known[part]: known[parts[0]] for parts in groups.values() for part in parts}
        ids |= {known[name.lower()]: key for key, name in names.items() if name.lower() in known}
        self.class_names = names
        self._ids = np.array([ids.get(key, -1) for key in range(max(labels) + 1)])

    def input_size(self, frame: lbt.Frame, longest: int, shortest: int | None = None) -> tuple[int, int]:
        """Width and height for the network, within the model's own limits."""
        height, width = frame.pixels.shape[:2]
        scale = min(1, longest / max(width, height), (shortest or longest) / min(width, height))
        scale = self.options.size / max(width, height) if self.options.size else scale
        return max(1, round(width * scale)), max(1, round(height * scale))

    def detections(
        self, boxes: Array, scores: Array, labels: Array, max_iou: float = DUPLICATE_IOU, **cues: Array
    ) -> lbt.Detections:
        """The chosen classes above the threshold, without an object that is found twice under different labels."""
        found = lbt.Detections.of(boxes, scores, self._ids[labels], **cues)
        found = found[(found.classes >= 0) & (found.scores >= self.options.min_score)]
        if max_iou < DUPLICATE_IOU:
            found = found[suppress(found.boxes, found.scores, found.classes, max_iou)]
        return found[suppress(found.boxes, found.scores, np.zeros(len(found)), DUPLICATE_IOU)]


def _covered(name: str, known: Mapping[str, int]) -> list[str]:
    return [part for part in (name.lower(), *ALSO_COVERS.get(name.lower(), ())) if part in known]
