"""The figures that show a metric as curves: against the frame rate, d, the threshold and speed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes as Plot
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from lbt_harness.contracts import Array
from lbt_harness.report.grouping import axis_text, grouped
from lbt_harness.report.labels import Labels, inches, wrapped
from lbt_harness.report.layout import Layout, Line, Panel, lay_out
from lbt_harness.report.rows import RESCUE, Row
from lbt_harness.report.styles import LineStyle, Styles
from lbt_harness.storage.records.study import AxisValue

MOST_PANELS = 12
MOST_LINES = 10
"""In one panel, if its localizers could have a panel each."""
X_TITLES = {
    "fps": "frames a second",
    "stride": "stride",
    "d": "d, the frames between detections",
    "threshold": "score threshold",
}

# In inches.
WIDTHS = {1: 6.0, 2: 8.5, 3: 10.0}
"""Of a figure, by its panels in a tier."""
PLOT_HEIGHT = 2.6
LEFT_MARGIN = 0.7
RIGHT_MARGIN = 0.2
PANEL_GAP = 0.3
X_AXIS_HEIGHT = 0.6
LINE_HEIGHT = 0.17
TICK_GAP = 0.06


def curve_layout(rows: list[Row], along: str) -> Layout:
    layout = lay_out(rows, along)
    is_crowded = any(len(panel.lines) > MOST_LINES for panel in layout.panels)
    return lay_out(rows, along, panel_for_each_localizer=True) if is_crowded else layout


@dataclass(frozen=True)
class Curves:
    """Draws a layout: a panel for each of its panels, on one scale, above one legend."""

    layout: Layout
    styles: Styles
    labels: Labels

    def against_axis(self, metric: str) -> Figure:
        """With a tick at each value that was asked for."""
        figure, plots = self._frame(metric, X_TITLES[str(self.layout.along)])
        texts = [_tick_text(value) for value in self.layout.values]
        places, rotation = self._ticks(texts, plots[0].get_position().width * figure.get_figwidth())
        for plot, line in self._lines(plots):
            xs = np.array([places[value] for value in line.rows])
            _draw(plot, xs, list(line.rows.values()), metric, self.styles.of(line.position))
        for plot in plots:
            plot.set_xticks(list(places.values()), texts, rotation=rotation)
        return figure

    def against_speed(self, metric: str) -> Figure:
        """Each point is marked with its d."""
        figure, plots = self._frame(metric, "frames a second, of the whole pipeline")
        for plot, line in self._lines(plots):
            rows = list(line.rows.values())
            style = self.styles.of(line.position)
            _draw(plot, np.array([row.speed_fps for row in rows]), rows, metric, style)
            for row in rows:
                point = (row.speed_fps, row.metrics[metric])
                mark = axis_text(row.position["d"])
                plot.annotate(mark, point, (3, 3), textcoords="offset points", fontsize=7, color=style["color"])
        speeds = [row.speed_fps for line in self.layout.lines for row in line.rows.values()]
        ticks = sorted({float(f"{speed:.2g}") for speed in np.geomspace(min(speeds), max(speeds), 5)})
        for plot in plots:
            plot.set_xscale("log")
            plot.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            plot.xaxis.set_minor_locator(NullLocator())
        return figure

    @property
    def _panels(self) -> list[Panel]:
        return self.layout.panels[:MOST_PANELS]

    def _lines(self, plots: list[Plot]) -> Iterator[tuple[Plot, Line]]:
        for plot, panel in zip(plots, self._panels, strict=True):
            for line in panel.lines:
                # `d=auto` is no point on the way from one d to the next, so it is not joined to them.
                for part in grouped(line.rows.items(), lambda item: item[0] == "auto").values():
                    yield plot, Line(line.position, dict(part))

    def _frame(self, metric: str, x_title: str) -> tuple[Figure, list[Plot]]:
        """The empty panels with their titles, and the legend."""
        count = len(self._panels)
        columns = 2 if count == 4 else min(count, 3)
        tiers = math.ceil(count / columns)
        width = WIDTHS[columns]
        plot_width = (width - LEFT_MARGIN - RIGHT_MARGIN - PANEL_GAP * (columns - 1)) / columns
        names = [self.labels.name(panel.position, self.layout.panel_axes) for panel in self._panels]
        titles = [wrapped(name, plot_width) for name in names]
        title_height = 0.1 + LINE_HEIGHT * max(len(title.splitlines()) for title in titles)

        figure = Figure((width, PLOT_HEIGHT))
        positions = [line.position for panel in self._panels for line in panel.lines]
        legend_height = self.styles.add_legend(figure, positions, self.layout.line_axes, self.labels)
        tier_height = title_height + PLOT_HEIGHT + X_AXIS_HEIGHT
        height = tiers * tier_height + legend_height
        figure.set_figheight(height)

        plots: list[Plot] = []
        for index, title in enumerate(titles):
            tier, column = divmod(index, columns)
            left = LEFT_MARGIN + column * (plot_width + PANEL_GAP)
            bottom = height - (tier + 1) * tier_height + X_AXIS_HEIGHT
            first = plots[0] if plots else None
            box = (left / width, bottom / height, plot_width / width, PLOT_HEIGHT / height)
            plot = figure.add_axes(box, sharex=first, sharey=first, xlabel=x_title)
            plot.set_title(title, fontsize="medium")
            if column == 0:
                plot.set_ylabel(metric)
            else:
                plot.tick_params(labelleft=False)
            plots.append(plot)
        return figure, plots

    def _ticks(self, texts: list[str], width: float) -> tuple[dict[AxisValue, float], int]:
        """Where each value lies, and the angle of its text.

        Rates are on a log scale and thresholds on a linear one, unless their texts would touch. Then they are evenly
        spaced, as d always is.
        """
        values = self.layout.values
        even = np.arange(len(values), dtype=float)
        if self.layout.along == "fps":
            even = -even
        scaled = even
        if self.layout.along in ("fps", "stride"):
            scaled = np.log(np.array(values, float))
        elif self.layout.along == "threshold":
            scaled = np.array(values, float)

        text_widths = np.array([inches(text) for text in texts])
        needed = (text_widths[1:] + text_widths[:-1]) / 2 + TICK_GAP
        for xs in (scaled, even):
            if (0.9 * width * np.abs(np.diff(xs)) / np.ptp(xs) >= needed).all():
                return dict(zip(values, xs.tolist(), strict=True)), 0
        return dict(zip(values, even.tolist(), strict=True)), 90


def _tick_text(value: AxisValue) -> str:
    return "0+\nrescue" if value == RESCUE else axis_text(value)


def _draw(plot: Plot, xs: Array, rows: list[Row], metric: str, style: LineStyle) -> None:
    ys = np.array([row.metrics[metric] for row in rows])
    deviations = np.array([row.deviations.get(metric, 0) for row in rows])
    plot.plot(xs, ys, **style)
    if deviations.any():
        plot.fill_between(xs, ys - deviations, ys + deviations, color=style["color"], alpha=0.15, linewidth=0)
