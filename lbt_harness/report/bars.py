"""The figures with a bar for each run: a metric, and the time by stage."""

import numpy as np
from matplotlib.axes import Axes as Plot
from matplotlib.figure import Figure

from lbt_harness.report.grouping import naming_axes
from lbt_harness.report.labels import Labels, inches, wrapped
from lbt_harness.report.rows import STAGES, Row
from lbt_harness.report.styles import Styles

MOST_BARS = 40
STAGE_COLOURS = ("#80b1d3", "#fb8072", "#bebada", "#fdb462", "#8dd3c7", "#bdbdbd")
"""Paler than those that stand for trackers."""

# In inches.
BARS_WIDTH = 5.0
NAME_WIDTH = 4.5


def metric_bars(rows: list[Row], metric: str, styles: Styles, labels: Labels) -> Figure:
    figure, plot = _frame(rows, labels)
    values = [row.metrics[metric] for row in rows]
    deviations = [row.deviations.get(metric, 0) for row in rows]
    colours = [styles.of(row.position)["color"] for row in rows]
    bars = plot.barh(range(len(rows)), values, 0.7, xerr=deviations if any(deviations) else None, color=colours)
    plot.bar_label(bars, fmt="%.1f", padding=3)
    plot.margins(x=0.12)
    plot.set_xlabel(metric)
    return figure


def stage_bars(rows: list[Row], labels: Labels) -> Figure:
    figure, plot = _frame(rows, labels)
    stacked = np.zeros(len(rows))
    for stage, colour in zip(STAGES, STAGE_COLOURS, strict=True):
        milliseconds = np.array([1000 * row.seconds[stage] / row.frames for row in rows])
        if milliseconds.any():
            plot.barh(range(len(rows)), milliseconds, 0.7, left=stacked, color=colour, label=stage)
            stacked += milliseconds
    plot.set(xlabel="milliseconds a frame", xlim=(0, 1.03 * stacked.max()))
    figure.legend(loc="upper right", ncols=len(STAGES), handlelength=1, columnspacing=1)
    return figure


def _frame(rows: list[Row], labels: Labels) -> tuple[Figure, Plot]:
    """An empty plot with the runs' names. Its margins are in inches, and stay the same however many bars there are."""
    shown = naming_axes(row.position for row in rows)
    names = [wrapped(labels.name(row.position, shown), NAME_WIDTH) for row in rows]
    lines_a_bar = 1 + max(name.count("\n") for name in names)
    height = 1.1 + len(rows) * (0.09 + 0.16 * lines_a_bar)
    left = max(map(inches, names)) + 0.4
    width = left + BARS_WIDTH
    margins = {"left": left / width, "right": 0.98, "top": 1 - 0.35 / height, "bottom": 0.65 / height}
    figure = Figure((width, height))
    plot = figure.subplots(gridspec_kw=margins)
    plot.set_yticks(range(len(rows)), names)
    plot.set_ylim(len(rows) - 0.4, -0.6)
    plot.grid(axis="y", visible=False)
    figure.text(0.01, 0.05 / height, labels.footnote())
    return figure, plot
