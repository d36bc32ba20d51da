"""Trackers of the `trackers` library. They know nothing of LBT, and get it from the harness."""

from typing import Any, ClassVar

import numpy as np

import lbt_harness as lbt


class Adapter(lbt.Tracker):
    """The library ignores classes, so each class gets a tracker of its own."""

    library_class: ClassVar[str]

    class Options(lbt.Options):
        lost_track_buffer: int = 30
        """How long a lost track is kept, in frames at 30 a second."""
        high_conf_det_threshold: float = 0.6
        """Scores from this on are high."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        import supervision
        import trackers

        self.make, self.wrap = getattr(trackers, self.library_class), supervision.Detections
        self.trackers: dict[int, Any] = {}
        self.ids: dict[tuple[int, int], int] = {}

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        for label in sorted(set(detections.classes.tolist()) - self.trackers.keys()):
            self.trackers[label] = self.make(frame_rate=self.context.fps, **self.options.model_dump())
        rows = []
        for label, tracker in self.trackers.items():
            own = detections[detections.classes == label]
            found = tracker.update(self.wrap(own.boxes, confidence=own.scores), frame.image if self.needs else None)
            for row in np.flatnonzero(found.tracker_id >= 0) if len(found) else ():
                key = self.ids.setdefault((label, found.tracker_id[row]), len(self.ids) + 1)
                rows.append((key, found.xyxy[row], found.confidence[row], label))
        return lbt.Tracks.of(*zip(*rows, strict=True))


class OcSort(Adapter):
    """OC-SORT, from the trackers library."""

    library_class = "OCSORTTracker"


class CBiou(Adapter):
    """C-BIoU, from the trackers library."""

    library_class = "CBIoUTracker"


class BotSort(Adapter):
    """BoT-SORT without ReID, from the trackers library."""

    library_class = "BoTSORTTracker"

    class Options(Adapter.Options):
        enable_cmc: bool = True
        """Compensate for camera motion, where the sequence has images."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        context.notes["camera_compensation"] = options.enable_cmc and (
            context.sequence is None or context.sequence.has_images
        )
        self.needs = frozenset({"images"} if context.notes["camera_compensation"] else ())


@lbt.hookimpl
def register_trackers(register: lbt.Register) -> None:
    register("ocsort", OcSort)
    register("botsort", BotSort)
    register("cbiou", CBiou)
