"""A condition is one source at one rate. Its figures are pooled over its sequences, and averaged over its phases."""

from collections.abc import Iterable
from dataclasses import fields
from statistics import fmean

from lbt_harness.setup.settings import Settings
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.scores import Figures
from lbt_harness.storage.records.tuning import ConditionRecord, HeldOutCondition


def by_rate(runs: Iterable[Settings]) -> list[list[int]]:
    """For each rate, the places of its phases among one source's `runs`."""
    places: dict[tuple[float | None, int | None], list[int]] = {}
    for place, settings in enumerate(runs):
        places.setdefault((settings.fps, settings.stride), []).append(place)
    return list(places.values())


def conditions(runs: list[RunRecord]) -> list[list[RunRecord]]:
    """One source's runs, by rate."""
    return [[runs[place] for place in places] for places in by_rate(run.request.settings for run in runs)]


def described(phases: list[RunRecord]) -> ConditionRecord:
    request = phases[0].request
    return ConditionRecord(
        source=request.source or request.dataset.label,
        detector=request.detector.label,
        lbt=request.settings.lbt.typed if request.localizer else None,
        fps=request.settings.fps,
        stride=request.settings.stride,
        phases=[run.request.settings.phase for run in phases],
        sequences=list(phases[0].config.sequences),
        split=request.settings.split,
        frames=request.settings.frames,
    )


def compared(default: list[RunRecord], tuned: list[RunRecord]) -> HeldOutCondition:
    return HeldOutCondition(
        **vars(described(default)),
        default=combined(default),
        tuned=combined(tuned),
        default_classes=_classes(default),
        tuned_classes=_classes(tuned),
    )


def combined(phases: list[RunRecord]) -> Figures:
    return averaged([run.summary.combined for run in phases if run.summary.combined])


def averaged(all_figures: list[Figures]) -> Figures:
    """The mean of each rate, and the sum of each count."""
    average = {}
    for field in fields(Figures):
        values = [getattr(figures, field.name) for figures in all_figures]
        if isinstance(values[0], float):
            average[field.name] = fmean(values)
        elif isinstance(values[0], int):
            average[field.name] = sum(values)
    return Figures(**average)  # type: ignore[arg-type]


def _classes(phases: list[RunRecord]) -> dict[str, Figures]:
    by_class: dict[str, list[Figures]] = {}
    for run in phases:
        for name, figures in run.summary.classes.items():
            by_class.setdefault(name, []).append(figures)
    return {name: averaged(all_figures) for name, all_figures in by_class.items()}
