"""The finding of which tracker is best, and where."""

from collections.abc import Iterator
from dataclasses import dataclass

from lbt_harness.report.contests import contests, shared_axes
from lbt_harness.report.differences import SMALLEST, Difference
from lbt_harness.report.grouping import grouped, varying
from lbt_harness.report.results import Results
from lbt_harness.report.rows import LEAD_METRIC, Row
from lbt_harness.report.verdicts import value_range, where


@dataclass(frozen=True)
class _Lead:
    """The best run of a contest, and how far it is ahead of each of the others, from the second down."""

    row: Row
    name: str
    second: str
    margins: list[Difference]

    @property
    def is_clear(self) -> bool:
        return all(margin.is_clear for margin in self.margins)

    @property
    def is_tied(self) -> bool:
        return self.margins[0].value < SMALLEST


def leaders(results: Results) -> Iterator[str]:
    """A finding for each detector. Where one tracker ran, its localizers are ranked, or else its detectors."""
    grid = [row for row in results.pooled if row.axes.role == "grid"]
    kind = next((kind for kind in ("tracker", "localizer", "detector") if contests(grid, kind)), None)
    if kind is None:
        return
    axes = shared_axes(grid, kind)
    leads = [_lead(results, contest, kind) for contest in contests(grid, kind)]
    if "detector" not in varying((lead.row.position for lead in leads), axes):
        yield _sentences(results, leads, kind, axes)
        return
    for detector, own in grouped(leads, lambda lead: lead.row.axes.detector).items():
        yield f"With {detector} detections, {_sentences(results, own, kind, axes)}"


def _lead(results: Results, contest: list[Row], kind: str) -> _Lead:
    best, *others = contest
    margins = [results.difference(best, other) for other in others]
    return _Lead(best, str(best.position[kind]), str(others[0].position[kind]), margins)


def _sentences(results: Results, leads: list[_Lead], kind: str, axes: list[str]) -> str:
    """One for each leader where its lead is clear, and then one for each where it is not."""
    rows = [lead.row for lead in leads]
    metric = results.lead_name
    outcomes = grouped(leads, lambda lead: (lead.name, lead.is_clear, lead.is_tied))
    sentences = []
    for alike in sorted(outcomes.values(), key=lambda alike: not alike[0].is_clear):
        first = alike[0]
        settings = f" {where([lead.row for lead in alike], rows, axes)}" if len(leads) > 1 else ""
        second = _second(alike, kind)
        margin = f"{value_range([lead.margins[0] for lead in alike])} over {second}"
        if len(leads) == 1:
            margin = f"{first.row.metrics[LEAD_METRIC]:.1f}, {margin}"
        if first.is_tied:
            sentences.append(f"{first.name} is level with {second} in {metric}{settings}.")
        elif first.is_clear:
            sentences.append(f"{first.name} leads clearly in {metric}{settings} ({margin}).")
        elif any(lead.margins[0].is_measured for lead in alike):
            sentences.append(f"{first.name} has the highest {metric}{settings} ({margin}), but no clear lead.")
        else:
            sentences.append(f"{first.name} has the highest {metric}{settings} ({margin}).")
    return " ".join(sentences)


def _second(leads: list[_Lead], kind: str) -> str:
    seconds = {lead.second for lead in leads}
    return seconds.pop() if len(seconds) == 1 else f"the next {kind}"
