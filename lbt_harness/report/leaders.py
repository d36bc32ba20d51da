"""The finding of which tracker is best, and where."""

from collections.abc import Iterator
from dataclasses import dataclass

from lbt_harness.report.contests import contests, shared_axes
from lbt_harness.report.differences import SMALLEST, Difference
from lbt_harness.report.grouping import grouped, varying
from lbt_harness.report.results import Results
from lbt_harness.report.rows import LEAD_METRIC, Row
from lbt_harness.report.verdicts import value_range, where
from lbt_harness.report.wording import listed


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
    """A finding for each detector. Where one tracker ran, its localizers and the control, or else its detectors."""
    grid = [row for row in results.pooled if row.axes.role == "grid"]
    kind = next((kind for kind in ("tracker", "localizer", "detector") if contests(grid, kind)), None)
    if kind is None:
        return
    axes = shared_axes(grid, kind)
    leads = [_lead(results, contest, kind) for contest in contests(results.pooled, kind)]
    if "detector" not in varying((lead.row.position for lead in leads), axes):
        yield _sentences(leads, kind, axes)
        return
    for detector, own in grouped(leads, lambda lead: lead.row.axes.detector).items():
        yield f"With {detector} detections: {_sentences(own, kind, axes)}"


def _lead(results: Results, contest: list[Row], kind: str) -> _Lead:
    best, *others = contest
    margins = [results.difference(best, other) for other in others]
    return _Lead(best, _name(best, contest, kind), _name(others[0], contest, kind), margins)


def _name(row: Row, contest: list[Row], kind: str) -> str:
    """A run that looks at later frames is marked, if any of its rivals does not."""
    name = str(row.position[kind])
    if row.offline and not all(rival.offline for rival in contest):
        return f"{name} (offline)"
    return name


def _sentences(leads: list[_Lead], kind: str, axes: list[str]) -> str:
    """One for each leader where its lead is clear, and one for all the other settings."""

    def settings(some: list[_Lead]) -> str:
        if len(leads) == 1:
            return ""
        return " " + where([lead.row for lead in some], [lead.row for lead in leads], axes)

    def figures(some: list[_Lead]) -> str:
        margin = f"{value_range([lead.margins[0] for lead in some])} over {_second(some, kind)}"
        return f"{leads[0].row.metrics[LEAD_METRIC]:.1f}, {margin}" if len(leads) == 1 else margin

    sentences = []
    for name, own in grouped((lead for lead in leads if lead.is_clear), lambda lead: lead.name).items():
        sentences.append(f"{name} leads clearly in {LEAD_METRIC}{settings(own)} ({figures(own)}).")

    rest = [lead for lead in leads if not lead.is_clear]
    names = list(dict.fromkeys(lead.name for lead in rest))
    is_measured = any(lead.margins[0].is_measured for lead in leads)
    if len(names) > 1 and is_measured:
        place = settings(rest) if len(rest) < len(leads) else ""
        sentences.append(f"No {kind} leads clearly in {LEAD_METRIC}{place}.")
    elif len(names) > 1:
        sentences.append(f"{listed(names)} each have the highest {LEAD_METRIC} in some setting.")
    elif rest and all(lead.is_tied for lead in rest):
        sentences.append(f"{names[0]} is level with {_second(rest, kind)} in {LEAD_METRIC}{settings(rest)}.")
    elif rest:
        doubt = ", but no clear lead" if is_measured else ""
        sentences.append(f"{names[0]} has the highest {LEAD_METRIC}{settings(rest)} ({figures(rest)}){doubt}.")
    return " ".join(sentences)


def _second(leads: list[_Lead], kind: str) -> str:
    seconds = {lead.second for lead in leads}
    return seconds.pop() if len(seconds) == 1 else f"the next {kind}"
