"""The findings that say where a run's gain or loss comes from: localizing, rescue, fewer frames, or later frames."""

from collections.abc import Iterator

from lbt_harness.report.contests import Pair, contests
from lbt_harness.report.grouping import grouped, varying
from lbt_harness.report.layout import Layout, lay_out, swept_axes
from lbt_harness.report.results import Results
from lbt_harness.report.rows import RESCUE, Row
from lbt_harness.report.verdicts import verdicts
from lbt_harness.report.wording import in_mode, named
from lbt_harness.storage.records.study import OFFLINE, ONLINE, AxisValue, Baseline


def against_controls(results: Results) -> Iterator[str]:
    """Whether localizing does better than the same run without it, be that a control or a `coast` that was named."""
    for mode, rows in _by_mode(results.pooled):
        compared = []
        for contest in contests(rows, "localizer"):
            if control := next((row for row in contest if row.coasts), None):
                compared += [Pair(row, control) for row in contest if not row.coasts]
        if compared and results.study.baseline != Baseline("localizer", str(compared[0].against.localizer_label)):
            name = "interpolation" if mode == OFFLINE else "coasting"
            yield _sentence(results, mode, f"compared with {name}, {verdicts(results, compared, 'localizer')}")


def rescue(results: Results) -> Iterator[str]:
    for mode, rows in _by_mode(_trend_rows(results, "d")):
        if compared := _steps(lay_out(rows, "d"), 0, RESCUE):
            yield _sentence(results, mode, f"from rescue alone, at d=0, {_changes(results, compared, 'localizer')}")


def trends(results: Results) -> Iterator[str]:
    """From the highest rate to the lowest, and from the least d to the greatest."""
    for axis in swept_axes(results.pooled):
        if axis == "threshold":
            continue
        for mode, rows in _by_mode(_trend_rows(results, axis)):
            for clause in _trend(results, lay_out(rows, axis), axis):
                yield _sentence(results, mode, clause)


def against_online(results: Results) -> Iterator[str]:
    """What later frames give, and what a delay costs."""
    compared = []
    for contest in contests(results.pooled, "mode"):
        if online := next((row for row in contest if row.axes.mode == ONLINE), None):
            compared += [Pair(row, online) for row in contest if row is not online]
    for mode, own in grouped(compared, lambda pair: pair.row.axes.mode).items():
        other = "online" if mode == OFFLINE else "without it"
        yield _sentence(results, mode, f"compared with the same runs {other}, {_changes(results, own)}")


def _trend(results: Results, layout: Layout, axis: str) -> Iterator[str]:
    """A line that has d=0 with rescue is measured from there, so that its two ends differ in d alone."""
    first, *others = (value for value in layout.values if value != RESCUE)
    if not others:
        return
    last = next((value for value in reversed(others) if value != "auto"), others[-1])
    from_rescue = _steps(layout, RESCUE, last)
    measured = {pair.row.axes for pair in from_rescue}
    from_first = [pair for pair in _steps(layout, first, last) if pair.row.axes not in measured]
    for start, compared in ((RESCUE, from_rescue), (first, from_first)):
        if compared:
            subject = "localizer" if from_rescue and from_first else "tracker"
            yield f"at {named(axis, last)}, compared with {named(axis, start)}, {_changes(results, compared, subject)}"


def _trend_rows(results: Results, axis: str) -> list[Row]:
    """The runs that were asked for and, along d, the controls at which their lines start."""
    rows = [row for row in results.pooled if row.axes.role == "grid"]
    if axis == "d":
        rows += [row for row in results.pooled if row.axes.role == "control" and row.axes.d == 0]
    return rows


def _steps(layout: Layout, start: AxisValue, end: AxisValue) -> list[Pair]:
    whole = [line.rows for line in layout.lines if start in line.rows and end in line.rows]
    return [Pair(rows[end], rows[start]) for rows in whole]


def _changes(results: Results, compared: list[Pair], subject: str = "tracker") -> str:
    """By tracker or else by localizer. `subject` is the one to name if neither varies."""
    subjects = varying((pair.row.position for pair in compared), ["tracker", "localizer"])
    return verdicts(results, compared, subjects[0] if subjects else subject)


def _by_mode(rows: list[Row]) -> list[tuple[str, list[Row]]]:
    return list(grouped(rows, lambda row: row.axes.mode).items())


def _sentence(results: Results, mode: str, clause: str) -> str:
    """It names the mode, unless all the runs are online."""
    if any(row.axes.mode != ONLINE for row in results.pooled):
        clause = f"{in_mode(mode)}, {clause}"
    return f"{clause[0].upper()}{clause[1:]}."
