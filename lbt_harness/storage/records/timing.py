"""Where the time went."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Self

from lbt_harness.storage.records.base import INLINE, OPTIONAL, Record
from lbt_harness.support.durations import Durations


@dataclass(frozen=True)
class Work(Record):
    """What one sequence took: counts and seconds, which add up over sequences."""

    frames: int
    detected: int
    """The frames on which the detector ran."""
    localizations: int
    replayed: bool
    """Whether detections came from a file or the cache."""
    seconds: dict[str, float]
    """By stage."""
    contended: bool = False
    """Whether other cells of a study ran at the same time."""


@dataclass(frozen=True)
class Quantiles(Record):
    """In seconds."""

    median: float
    p95: float

    @classmethod
    def of(cls, durations: Durations) -> Self | None:
        if not durations:
            return None
        return cls(median=round(durations.quantile(0.5), 6), p95=round(durations.quantile(0.95), 6))


@dataclass(frozen=True)
class LiveTiming(Record):
    """What a live run adds to its `Timing`."""

    dropped: int
    latency: Quantiles | None
    detection_delay: Quantiles | None


@dataclass(frozen=True)
class Timing(Record):
    """The `timing` of a run, or of one of its sequences."""

    frames: int
    fps: float
    """Of the whole pipeline, without the scoring."""
    seconds: dict[str, float]
    detected_share: float
    localizations: int
    replayed: bool
    contended: bool
    dropped: int | None = field(default=None, metadata=OPTIONAL)
    """In a live run, the frames that got no answer. `frames` counts the others."""
    latency: Quantiles | None = field(default=None, metadata=OPTIONAL)
    """From a frame's capture to its tracks."""
    detection_delay: Quantiles | None = field(default=None, metadata=OPTIONAL)
    """From handing a frame to the detector until its detections are used."""

    @classmethod
    def of(cls, works: list[Work]) -> Self:
        seconds: Counter[str] = Counter()
        for work in works:
            seconds.update(work.seconds)
        frames = sum(work.frames for work in works)
        return cls(
            frames=frames,
            fps=frames / (seconds.total() - seconds["score"]),
            seconds=dict(seconds),
            detected_share=sum(work.detected for work in works) / frames,
            localizations=sum(work.localizations for work in works),
            replayed=any(work.replayed for work in works),
            contended=any(work.contended for work in works),
        )


@dataclass(frozen=True, kw_only=True)
class RunTiming(Record):
    total: Timing = field(metadata=INLINE)
    sequences: dict[str, Timing]

    @classmethod
    def of(cls, works: dict[str, Work]) -> Self:
        sequences = {name: Timing.of([work]) for name, work in works.items()}
        return cls(total=Timing.of(list(works.values())), sequences=sequences)

    def with_live(self, total: LiveTiming, by_sequence: dict[str, LiveTiming]) -> Self:
        sequences = {name: replace(timing, **vars(by_sequence[name])) for name, timing in self.sequences.items()}
        return replace(self, total=replace(self.total, **vars(total)), sequences=sequences)


@dataclass(frozen=True)
class ScoreTiming(Record):
    frames: int
    seconds: dict[str, float]
