"""Which runs can be set against each other: those that differ in one thing alone."""

from dataclasses import dataclass

from lbt_harness.report.grouping import AXES, grouped, values_on
from lbt_harness.report.rows import LEAD_METRIC, Row
from lbt_harness.storage.records.study import Baseline


@dataclass(frozen=True)
class Pair:
    row: Row
    against: Row


def detector_follows_tracker(rows: list[Row]) -> bool:
    """Whether each tracker has one detector, which for a joint method is its own network."""
    trackers = {row.axes.tracker for row in rows}
    return len({(row.axes.tracker, row.axes.detector) for row in rows}) == len(trackers)


def shared_axes(rows: list[Row], axis: str) -> list[str]:
    """The axes on which runs must agree, if they are to differ in `axis` alone."""
    free = {axis}
    if axis == "tracker" and detector_follows_tracker(rows):
        free.add("detector")
    return [each for each in AXES if each not in free]


def contests(rows: list[Row], axis: str) -> list[list[Row]]:
    """Groups of two or more runs that differ in `axis` alone, each from the best to the worst.

    A control has the same frames and detections as a localizer, so it is one more of them.
    """
    rows = [row for row in rows if row.axes.role != "reference"]
    if axis != "localizer":
        rows = [row for row in rows if row.axes.role == "grid"]
    shared = shared_axes(rows, axis)
    groups = grouped(rows, lambda row: (values_on(row.position, shared), row.variant))
    return [sorted(group, key=lambda row: -row.metrics[LEAD_METRIC]) for group in groups.values() if len(group) > 1]


def label_of(row: Row, kind: str) -> str:
    """That of the run's tracker, detector or localizer."""
    return str(row.localizer_label if kind == "localizer" else getattr(row.axes, kind))


def pairs(rows: list[Row], baseline: Baseline | None) -> list[Pair]:
    """Each run against the baseline under the same conditions, or without a baseline, against the best tracker."""
    found = []
    for contest in contests(rows, baseline.kind if baseline else "tracker"):
        against: Row | None = contest[0]
        if baseline:
            against = next((row for row in contest if label_of(row, baseline.kind) == baseline.label), None)
        if against:
            found += [Pair(row, against) for row in contest if row is not against]
    order = {row.axes: index for index, row in enumerate(rows)}
    return sorted(found, key=lambda pair: order[pair.row.axes])
