"""A plan, spread out into runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from lbt_harness import limits
from lbt_harness.contracts import JointTracker, Sequence
from lbt_harness.errors import UsageError
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.options import Spec
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.settings import Settings
from lbt_harness.studies.cell import Run
from lbt_harness.studies.plan import PR_THRESHOLDS, Plan
from lbt_harness.studies.schedules import Schedule, schedules_of


@dataclass(frozen=True)
class _Rate:
    """One frame rate, with the offsets of its stride that are run."""

    settings: Settings
    """The options that all runs share, at this rate."""
    phases: list[int]
    has_reference: bool


@dataclass(frozen=True)
class Combinations:
    """Yields a run for each combination of the plan's axes, with its reference and its controls."""

    plan: Plan
    registry: Registry
    sequences: list[Sequence]

    def __iter__(self) -> Iterator[Run]:
        detectors = self._distinct("detector", self.plan.detector)
        trackers = self._distinct("tracker", self.plan.tracker)
        schedules = schedules_of(self.plan, self._distinct("localizer", self.plan.localizer), self.registry)
        thresholds = self._thresholds()
        rates = self._rates(schedules, repeats=len(self.sequences) * len(detectors) * len(trackers) * len(thresholds))

        pairs = self._pairs(detectors, trackers)
        for (detector, tracker), schedule, threshold, rate in product(pairs, schedules, thresholds, rates):
            for phase in rate.phases:
                point = {
                    "detector": detector,
                    "tracker": tracker,
                    "lbt": schedule.lbt,
                    "localizer": schedule.localizer,
                    "threshold": threshold,
                    "phase": rate.settings.phase + phase,
                }
                settings = rate.settings.model_copy(update=point)
                yield Run(settings, schedule.role)
                if rate.has_reference and schedule.role == "grid":
                    yield Run(settings, "reference")

    def _distinct(self, kind: str, specs: tuple[Spec | None, ...]) -> list[Spec | None]:
        """The user's choices, each once, or else None for the default."""
        distinct: list[Spec | None] = []
        by_label: dict[str, Choice] = {}
        for spec in specs:
            choice = self.registry.choose(kind, spec)
            namesake = by_label.get(choice.label)
            if namesake is None:
                by_label[choice.label] = choice
                distinct.append(spec)
            elif (namesake.entry, namesake.options) != (choice.entry, choice.options):
                raise UsageError(f"two different {kind}s are labelled '{choice.label}'; tell them apart with label=")
        return distinct or [None]

    def _thresholds(self) -> tuple[float | None, ...]:
        if self.plan.threshold:
            return self.plan.threshold
        if self.plan.pr:
            return PR_THRESHOLDS
        return (None,)

    def _rates(self, schedules: list[Schedule], repeats: int) -> list[_Rate]:
        """Refuses a grid that is too large. `repeats` is the number of cells for each schedule, rate and phase."""
        asked: list[dict[str, object]] = [{}]
        if self.plan.fps:
            asked = [{"fps": fps} for fps in self.plan.fps]
        elif self.plan.stride:
            asked = [{"stride": stride} for stride in self.plan.stride]

        cells_a_phase = repeats * len(schedules)
        _require_few(cells_a_phase * len(asked))  # Before any time is spent on each rate.

        shared = self.plan.shared()
        rates = [self._rate(Settings.parse(shared | each, "study")) for each in asked]
        phases = sum(len(rate.phases) for rate in rates)
        referenced_phases = sum(len(rate.phases) for rate in rates if rate.has_reference)
        references_a_phase = repeats * sum(schedule.role == "grid" for schedule in schedules)
        _require_few(cells_a_phase * phases + references_a_phase * referenced_phases)
        return rates

    def _rate(self, settings: Settings) -> _Rate:
        """Its phases are spread evenly over the stride, as far as the shortest sequence allows."""
        longest_stride = max(settings.sample(sequence).stride for sequence in self.sequences)
        fewest_frames = min(len(settings.span(sequence)) for sequence in self.sequences)
        offsets = min(longest_stride, fewest_frames)
        count = offsets if self.plan.phases == "all" else min(self.plan.phases, offsets)
        _require_few(count)
        phases = [offsets * step // count for step in range(count)]
        return _Rate(settings, phases, has_reference=self.plan.reference and longest_stride > 1)

    def _pairs(self, detectors: list[Spec | None], trackers: list[Spec | None]) -> Iterator[tuple[Spec | None, ...]]:
        """Each detector with each tracker. A joint tracker that keeps its own detections comes once, with none."""
        for (place, detector), tracker in product(enumerate(detectors), trackers):
            is_joint = issubclass(self.registry.choose("tracker", tracker).entry.plugin, JointTracker)
            if not (is_joint and self.plan.own_detections):
                yield detector, tracker
            elif place == 0:
                yield None, tracker


def _require_few(cells: int) -> None:
    limits.require(cells, limits.GRID_CELLS, "cells", "the study")
