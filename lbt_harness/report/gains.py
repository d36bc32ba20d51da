"""The findings that set each run against its counterpart: a baseline, a control, d=0, or the same run online."""

from collections.abc import Iterator

from lbt_harness.report.contests import Pair, contests, pairs
from lbt_harness.report.grouping import grouped, varying
from lbt_harness.report.layout import Layout, lay_out, swept_axes
from lbt_harness.report.results import Results
from lbt_harness.report.rows import RESCUE, Row
from lbt_harness.report.verdicts import verdicts
from lbt_harness.report.wording import in_mode, named
from lbt_harness.storage.records.study import INTERPOLATION, OFFLINE, ONLINE, AxisValue, Baseline


def against_baseline(results: Results) -> Iterator[str]:
    baseline = results.study.baseline
    if not baseline:
        return
    by_mode = {mode: own for mode, rows in _by_mode(results.pooled) if (own := pairs(rows, baseline))}
    if not by_mode:
        yield f"No run can be compared with {baseline.label}."
    for mode, own in by_mode.items():
        name = baseline.label
        if baseline.kind == "localizer" and mode == OFFLINE and own[0].against.coasts:
            name = INTERPOLATION
        yield _finding(results, mode, f"compared with {name}, {verdicts(results, own, baseline.kind)}")


def against_controls(results: Results) -> Iterator[str]:
    """Whether localizing does better than the same run without it, be that a control or a `coast` that was named."""
    for mode, rows in _by_mode(results.pooled):
        compared = []
        for contest in contests(rows, "localizer"):
            if control := next((row for row in contest if row.coasts), None):
                compared += [Pair(row, control) for row in contest if not row.coasts]
        if compared and results.study.baseline != Baseline("localizer", str(compared[0].against.localizer_label)):
            name = INTERPOLATION if mode == OFFLINE else "coasting"
            yield _finding(results, mode, f"compared with {name}, {verdicts(results, compared, 'localizer')}")


def trends(results: Results) -> Iterator[str]:
    """From the highest rate to the lowest, and from the least d to the greatest."""
    for axis in swept_axes(results.pooled):
        if axis == "threshold":
            continue
        for mode, rows in _by_mode(_trend_rows(results, axis)):
            if clauses := list(_trend(results, lay_out(rows, axis), axis)):
                yield _finding(results, mode, *clauses)


def against_online(results: Results) -> Iterator[str]:
    """What later frames give, and what a delay costs."""
    compared = []
    for contest in contests(results.pooled, "mode"):
        if online := next((row for row in contest if row.axes.mode == ONLINE), None):
            compared += [Pair(row, online) for row in contest if row is not online]
    for mode, own in grouped(compared, lambda pair: pair.row.axes.mode).items():
        other = "online" if mode == OFFLINE else "without it"
        yield _finding(results, mode, f"compared with the same runs {other}, {_changes(results, own)}")


def _trend(results: Results, layout: Layout, axis: str) -> Iterator[str]:
    """The whole change and then, if d=0 was run with rescue, its two parts."""
    values = [value for value in layout.values if value != RESCUE]
    first = values[0] if values else None
    later = [value for value in values[1:] if value != "auto"] or values[1:]
    last = later[-1] if later else None
    if whole := _steps(layout, first, last):
        yield f"at {named(axis, last)}, compared with {named(axis, first)}, {_changes(results, whole)}"
    if rescue := _steps(layout, 0, RESCUE):
        yield f"from rescue alone, at d=0, {_changes(results, rescue)}"
    if skipping := _steps(layout, RESCUE, last):
        ends = f"{named(axis, RESCUE)} to {named(axis, last)}"
        yield f"from skipping frames alone, {ends}, {_changes(results, skipping)}"


def _trend_rows(results: Results, axis: str) -> list[Row]:
    """The runs that were asked for and, along d, the controls at which their lines start."""
    rows = [row for row in results.pooled if row.axes.role == "grid"]
    if axis == "d":
        rows += [row for row in results.pooled if row.axes.role == "control" and row.axes.d == 0]
    return rows


def _steps(layout: Layout, start: AxisValue, end: AxisValue) -> list[Pair]:
    whole = [line.rows for line in layout.lines if start in line.rows and end in line.rows]
    return [Pair(rows[end], rows[start]) for rows in whole]


def _changes(results: Results, compared: list[Pair]) -> str:
    """By tracker, or by localizer if they alone vary."""
    subjects = varying((pair.row.position for pair in compared), ["tracker", "localizer"]) or ["tracker"]
    return verdicts(results, compared, subjects[0])


def _by_mode(rows: list[Row]) -> list[tuple[str, list[Row]]]:
    return list(grouped(rows, lambda row: row.axes.mode).items())


def _finding(results: Results, mode: str, *clauses: str) -> str:
    """A sentence for each clause. The first names the mode, unless all the runs are online."""
    first, *others = clauses
    if any(row.axes.mode != ONLINE for row in results.pooled):
        first = f"{in_mode(mode)}, {first}"
    return " ".join(f"{clause[0].upper()}{clause[1:]}." for clause in (first, *others))
