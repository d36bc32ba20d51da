"""Arranges runs for a table or a figure. A table's blocks, rows and columns are a figure's panels, lines and ticks."""

from dataclasses import dataclass

from lbt_harness.report.contests import detector_follows_tracker
from lbt_harness.report.grouping import AXES, Position, grouped, values_on, varying
from lbt_harness.report.rows import RESCUE, Row
from lbt_harness.report.wording import AXIS_NOUNS
from lbt_harness.storage.records.study import AxisValue


@dataclass(frozen=True)
class Line:
    position: Position
    rows: dict[AxisValue, Row]
    """By their value on the layout's axis, in its order."""


@dataclass(frozen=True)
class Panel:
    position: Position
    lines: list[Line]


@dataclass(frozen=True)
class Layout:
    along: str | None
    """The axis that varies within a line. Without one, each line is a single run, whose value is None."""
    values: list[AxisValue]
    line_axes: list[str]
    panel_axes: list[str]
    panels: list[Panel]

    @property
    def lines(self) -> list[Line]:
        return [line for panel in self.panels for line in panel.lines]


@dataclass(frozen=True)
class _Placed:
    """One run may stand in several places."""

    position: Position
    row: Row


def swept_axes(rows: list[Row]) -> list[str]:
    """Those of the rate, d and the threshold that have several values."""
    return varying((row.position for row in rows), AXIS_NOUNS)


def column_axis(rows: list[Row]) -> str | None:
    return next(iter(swept_axes(rows)), None)


def lay_out(rows: list[Row], along: str | None, panel_for_each_localizer: bool = False) -> Layout:
    """A line for each tracker and localizer, and a panel for each combination of whatever else varies."""
    placed = [_Placed(row.position, row) for row in rows]
    if along == "d":
        placed = _started_from_d_0(placed)
    if along in ("fps", "stride"):
        placed = _with_full_rate_references(placed)
    positions = [each.position for each in placed]

    line_axes = ["tracker"]
    if detector_follows_tracker(rows):
        line_axes += varying(positions, ["detector"])
    if not panel_for_each_localizer:
        line_axes += varying(positions, ["localizer"])
    panel_axes = varying(positions, (axis for axis in ("class", "sequence", *AXES) if axis not in (along, *line_axes)))
    values: list[AxisValue] = [None]
    if along:
        values = _in_order(along, {position[along] for position in positions})

    trackers = list(dict.fromkeys(position["tracker"] for position in positions))
    panels = []
    for in_panel in grouped(placed, lambda each: values_on(each.position, panel_axes)).values():
        in_lines = grouped(in_panel, lambda each: values_on(each.position, line_axes)).values()
        lines = [_line(in_line, along, values) for in_line in in_lines]
        lines.sort(key=lambda line: trackers.index(line.position["tracker"]))
        panels.append(Panel(in_panel[0].position, lines))
    return Layout(along, values, line_axes, panel_axes, _rescue_after_d_0(panels, panel_axes))


def _rescue_after_d_0(panels: list[Panel], axes: list[str]) -> list[Panel]:
    """The other panels keep the order of their runs."""
    places = {values_on(panel.position, axes): index for index, panel in enumerate(panels)}

    def place(panel: Panel) -> float:
        own = places[values_on(panel.position, axes)]
        if "d" not in axes or panel.position["d"] != RESCUE:
            return own
        return places.get(values_on({**panel.position, "d": 0}, axes), own) + 0.5

    return sorted(panels, key=place)


def _in_order(axis: str, values: set[AxisValue]) -> list[AxisValue]:
    """From the most frames or detections to the fewest. `d=auto` comes last."""
    places: dict[AxisValue, float] = {value: value for value in values if isinstance(value, int | float)}
    if RESCUE in values:
        places[RESCUE] = 0.5
    ordered = sorted(places, key=lambda value: places[value], reverse=axis == "fps")
    return [*ordered, *values.difference(ordered)]


def _line(placed: list[_Placed], along: str | None, values: list[AxisValue]) -> Line:
    by_value = {each.position[along] if along else None: each.row for each in placed}
    return Line(placed[0].position, {value: by_value[value] for value in values if value in by_value})


def _started_from_d_0(placed: list[_Placed]) -> list[_Placed]:
    """d=0 without rescue starts each line of its localizer. A plain run has none, so it starts all the online lines."""
    lines = grouped((each for each in placed if each.position["d"]), _kind_of_line).values()
    started = []
    for each in placed:
        own_lines = [line[0] for line in lines if _starts(each, line[0])]
        names = dict.fromkeys(line.position["localizer"] for line in own_lines)
        started += [_Placed({**each.position, "localizer": name}, each.row) for name in names] or [each]
    return started


def _kind_of_line(placed: _Placed) -> tuple[AxisValue, ...]:
    return values_on(placed.position, ("localizer", "role", "mode"))


def _starts(run: _Placed, line: _Placed) -> bool:
    if run.position["d"] or varying([run.position, line.position], ("role", "mode")):
        return False
    return run.row.localizer_label in (None, line.row.localizer_label)


def _with_full_rate_references(placed: list[_Placed]) -> list[_Placed]:
    """A run that keeps every frame is its own reference."""
    if all(each.row.axes.role != "reference" for each in placed):
        return placed
    full = [each for each in placed if each.row.keeps_every_frame and each.row.axes.role == "grid"]
    return placed + [_Placed({**each.position, "role": "reference"}, each.row) for each in full]
