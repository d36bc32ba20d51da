"""How one sequence was tracked, and by which rules it was scored."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lbt_harness.contracts import Protocol
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.sampling import Sample
from lbt_harness.storage.records.base import INLINE, OPTIONAL, Json, Record


@dataclass(frozen=True)
class PluginRecord(Record):
    name: str
    label: str
    package: str
    version: str
    options: Json

    @classmethod
    def of(cls, choice: Choice) -> Self:
        entry = choice.entry
        return cls(entry.name, choice.label, entry.package, entry.version, choice.options.model_dump(mode="json"))


@dataclass(frozen=True)
class ProtocolRecord(Record):
    name: str
    iou: float
    classes: tuple[int, ...] | None
    distractors: tuple[int, ...]

    @classmethod
    def of(cls, protocol: Protocol) -> Self:
        return cls(protocol.name, protocol.iou, protocol.classes, protocol.distractors)


@dataclass(frozen=True)
class SampleRecord(Record):
    """The frames that were kept. Their numbers count from 1."""

    frames: int
    stride: int
    fps: float | None
    first_frame: int | None = field(default=None, metadata=OPTIONAL)
    """Release 0.1.0 did not record it."""
    kept_frames: list[int] | None = field(default=None, metadata=OPTIONAL)
    """Only where frames were chosen by their timestamps, and are not evenly spaced."""

    @classmethod
    def of(cls, sample: Sample) -> Self:
        numbers = sample.indices + 1
        is_even = (np.diff(numbers) == sample.stride).all()
        return cls(
            frames=len(numbers),
            stride=sample.stride,
            fps=sample.fps,
            first_frame=int(numbers[0]),
            kept_frames=None if is_even else numbers.tolist(),
        )


@dataclass(frozen=True, kw_only=True)
class SequenceRecord(Record):
    """A sequence of a run."""

    length: int
    video: str | None = None
    """The footage, where several sequences are copies of it."""
    sample: SampleRecord = field(metadata=INLINE)
    detector: PluginRecord
    embedders: list[PluginRecord]
    cues: dict[str, str]
    """The label of each cue's supplier."""
    offline: list[str]
    """The steps that looked at later frames."""
    dropped: dict[str, int]
    """The number of boxes without area, by what they were."""
    plugin_notes: Json = field(metadata=INLINE)
    """The plugins' `context.notes`. One with the name of another key here is not written."""
    class_names: dict[int, str]
    """The detector's."""
    source_class_names: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Sentences for the user."""
    protocol: ProtocolRecord | None = None
    """None if it was not scored."""
    tracks: int
    scored_frames: int | None = field(default=None, metadata=OPTIONAL)
    cell: str | None = field(default=None, metadata=OPTIONAL)
    """In a study, the name under which its tracks are stored."""
    time_zero: str | None = field(default=None, metadata=OPTIONAL)
    """In a live run, the date and time from which the frames' times count, in ISO 8601."""


@dataclass(frozen=True, kw_only=True)
class ScoredSequenceRecord(Record):
    """A sequence of `score`, which knows nothing of the tracking."""

    sample: SampleRecord = field(metadata=INLINE)
    protocol: ProtocolRecord
    scored_frames: int
    notes: list[str]
