"""A run: the content of `run.json`."""

from dataclasses import dataclass, field

from lbt_harness.setup.address import CAMERA
from lbt_harness.setup.settings import Lbt, Settings
from lbt_harness.storage.records.base import FORMAT, INLINE, OPTIONAL, Record, inline_without
from lbt_harness.storage.records.scores import Summary
from lbt_harness.storage.records.sequence import PluginRecord, SequenceRecord
from lbt_harness.storage.records.timing import RunTiming


@dataclass(frozen=True, kw_only=True)
class Tuned(Record):
    """How a study chose a run's setting, on other frames than those of the run."""

    tracker: str
    threshold: float | None
    """The setting, as `run` takes it."""
    label: str
    given_threshold: float | None
    """The tracker and the threshold before tuning, which keep the run in its place in the grid."""
    trials: int
    metric: str
    sequences: list[str]
    split: str | None
    frames: tuple[int | None, int | None] | None
    """What it was chosen on."""


@dataclass(frozen=True, kw_only=True)
class Request(Record):
    """Every option of a run, resolved."""

    settings: Settings = field(metadata=inline_without("cache"))
    """The options that choose no plugin."""
    source: str | None
    dataset: PluginRecord
    tracker: PluginRecord
    detector: PluginRecord
    """That of the first sequence."""
    localizer: PluginRecord | None
    embedder: list[PluginRecord]
    role: str | None = field(default=None, metadata=OPTIONAL)
    """In a study: `grid`, `control` or `reference`."""
    tuned: Tuned | None = field(default=None, metadata=OPTIONAL)

    @property
    def is_of_a_camera(self) -> bool:
        """Then `source` is no path, and `dataset` no plugin."""
        return self.settings.live and self.dataset.name == CAMERA

    def __post_init__(self) -> None:
        """Release 0.1.0 stored `rescue` as true for a plain run, where it had no effect."""
        if self.localizer is None:
            object.__setattr__(self, "settings", self.settings.model_copy(update={"lbt": Lbt()}))


@dataclass(frozen=True, kw_only=True)
class RunConfig(Record):
    request: Request = field(metadata=INLINE)
    offline: list[str]
    """The steps that looked at later frames, in any sequence."""
    sequences: dict[str, SequenceRecord]
    versions: dict[str, str]


@dataclass(frozen=True)
class DetectorFigures(Record):
    """In percent, at the run's threshold."""

    precision: float
    recall: float


@dataclass(frozen=True, kw_only=True)
class RunRecord(Record):
    format: int = FORMAT
    config: RunConfig
    summary: Summary = field(metadata=INLINE)
    timing: RunTiming
    late_share: dict[int, float] | None = field(default=None, metadata=OPTIONAL)
    """In a study, for each d: the percentage of true boxes whose object entered after the last detection."""
    detector: DetectorFigures | None = field(default=None, metadata=OPTIONAL)
    """In a study that sets a threshold."""
    files: list[str] | None = field(default=None, metadata=OPTIONAL)
    """What was written to the run's folder."""

    def __post_init__(self) -> None:
        if self.timing.sequences.keys() != self.config.sequences.keys():
            raise ValueError("its timing is not of its sequences")

    @property
    def request(self) -> Request:
        return self.config.request

    @property
    def remarks(self) -> list[str]:
        """What the tracker says of itself, such as whether a joint method's rule or its network ran."""
        notes = [record.plugin_notes for record in self.config.sequences.values()]
        return list(dict.fromkeys(each["remark"] for each in notes if "remark" in each))
