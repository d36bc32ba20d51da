"""A study's figures. Each is drawn only if the grid has what it shows."""

import io
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from lbt_harness.report.analysis import AXES, STAGES, Row, grouped
from lbt_harness.report.tables import varying

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31", "#7b3294", "#999999")
MARKERS = "osD^vP"
DASHES = {"grid": "-", "control": ":", "reference": "--"}
MOST_LINES, MOST_BARS = 40, 40
STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.markersize": 4,
}


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes
    pdf: bytes


def pictures(result: Mapping[str, Any], means: list[Row]) -> Iterator[Picture]:
    rows = [row for row in means if row["pooled"]]
    drawings = []
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # Of letters that the font lacks.
        if varying(rows, ("fps", "stride")):
            rate = "achieved_fps" if all(row["achieved_fps"] for row in rows) else "stride"
            label = "frames a second" if rate == "achieved_fps" else "stride"
            figure = _curves(rows, ("fps", "stride"), rate, label, ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "IDSW"))
            drawings.append(
                ("rate", "Each metric against frame rate. A band is one standard deviation over phases.", figure)
            )
        if any(row["d"] for row in rows):
            drawings.append(("period", "Accuracy against d, the frames between detections.", _against_d(rows, "place")))
            drawings.append(
                (
                    "speed",
                    "Accuracy against the whole pipeline's speed. Each point is marked with its d.",
                    _against_d(rows, "speed_fps"),
                )
            )
            drawings.append(
                (
                    "late",
                    "Misses to expect from objects that appear between detections, whatever the localizer.",
                    _late(result),
                )
            )
        if rows:
            drawings.append(
                (
                    "stages",
                    "Time by stage" + (f", for the first {MOST_BARS} runs." if len(rows) > MOST_BARS else "."),
                    _stages(rows[:MOST_BARS]),
                )
            )
        for name, caption, figure in drawings:
            yield Picture(name, caption, _saved(figure, "png"), _saved(figure, "pdf"))


def _saved(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(
        file,
        format=kind,
        dpi=150,
        **({"pil_kwargs": {"compress_level": 2}} if kind == "png" else {"metadata": {"CreationDate": None}}),
    )
    return file.getvalue()


def _name(row: Row, axes: list[str]) -> str:
    def part(axis: str) -> str:
        value = f"{row[axis]:g}" if isinstance(row[axis], float) else str(row[axis])
        return {"fps": f"{value} fps", "d": f"d={value}", "stride": f"1 in {value}", "threshold": f"score {value}"}.get(
            axis, value
        )[:40]

    return ", ".join(part(axis) for axis in axes if row[axis] not in (None, "grid"))


def _curves(rows: list[Row], along: tuple[str, ...], x: str, label: str, metrics: tuple[str, ...]) -> Figure:
    """A panel for each metric, and a line for each combination of the other axes. A control keeps its run's colour."""
    axes = ["tracker", *varying(rows, (axis for axis in AXES[1:] if axis not in along))]
    lines, tiers = list(grouped(rows, axes).values())[:MOST_LINES], len(metrics) // 3
    names = [_name(line[0], axes) for line in lines]
    across = min(len(lines), max(1, 130 // (8 + max(map(len, names)))))
    legend = 0.2 * -(-len(lines) // across) + 0.15
    figure = Figure((10, (height := 2.9 * tiers + legend)))
    panels = figure.subplots(
        tiers,
        3,
        gridspec_kw={
            "left": 0.06,
            "right": 0.98,
            "top": 1 - 0.3 / height,
            "bottom": (legend + 0.5) / height,
            "hspace": 0.36,
            "wspace": 0.22,
        },
    )
    families: dict[Any, int] = {}
    handles = []
    for line in lines:
        line, first = sorted(line, key=lambda row: row.get("place", row[x])), line[0]
        family = families.setdefault(
            tuple(first[axis] for axis in axes if axis not in ("role", "localizer")), len(families)
        )
        variant = (
            sorted({row["localizer"] or "" for row in rows if row["role"] == "grid"}).index(first["localizer"] or "")
            if first["role"] == "grid"
            else 0
        )
        shade = family * len({row["localizer"] for row in rows if row["role"] == "grid"}) + variant
        style: Any = {
            "color": COLOURS[shade % len(COLOURS)],
            "marker": MARKERS[shade % len(MARKERS)],
            "linestyle": DASHES[first["role"]],
        }
        handles.append(Line2D([], [], **style))
        for panel, metric in zip(panels.flat, metrics, strict=True):
            xs, ys, sd = (np.array([row.get(key, 0) for row in line]) for key in (x, metric, f"{metric}_sd"))
            panel.plot(xs, ys, **style)
            if sd.any():
                panel.fill_between(xs, ys - sd, ys + sd, color=style["color"], alpha=0.15, linewidth=0)
            for row in line if x == "speed_fps" else ():
                panel.annotate(
                    str(row["d"]),
                    (row[x], row[metric]),
                    (3, 3),
                    textcoords="offset points",
                    fontsize=7,
                    color=style["color"],
                )
    for panel, metric in zip(panels.flat, metrics, strict=True):
        panel.set(title=metric, xlabel=label)
        _ticks(panel, rows, x)
    figure.legend(handles, names, loc="lower center", ncols=across)
    return figure


def _ticks(panel: Any, rows: list[Row], x: str) -> None:
    values = sorted({row[x] for row in rows})
    if x == "place":
        panel.set_xticks(values, list({row[x]: str(row["d"]) for row in sorted(rows, key=lambda row: row[x])}.values()))
        return
    panel.set_xscale("log")
    if x == "speed_fps" or len(values) > 8:
        values = sorted({float(f"{value:.2g}") for value in np.geomspace(values[0], values[-1], 5)})
    panel.set_xticks(values, [f"{value:.0f}" if value >= 100 else f"{value:.3g}" for value in values])
    panel.xaxis.set_minor_locator(NullLocator())


def _against_d(rows: list[Row], x: str) -> Figure:
    """The plain run starts every localizer's line."""
    order = sorted({row["d"] for row in rows}, key=lambda d: np.inf if d == "auto" else d)
    lines = dict.fromkeys((row["localizer"], row["role"]) for row in rows if row["d"])
    starts = [
        row | {"localizer": name, "role": role}
        for row in rows
        if not row["d"]
        for name, role in lines
        if (role == "reference") == (row["role"] == "reference")
    ]
    placed = [row | {"place": order.index(row["d"])} for row in (*starts, *(row for row in rows if row["d"]))]
    label = "d" if x == "place" else "frames a second" + " (detections replayed)" * any(row["replayed"] for row in rows)
    return _curves(placed, ("d",), x, label, ("HOTA", "MOTA", "IDF1"))


def _late(result: Mapping[str, Any]) -> Figure:
    figure = Figure((6, 3))
    panel = figure.subplots(gridspec_kw={"bottom": 0.16, "top": 0.96})
    by_rate = {
        (run["config"]["fps"], run["config"]["stride"]): run["late_share"]
        for run in result["runs"]
        if "late_share" in run
    }
    for place, ((fps, stride), shares) in enumerate(by_rate.items()):
        label = f"{fps:g} fps" if fps else f"1 frame in {stride}" if stride else "every frame"
        panel.plot(
            [0, *map(int, shares)], [0, *shares.values()], marker="o", color=COLOURS[place % len(COLOURS)], label=label
        )
        panel.set_xticks([0, *map(int, shares)])
    panel.set(xlabel="d", ylabel="% of ground-truth boxes")
    panel.legend()
    return figure


def _stages(rows: list[Row]) -> Figure:
    names = [_name(row, ["tracker", *varying(rows, AXES[1:])]) for row in rows]
    figure = Figure((10, (height := 0.2 * len(rows) + 1)))
    left = min(0.05 + 0.007 * max(map(len, names)), 0.6)
    panel, start = (
        figure.subplots(gridspec_kw={"left": left, "right": 0.98, "top": 1 - 0.35 / height, "bottom": 0.5 / height}),
        np.zeros(len(rows)),
    )
    for stage, colour in zip(STAGES, COLOURS, strict=False):
        if (milliseconds := np.array([1000 * row[f"{stage}_seconds"] / row["frames"] for row in rows])).any():
            panel.barh(range(len(rows)), milliseconds, left=start, color=colour, label=stage)
            start += milliseconds
    panel.set_yticks(range(len(rows)), names)
    panel.set(xlabel="milliseconds a frame", ylim=(len(rows) - 0.4, -0.6), xlim=(0, 1.03 * start.max()))
    panel.grid(axis="y", visible=False)
    figure.legend(loc="upper right", ncols=len(STAGES))
    return figure
