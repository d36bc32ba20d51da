"""What the user asked of a run, and the plugins that it resolves to."""

from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator
from pydantic import ValidatorFunctionWrapHandler as Validate

from lbt_harness.contracts import Context, Detector, Embedder, JointTracker, Localizer, Options, Sequence, Tracker
from lbt_harness.errors import UsageError
from lbt_harness.setup.choice import Choice, parse_pairs
from lbt_harness.setup.options import Fit, Pace, RunOptions
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sampling import Sampling
from lbt_harness.setup.validation import Validated

LONGEST_DELAY = 120
"""Frames. The images of so many are held while a detection is awaited."""


class Lbt(Options):
    d: NonNegativeInt | Literal["auto"] = 0
    """Frames between detections. `auto` chooses as it goes."""
    rescue: bool = True
    """On a detected frame, let a confident localization stand in for a missing detection. Off at d=0, unless set."""
    offline: bool = False
    """Fill each gap between detections from both of its ends. For recorded video."""
    delay: int = Field(0, ge=0, le=LONGEST_DELAY)
    """Each detection arrives so many frames late, as it does in a live run."""

    @property
    def is_plain(self) -> bool:
        """Whether the tracker works alone, with no localizer."""
        return not (self.d or self.rescue or self.offline or self.delay)

    @property
    def stated(self) -> dict[str, object]:
        """d, and the options that it does not imply."""
        implied = dict(type(self)(d=self.d))
        return {name: value for name, value in self if name == "d" or value != implied[name]}

    @property
    def typed(self) -> str:
        """As `--lbt` takes it."""
        return ",".join(f"{name}={str(value).lower()}" for name, value in self.stated.items())

    @model_validator(mode="before")
    @classmethod
    def _rescue_by_default(cls, values: dict[str, object]) -> dict[str, object]:
        skips_frames = str(values.get("d", 0)).strip("0") != ""
        return {"rescue": skips_frames, **values}

    @model_validator(mode="after")
    def _offline_or_late(self) -> Self:
        if self.offline and self.delay:
            raise ValueError("an offline run waits for every detection, so it takes no delay")
        return self

    @field_validator("d", mode="wrap")
    @classmethod
    def _count(cls, value: object, validate: Validate) -> object:
        if not (value == "auto" or str(value).isdecimal()):
            raise ValueError("give a whole number from 0, or auto")
        return validate(value)


def lbt_options(value: object) -> dict[str, object]:
    """From any way to write them: `"d=3"`, `3` or `{"d": 3}`."""
    if isinstance(value, dict | Lbt):
        return dict(value)
    if isinstance(value, str) and "=" in value:
        return dict(parse_pairs(value))
    return {"d": value or 0}


class Scoring(Fit, Validated):
    """The options that scoring takes."""


class Settings(RunOptions, Pace, Sampling, Scoring):
    """The options of a run, validated. They are declared in `lbt_harness.setup.options`."""

    lbt: Lbt = Field(default_factory=Lbt)

    if TYPE_CHECKING:  # mypy does not see that pydantic takes fields from the groups.

        def __init__(self, **options: object) -> None: ...

    @field_validator("lbt", mode="wrap")
    @classmethod
    def _schedule(cls, value: object, _validate: Validate) -> Lbt:
        return Lbt.parse(lbt_options(value), "--lbt")

    @model_validator(mode="before")
    @classmethod
    def _live_defaults(cls, values: object) -> object:
        """A live run skips frames whatever d is, and a cached detection would falsify its pace."""
        if not isinstance(values, dict) or not values.get("live"):
            return values
        return {**values, "cache": False, "lbt": {"rescue": True, **lbt_options(values.get("lbt"))}}

    @model_validator(mode="after")
    def _nothing_offline_if_live(self) -> Self:
        if self.live and (self.smooth or self.lbt.offline):
            option = "--smooth" if self.smooth else "--lbt offline=true"
            raise ValueError(f"{option} looks at later frames, which --live cannot; leave out one of them")
        if self.live and self.lbt.delay:
            raise ValueError("--lbt delay= imitates --live, whose delay is the detector's own; leave out one of them")
        return self


class Recipe:
    """Settings with every plugin that the user named found and its options checked."""

    def __init__(self, registry: Registry, settings: Settings) -> None:
        self.registry = registry
        self.settings = settings
        self.folder: Path | None = None
        self.scratch: Path | None = None
        """A study's own cache, for plugins that have no fingerprint."""
        self.shared: dict[Hashable, object] = {}
        """What plugins keep from one sequence to the next."""

        self.tracker: Choice[Tracker] = registry.choose("tracker", settings.tracker)
        self.localizer: Choice[Localizer] | None = None
        if settings.live or not settings.lbt.is_plain:
            self.localizer = registry.choose("localizer", settings.localizer)
        elif settings.localizer:  # It will not run, but a mistake in it is still reported.
            registry.choose("localizer", settings.localizer)
        self.embedders: list[Choice[Embedder]] = [registry.choose("embedder", spec) for spec in settings.embedder]
        self._named_detector: Choice[Detector] | None = None
        if settings.detector:
            self._named_detector = registry.choose("detector", settings.detector)

    def context(self, sequence: Sequence | None, fps: float) -> Context:
        """What the plugins of one sequence are built with."""
        return Context(
            fps=fps,
            sequence=sequence,
            device=self.settings.device,
            metric=self.tracker.entry.plugin.metric,
            wanted=self.tracker.capabilities(sequence).wanted,
            shared=self.shared,
            registry=self.registry,
            folder=self.folder,
        )

    def detector(self, sequence: Sequence | None) -> Choice:
        """The first of: the user's, a joint tracker itself, the tracker's choice, the sequence's, and the default."""
        if self._named_detector:
            return self._named_detector
        if issubclass(self.tracker.entry.plugin, JointTracker):
            return self.tracker
        preferred = self.tracker.entry.plugin.detector
        if not preferred and sequence:
            preferred = sequence.detector
        return self.registry.choose("detector", preferred)

    def useful_embedders(self, sequence: Sequence | None) -> list[Choice[Embedder]]:
        """Those of the user's embedders that supply a cue which the tracker can use. A joint network keeps its own."""
        tracker = self.tracker.capabilities(sequence)
        wanted = tracker.wanted
        if issubclass(self.tracker.entry.plugin, JointTracker):
            wanted -= tracker.supplies
        return [choice for choice in self.embedders if choice.capabilities(sequence).supplies & wanted]

    def preferred_embedder(self, sequence: Sequence | None) -> Choice[Embedder] | None:
        """The one that the tracker names, unless the user has turned it off by naming one that supplies nothing."""
        spec = self.tracker.entry.plugin.embedder
        if not spec or any(not choice.capabilities(sequence).supplies for choice in self.embedders):
            return None
        return self.registry.choose("embedder", spec)

    def suppliers(
        self, supplied: frozenset[str], sequence: Sequence | None = None, is_decoded: bool = False
    ) -> list[Choice[Embedder]]:
        """The useful embedders, the tracker's own, and a default one for each needed cue that is still lacking.

        `supplied` are the detector's cues, and `is_decoded` says that it needs images.
        """
        embedders = self.useful_embedders(sequence)
        if own := self.own_embedder(supplied, sequence, is_decoded):
            embedders.append(own)
        tracker = self.tracker.capabilities(sequence)
        lacking = tracker.needs - tracker.supplies - supplied - {"images"}
        for cue in sorted(lacking):
            if not any(cue in choice.capabilities(sequence).supplies for choice in embedders):
                embedders.append(self._default_supplier(cue, sequence))
        return embedders

    def own_embedder(
        self, supplied: frozenset[str], sequence: Sequence | None, is_decoded: bool
    ) -> Choice[Embedder] | None:
        """The preferred one, if images are decoded anyway and its cues have no other source."""
        if sequence and not sequence.has_images:
            return None
        preferred = self.preferred_embedder(sequence)
        embedders = self.useful_embedders(sequence)
        if not preferred or not (is_decoded or self._needs_images(embedders, sequence)):
            return None
        covered = supplied.union(*(choice.capabilities(sequence).supplies for choice in embedders))
        return preferred if covered.isdisjoint(preferred.capabilities(sequence).supplies) else None

    def _needs_images(self, embedders: list[Choice[Embedder]], sequence: Sequence | None) -> bool:
        """Whether the tracker, the localizer or one of `embedders` does."""
        choices: list[Choice | None] = [self.tracker, self.localizer, *embedders]
        return any(choice.capabilities(sequence).needs_images for choice in choices if choice)

    def _default_supplier(self, cue: str, sequence: Sequence | None) -> Choice[Embedder]:
        for entry in self.registry.defaults("embedder"):
            choice = self.registry.choose("embedder", entry.name)
            if cue in choice.capabilities(sequence).supplies:
                return choice
        raise UsageError(f"{self.tracker} needs the cue '{cue}'; name an --embedder that supplies it")


def require_images(needing_images: list[Choice], sequence: Sequence | None) -> None:
    if not needing_images or sequence is None or sequence.has_images:
        return
    first = needing_images[0]
    remedy = "add them, or choose plugins that need none"
    if first.entry.kind == "detector":
        remedy = "add them, or name a file of detections with --detector public:file=PATH"
    if first.entry.kind == "localizer":
        remedy = "--localizer coast needs none"
    raise UsageError(f"{first} needs images, and {sequence.name} has none; {remedy}")
