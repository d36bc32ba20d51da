"""What a study without ground truth finds."""

from dataclasses import dataclass, field
from typing import Literal

from lbt_harness.storage.records.base import INLINE, Record
from lbt_harness.storage.records.study import Axes, StudyRecord


@dataclass(frozen=True, kw_only=True)
class Measured(Record):
    """One setting on one sequence or on all, as a mean over its phases. Agreements are in percent."""

    agreement: float
    """HOTA against the densest run, on all that run's frames. Frames that were not kept are interpolated."""
    agreement_deviation: float | None
    """Its standard deviation, if there are several phases."""
    detection_agreement: float
    association_agreement: float
    """DetA and AssA, likewise."""
    kept_frames_agreement: float
    """HOTA against the densest run, on the kept frames alone."""
    tracks: float
    achieved_fps: float | None
    """The rate of the frames that were kept, where the source states its own."""
    frames: int
    """The densest run's, which every setting stands for."""
    detected_frames: float
    detect_seconds: float | None
    """None if the detections came from a file, and their time was not given."""
    other_seconds: float
    """Decoding, embedding, localizing and tracking."""
    seconds: float | None
    """The two together."""


@dataclass(frozen=True, kw_only=True)
class Setting(Record):
    axes: Axes = field(metadata=INLINE)
    combined: Measured = field(metadata=INLINE)
    cost: float
    """As a share of the densest run's."""
    command: str | None
    """The `run` that has this setting. None if a plugin was passed from Python."""
    sequences: dict[str, Measured]


@dataclass(frozen=True, kw_only=True)
class Agreement(Record):
    required: float
    """The least agreement that `cheapest` keeps."""
    cost_unit: Literal["seconds", "detected_frames"]
    detector_time: Literal["measured", "given", "unknown"]
    """Of the detectors, the least certain."""
    densest: Setting | None
    cheapest: Setting | None
    """Both are None if a cell of the densest run failed."""
    settings: list[Setting]
    """Those whose cells all finished, in the order of the grid."""


@dataclass(frozen=True, kw_only=True)
class AgreementStudy(StudyRecord):
    """Its runs have no figures, as any run without ground truth."""

    agreement: Agreement
