"""A tuning: the content of `tune.json`."""

from dataclasses import dataclass, field

from lbt_harness.storage.records.base import FORMAT, Json, Record
from lbt_harness.storage.records.scores import Figures
from lbt_harness.storage.records.study import Fitted


@dataclass(frozen=True, kw_only=True)
class ConditionRecord(Record):
    """One source at one rate. With several phases, rates are their mean and counts their sum."""

    source: str
    detector: str
    lbt: str | None = None
    """As `--lbt` takes it. None for a plain run."""
    fps: float | None
    stride: int | None
    phases: list[int]
    sequences: list[str]
    split: str | None
    frames: tuple[int | None, int | None] | None


@dataclass(frozen=True, kw_only=True)
class HeldOutCondition(ConditionRecord):
    default: Figures
    tuned: Figures
    default_classes: dict[str, Figures]
    tuned_classes: dict[str, Figures]


@dataclass(frozen=True)
class Validation(Record):
    """On the frames that had no part in the choice. Over several conditions, rates are means and counts are sums."""

    default: Figures
    tuned: Figures
    conditions: list[HeldOutCondition]
    fitted: list[Fitted] = field(default_factory=list)
    """Defaults that were themselves fitted on held-out sequences."""


@dataclass(frozen=True)
class Training(Record):
    """The objective on the frames that the setting was chosen on, where the tuned value is optimistic."""

    default: float
    tuned: float
    conditions: list[ConditionRecord]


@dataclass(frozen=True, kw_only=True)
class SearchRecord(Record):
    metric: str
    sampler: str
    seed: int
    batch: int
    space: list[str]
    """Each range as `--search` takes it."""
    trials: int
    failed: int
    best_trial: int


@dataclass(frozen=True, kw_only=True)
class TuneRecord(Record):
    format: int = FORMAT
    tracker: str
    """The tuned setting, as `run --tracker` takes it."""
    threshold: float | None
    options: Json
    """Every option of the tuned tracker."""
    remarks: list[str] = field(default_factory=list)
    """What the tracker says of itself."""
    validation: Validation
    training: Training
    search: SearchRecord
    versions: dict[str, str]
