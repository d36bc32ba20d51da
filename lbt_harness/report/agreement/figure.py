"""Agreement against cost."""

from itertools import cycle

import matplotlib
from matplotlib.axes import Axes as Plot
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from lbt_harness.report.agreement import words
from lbt_harness.report.figures import STYLE, Picture, picture_of
from lbt_harness.report.grouping import grouped
from lbt_harness.report.labels import Labels, wrapped
from lbt_harness.report.styles import COLOURS, MARKERS, NEUTRAL
from lbt_harness.storage.records.agreement import Agreement, AgreementStudy, Setting

RATES = ("fps", "stride")
SIZE = (8.0, 4.2)
LEGEND_WIDTH = 1.8
"""Both in inches."""
MOST_MARKED = 40
"""With more points, their values of d would hide each other."""


def agreement_pictures(study: AgreementStudy) -> list[Picture]:
    agreement = study.agreement
    if len(agreement.settings) < 2:
        return []
    labels = Labels(study.all_runs)
    with matplotlib.rc_context(STYLE | labels.style):
        figure = Figure(SIZE, layout="constrained")
        plot = figure.subplots()
        legend = _draw_settings(plot, agreement, labels) | _draw_choice(plot, agreement)
        _label_axes(plot, agreement)
        names = [wrapped(name, LEGEND_WIDTH) for name in legend]
        figure.legend(list(legend.values()), names, loc="outside right upper", title=labels.footnote() or None)
        caption = f"Agreement with the densest run against cost. A point's number is its d. {labels.key()}"
        return [picture_of("agreement", None, caption.strip(), figure)]


def _draw_settings(plot: Plot, agreement: Agreement, labels: Labels) -> dict[str, Line2D]:
    """A colour for each rate, and a marker for each combination of plugins. Returns the legend's entries."""
    axes = words.naming_axes(agreement)
    rate_axes = [axis for axis in axes if axis in RATES]
    plugin_axes = [axis for axis in axes if axis not in (*RATES, "d")]

    def rate(setting: Setting) -> str:
        return labels.name(words.position(setting), rate_axes) or words.EVERY_FRAME

    def plugins(setting: Setting) -> str:
        return labels.name(words.position(setting), plugin_axes) or "d=0"

    colours = dict(zip(grouped(agreement.settings, rate), cycle(COLOURS)))
    markers = dict(zip(grouped(agreement.settings, plugins), cycle(MARKERS)))
    for (rate_name, plugin_names), line in grouped(
        agreement.settings, lambda each: (rate(each), plugins(each))
    ).items():
        line.sort(key=lambda setting: setting.combined.detected_frames)
        is_control = line[0].axes.role == "control"
        plot.plot(
            [setting.cost for setting in line],
            [setting.combined.agreement for setting in line],
            color=colours[rate_name],
            marker=markers[plugin_names],
            markersize=5,
            linestyle=":" if is_control else "-",
            linewidth=1,
        )
        if len(agreement.settings) <= MOST_MARKED:
            _mark_periods(plot, line, colours[rate_name], is_below=is_control)

    entries = {name: Line2D([], [], color=colour) for name, colour in colours.items()}
    if len(markers) > 1:
        entries |= {name: Line2D([], [], color=NEUTRAL, marker=each, linestyle="") for name, each in markers.items()}
    return entries


def _mark_periods(plot: Plot, line: list[Setting], colour: str, is_below: bool) -> None:
    offset = (0, -12) if is_below else (0, 6)
    for setting in line:
        point = (setting.cost, setting.combined.agreement)
        plot.annotate(str(setting.axes.d), point, offset, textcoords="offset points", ha="center", size=7, color=colour)


def _draw_choice(plot: Plot, agreement: Agreement) -> dict[str, Line2D]:
    assert agreement.cheapest
    least = plot.axhline(agreement.required, color=NEUTRAL, linestyle="--", linewidth=0.8)
    point = (agreement.cheapest.cost, agreement.cheapest.combined.agreement)
    (ring,) = plot.plot(*point, marker="o", markersize=11, fillstyle="none", color="black", linestyle="")
    return {f"agreement of {agreement.required:g}": least, "cheapest that keeps it": ring}


def _label_axes(plot: Plot, agreement: Agreement) -> None:
    what = "seconds" if agreement.cost_unit == "seconds" else "detector calls"
    plot.set(xscale="log", xlabel=f"cost, as a share of the densest run's {what}", ylabel="agreement", ylim=(0, 106))
    plot.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    plot.xaxis.set_minor_locator(NullLocator())
    plot.xaxis.set_major_formatter(FuncFormatter(lambda cost, _: f"{100 * cost:g}%"))
