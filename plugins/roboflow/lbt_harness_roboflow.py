"""Trackers of the `trackers` library. They know nothing of LBT, and get it from the harness."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

import lbt_harness as lbt

STATE_ESTIMATORS = {"xcycsr": "XCYCSRStateEstimator", "xcycwh": "XCYCWHStateEstimator", "xyxy": "XYXYStateEstimator"}
SIMILARITIES = {"iou": "IoU", "giou": "GIoU", "diou": "DIoU", "ciou": "CIoU", "biou": "BIoU"}

State = Literal["xcycsr", "xcycwh", "xyxy"]
Similarity = Literal["iou", "giou", "diou", "ciou", "biou"]


class Adapter(lbt.Tracker):
    """The library ignores classes, so each class gets a tracker of its own.

    The options have the names and defaults of the library's. Their search ranges are wider, to suit low frame rates.
    """

    library_class: ClassVar[str]

    class Options(lbt.Options):
        lost_track_buffer: Annotated[int, lbt.Search(5, 300, log=True)] = Field(30, ge=0)
        """How long a lost track is kept, in frames at 30 a second."""
        high_conf_det_threshold: Annotated[float, lbt.Search(0.1, 0.9)] = 0.6
        """Scores from this on are high."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        import supervision
        import trackers
        from trackers.utils import state_representations

        self.tracker_class = getattr(trackers, self.library_class)
        self.arguments = options.model_dump()
        estimator = STATE_ESTIMATORS[self.arguments.pop("state_estimator")]
        self.arguments["state_estimator_class"] = getattr(state_representations, estimator)
        if "iou" in self.arguments:
            self.arguments["iou"] = getattr(trackers, SIMILARITIES[self.arguments["iou"]])()
        self.detections_class = supervision.Detections
        self.trackers: dict[int, Any] = {}
        """The library's tracker for each class."""
        self.ids: dict[tuple[int, int], int] = {}
        """The id that is reported for a class and the library's id within it."""

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        for label in np.unique(detections.classes).tolist():
            if label not in self.trackers:
                self.trackers[label] = self.tracker_class(frame_rate=self.context.fps, **self.arguments)

        needs_images = self.capabilities(self.options, self.context.sequence).needs_images
        image = frame.image if needs_images else None
        ids, boxes, scores, classes = [], [], [], []
        for label, tracker in self.trackers.items():
            own = detections[detections.classes == label]
            found = tracker.update(self.detections_class(own.boxes, confidence=own.scores), image)
            if len(found) == 0:
                continue
            for row in np.flatnonzero(found.tracker_id >= 0):  # A tentative track has the id -1.
                ids.append(self.ids.setdefault((label, found.tracker_id[row]), len(self.ids) + 1))
                boxes.append(found.xyxy[row])
                scores.append(found.confidence[row])
                classes.append(label)
        return lbt.Tracks.of(ids, boxes, scores, classes)


class OcSort(Adapter):
    """OC-SORT, from the trackers library."""

    library_class = "OCSORTTracker"

    class Options(Adapter.Options):
        minimum_consecutive_frames: Annotated[int, lbt.Search(0, 6)] = Field(3, ge=0)
        """Matches in a row before a track gets its id."""
        minimum_iou_threshold: Annotated[float, lbt.Search(0.01, 0.6)] = 0.3
        """The least similarity of a match."""
        direction_consistency_weight: Annotated[float, lbt.Search(0.0, 0.5)] = 0.2
        """How much a match gains by continuing the track's direction."""
        delta_t: Annotated[int, lbt.Search(1, 5)] = Field(3, ge=1)
        """The frames over which that direction is measured."""
        state_estimator: State = "xcycsr"
        """What the Kalman filter holds: centre, area and ratio; centre and size; or corners."""
        iou: Similarity = "iou"
        """The similarity of two boxes."""


class TwoPassOptions(Adapter.Options):
    """Those that BoT-SORT and C-BIoU share."""

    track_activation_threshold: Annotated[float, lbt.Search(0.1, 0.9)] = 0.7
    """The least score of a new track."""
    minimum_consecutive_frames: Annotated[int, lbt.Search(1, 4)] = Field(2, ge=0)
    """Matches before a track gets its id."""
    minimum_iou_threshold_first_assoc: Annotated[float, lbt.Search(0.01, 0.7)] = 0.2
    """The least similarity of a match with a high-scoring box."""
    minimum_iou_threshold_second_assoc: Annotated[float, lbt.Search(0.01, 0.7)] = 0.5
    """The same for a low-scoring box."""
    minimum_iou_threshold_unconfirmed_assoc: Annotated[float, lbt.Search(0.01, 0.7)] = 0.3
    """The same for a tentative track."""
    instant_first_frame_activation: bool = True
    """Tracks that start in the first frame get their ids at once."""
    state_estimator: State = "xcycwh"
    """What the Kalman filter holds: centre, area and ratio; centre and size; or corners."""


class CBiou(Adapter):
    """C-BIoU, from the trackers library."""

    library_class = "CBIoUTracker"

    class Options(TwoPassOptions):
        buffer_ratio_first: Annotated[float, lbt.Search(0.0, 1.0)] = Field(0.3, ge=0)
        """The margin around each box in the first pass, as a share of its size."""
        buffer_ratio_second: Annotated[float, lbt.Search(0.0, 1.0)] = Field(0.5, ge=0)
        """The same in the second."""


class BotSort(Adapter):
    """BoT-SORT without ReID, from the trackers library."""

    library_class = "BoTSORTTracker"

    class Options(TwoPassOptions):
        enable_cmc: bool = True
        """Compensate for camera motion, where the sequence has images."""
        cmc_method: Literal["sparseOptFlow", "orb", "sift", "ecc"] = "sparseOptFlow"
        """How the camera's motion is measured."""
        cmc_downscale: int = Field(2, ge=1)
        """The factor by which images are shrunk for that."""
        iou: Similarity = "iou"
        """The similarity of two boxes."""

    @classmethod
    def capabilities(cls, options: Options, sequence: lbt.Sequence | None) -> lbt.Capabilities:
        has_images = sequence is None or sequence.has_images
        return lbt.Capabilities(needs=frozenset({"images"} if options.enable_cmc and has_images else ()))

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        context.notes["camera_compensation"] = self.capabilities(options, context.sequence).needs_images


@lbt.hookimpl
def register_trackers(register: lbt.Register) -> None:
    register("ocsort", OcSort)
    register("botsort", BotSort)
    register("cbiou", CBiou)
