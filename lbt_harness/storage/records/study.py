"""A study: the content of `results.json`."""

from dataclasses import dataclass, field
from typing import Literal, Self

from lbt_harness.setup.settings import Lbt
from lbt_harness.storage.records.base import FORMAT, INLINE, OPTIONAL, Record, inline_without
from lbt_harness.storage.records.run import Request, RunRecord

AxisValue = str | int | float | None

COAST = "coast"
"""The localizer that looks at nothing."""
INTERPOLATION = "interpolation"
"""What it amounts to offline."""
ONLINE = "online"
OFFLINE = "offline"


def lbt_mode(lbt: Lbt) -> str:
    """Which frames a run may see: `online`, `offline`, or such as `delay=8`. Runs are ranked only within one mode."""
    if lbt.offline:
        return OFFLINE
    return f"delay={lbt.delay}" if lbt.delay else ONLINE


def lbt_variant(lbt: Lbt) -> str:
    """What follows a localizer's label, such as ` without rescue`: the stated options, but for d and the mode."""
    words = ""
    for name, value in lbt.stated.items():
        if name in ("d", "offline", "delay"):
            continue
        if value is False:
            words += f" without {name}"
        elif value is True:
            words += f" with {name}"
        else:
            words += f" with {name}={value}"
    return words


def localizer_name(request: Request) -> str | None:
    """Its label, except that coasting from both ends of a gap is called what it is."""
    if request.localizer is None:
        return None
    if request.localizer.label == COAST and request.settings.lbt.offline:
        return INTERPOLATION
    return request.localizer.label


@dataclass(frozen=True, kw_only=True)
class Axes(Record):
    """Where a run lies in the grid. The phases of a stride share one place."""

    tracker: str
    detector: str
    localizer: str | None
    d: int | Literal["auto"]
    fps: float | None
    stride: int | None
    threshold: float | None = None
    role: str
    mode: str = ONLINE

    @classmethod
    def of(cls, request: Request) -> Self:
        settings = request.settings
        localizer = localizer_name(request)
        if localizer:
            localizer += lbt_variant(settings.lbt)
        return cls(
            tracker=request.tracker.label,
            detector=request.detector.label,
            localizer=localizer,
            d=settings.lbt.d,
            fps=settings.fps,
            stride=settings.stride,
            threshold=request.tuned.given_threshold if request.tuned else settings.threshold,
            role=request.role or "grid",
            mode=lbt_mode(settings.lbt),
        )

    def by_name(self) -> dict[str, AxisValue]:
        return dict(vars(self))


@dataclass(frozen=True)
class FailedCell(Record):
    tracker: str
    sequence: str
    fps: float | None
    stride: int | None
    phase: int
    lbt: Lbt
    error: str
    log: str
    """The file with its traceback."""


@dataclass(frozen=True, kw_only=True)
class Comparison(Record):
    """A run against the baseline or the leader: the difference of their pooled figures, with a 95% interval."""

    axes: Axes = field(metadata=INLINE)
    against: str
    metric: str
    difference: float
    low: float | None
    high: float | None
    """One video gives no interval."""
    sequences: int
    videos: int | None = field(default=None, metadata=OPTIONAL)
    """Release 0.1.0 did not record it."""


@dataclass(frozen=True, kw_only=True)
class PrMetrics(Record):
    """The PR metrics of one sweep of thresholds."""

    axes: Axes = field(metadata=inline_without("threshold"))
    phase: int
    sense: Literal["integral", "mean"]
    values: dict[str, float] = field(metadata=INLINE)
    """By name, such as `PR-MOTA`."""


@dataclass(frozen=True)
class Baseline(Record):
    """The plugin that the others of its kind are compared with."""

    kind: str
    label: str


@dataclass(frozen=True)
class Fitted(Record):
    """Defaults that were fitted on sequences of the study."""

    name: str
    """Whose defaults they are."""
    sequences: list[str]


@dataclass(frozen=True, kw_only=True)
class StudyRecord(Record):
    format: int = FORMAT
    runs: list[RunRecord]
    controls: list[RunRecord] = field(default_factory=list)
    """The runs whose role is `control` or `reference`."""
    failures: list[FailedCell] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    pr: list[PrMetrics] = field(default_factory=list)
    pr_table: bool = False
    """Whether the PR metrics were asked for, and so have a table."""
    baseline: Baseline | None = None
    fitted: list[Fitted] = field(default_factory=list)

    @property
    def all_runs(self) -> list[RunRecord]:
        return self.runs + self.controls
