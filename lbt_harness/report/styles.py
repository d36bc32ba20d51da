"""How each run is drawn, the same in all of a study's figures."""

from typing import Any, TypedDict

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lbt_harness.report.grouping import Position
from lbt_harness.report.labels import Labels, inches, wrapped
from lbt_harness.report.rows import Row

COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31", "#7b3294", "#999999"),
    *("#e7298a", "#66a61e", "#1f2f7a", "#a50f15", "#17becf", "#bcbd22", "#00441b", "#fb9a99", "#b39ddb", "#555555"),
)
"""The first seven are Okabe and Ito's, which readers who are colour-blind can tell apart."""
MARKERS = "osD^vPX"
DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
CONTROL_DASHES = ":"
NEUTRAL = "#444444"
MOST_ENTRIES = 40

# In inches.
HANDLE_WIDTH = 0.75
"""The room that an entry of a legend needs beside its text."""
LEGEND_MARGIN = 0.2


class LineStyle(TypedDict):
    """Keywords for Matplotlib."""

    color: str
    marker: str
    linestyle: Any
    fillstyle: Any


class Styles:
    """A colour and a marker for each tracker, and dashes for each localizer.

    In a study of one tracker, the colours tell the localizers apart too.
    """

    def __init__(self, rows: list[Row]) -> None:
        self._trackers = list(dict.fromkeys(row.position["tracker"] for row in rows))
        self._controls = {row.position["localizer"] for row in rows if row.coasts and row.axes.role == "control"}
        localizers = dict.fromkeys(row.position["localizer"] for row in rows if row.axes.localizer)
        self._localizers = sorted(localizers, key=lambda localizer: localizer in self._controls)

    def of(self, position: Position) -> LineStyle:
        index = self._trackers.index(position["tracker"])
        localizer = self._localizers.index(position["localizer"]) if position["localizer"] else 0
        if len(self._trackers) == 1:
            index = localizer
        is_control = position["localizer"] in self._controls
        return LineStyle(
            color=COLOURS[index % len(COLOURS)],
            marker=MARKERS[index % len(MARKERS)],
            linestyle=CONTROL_DASHES if is_control else DASHES[localizer % len(DASHES)],
            fillstyle="none" if is_control else "full",  # A point that stands alone shows no dashes.
        )

    def add_legend(self, figure: Figure, positions: list[Position], axes: list[str], labels: Labels) -> float:
        """For the lines at these `positions`, which `axes` name. Returns the inches that it needs at the bottom."""
        entries = self._entries(positions, axes, labels)
        title = labels.footnote()
        if len(entries) > MOST_ENTRIES:
            title = f"The first {MOST_ENTRIES} of {len(entries)} names. {title}"
            entries = entries[:MOST_ENTRIES]
        width = figure.get_figwidth() - 2 * LEGEND_MARGIN
        names = [wrapped(name, width - HANDLE_WIDTH) for name, _ in entries]
        columns = max(1, int(width // (max(map(inches, names)) + HANDLE_WIDTH)))
        handles = [Line2D([], [], **style) for _, style in entries]
        legend = figure.legend(handles, names, loc="lower center", ncols=columns, title=title or None, handlelength=2.6)
        return legend.get_window_extent().height / figure.dpi + 0.1

    def _entries(self, positions: list[Position], axes: list[str], labels: Labels) -> list[tuple[str, LineStyle]]:
        if len(self._trackers) == 1:
            return list({labels.name(position, axes): self.of(position) for position in positions}.items())
        trackers = {}
        localizers = {}
        for position in positions:
            name = labels.name(position, (axis for axis in axes if axis != "localizer"))
            trackers[name] = self.of({**position, "localizer": None})
            if position["localizer"]:
                style = self.of(position)
                style["color"] = NEUTRAL
                style["marker"] = MARKERS[0] if position["localizer"] in self._controls else ""
                localizers[labels.name(position, ["localizer"])] = style
        return [*trackers.items(), *localizers.items()]
