"""The PR metrics of a sweep of the detector's threshold."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.report.grouping import grouped
from lbt_harness.storage.records.run import DetectorFigures, RunRecord
from lbt_harness.storage.records.scores import Figures
from lbt_harness.storage.records.study import Axes, PrMetrics

PR_NAMES = ("PR-MOTA", "PR-MOTP", "PR-MT", "PR-ML", "PR-IDSW", "PR-Frag", "PR-FP", "PR-FN")


@dataclass(frozen=True)
class _OperatingPoint:
    """One run of a sweep of the detector's threshold."""

    threshold: float
    detector: DetectorFigures
    combined: Figures
    sequences: list[Figures]


def pr_metrics(runs: Iterable[RunRecord]) -> list[PrMetrics]:
    """Two for each sweep of thresholds, `integral` and `mean`, which are different quantities."""
    sweeps = grouped(runs, lambda run: (replace(Axes.of(run.request), threshold=None), run.request.settings.phase))
    found = []
    for (axes, phase), sweep in sweeps.items():
        points = _operating_points(sweep)
        if len(points) > 1:
            found.append(PrMetrics(axes=axes, phase=phase, sense="integral", values=_named(_integral(points))))
            found.append(PrMetrics(axes=axes, phase=phase, sense="mean", values=_named(_mean(points))))
    return found


def _operating_points(sweep: list[RunRecord]) -> list[_OperatingPoint]:
    """By rising threshold. A run in which a cell failed is left out."""
    points = []
    for run in sweep:
        threshold = run.request.settings.threshold
        if threshold is not None and run.detector and run.summary.combined:
            sequences = [figures for figures in run.summary.sequences.values() if figures]
            points.append(_OperatingPoint(threshold, run.detector, run.summary.combined, sequences))
    return sorted(points, key=lambda point: point.threshold)


def _integral(points: list[_OperatingPoint]) -> Array:
    """UA-DETRAC's: half the integral of each pooled metric along the detector's precision-recall curve."""
    precision = np.array([point.detector.precision for point in points]) / 100
    recall = np.array([point.detector.recall for point in points]) / 100
    arc_lengths = np.hypot(np.diff(precision), np.diff(recall))
    values = np.array([_pr_values(point.combined) for point in points])
    midpoints = (values[1:] + values[:-1]) / 2  # The trapezoidal rule.
    return arc_lengths @ midpoints / 2


def _mean(points: list[_OperatingPoint]) -> Array:
    """The LBT paper's: the plain mean over sequences and the thresholds below 1."""
    below_one = [point for point in points if point.threshold < 1]
    values = [_pr_values(figures) for point in below_one or points for figures in point.sequences]
    return np.mean(values, axis=0)


def _pr_values(figures: Figures) -> list[float]:
    """In the order of `PR_NAMES`. MT and ML are in percent of the true tracks."""
    one_percent = (figures.MT + figures.PT + figures.ML) / 100
    mostly_tracked = figures.MT / one_percent
    mostly_lost = figures.ML / one_percent
    return [figures.MOTA, figures.MOTP, mostly_tracked, mostly_lost, figures.IDSW, figures.Frag, figures.FP, figures.FN]


def _named(values: Array) -> dict[str, float]:
    return dict(zip(PR_NAMES, values.tolist(), strict=True))
