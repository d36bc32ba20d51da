"""A study's figures. Each is drawn only if the grid has what it shows."""

import io
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from lbt_harness.report.bars import MOST_BARS, metric_bars, stage_bars
from lbt_harness.report.curves import MOST_PANELS, Curves, curve_layout
from lbt_harness.report.grouping import grouped
from lbt_harness.report.labels import Labels
from lbt_harness.report.layout import swept_axes
from lbt_harness.report.results import Results
from lbt_harness.report.rows import MAIN_METRICS, SHOWN_METRICS, Row, timed
from lbt_harness.report.stamp import figure_name
from lbt_harness.report.styles import MARKERS, NEUTRAL, Styles
from lbt_harness.report.wording import AXIS_NOUNS
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.study import ONLINE
from lbt_harness.support.fonts import REMEDY

DPI = 150
KINDS = {"fps": "rate", "stride": "rate", "d": "period", "threshold": "threshold"}
"""What the files of the curves along each axis are called."""
STYLE: Any = {  # Matplotlib types its keys as literals.
    "font.size": 9,
    "text.parse_math": False,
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
    kind: str
    metric: str | None
    caption: str
    inches: float
    """Its width."""
    png: bytes
    pdf: bytes

    @property
    def name(self) -> str:
        return figure_name(self.kind, self.metric)


def pictures(results: Results) -> list[Picture]:
    labels = Labels(results.study.all_runs)
    with matplotlib.rc_context(STYLE | labels.style):
        drawn = list(_Drawing(results, labels).pictures())
    if undrawable := labels.undrawable():
        logging.getLogger(__name__).warning(
            "No font here can draw some labels, so the figures number them: %s. To see them, %s, delete the folder "
            "'figures' and repeat the command.",
            ", ".join(undrawable),
            REMEDY,
        )
    return drawn


class _Drawing:
    def __init__(self, results: Results, labels: Labels) -> None:
        self.results = results
        self.labels = labels
        self.styles = Styles(results.pooled)

    def pictures(self) -> Iterator[Picture]:
        by_mode = grouped(self.results.pooled, lambda row: row.axes.mode)
        rows = [row for of_mode in by_mode.values() for row in of_mode]  # So that a control's bar is near its run's.
        swept = swept_axes(rows)
        for axis in swept:
            if axis == swept[0]:
                yield from self._curves(rows, axis, SHOWN_METRICS)
            elif axis == "d":
                yield from self._curves(rows, axis, MAIN_METRICS)
        if not swept and len(rows) > 1:
            yield from self._bars(rows)
        if timed_rows := timed(rows):
            yield from self._speeds(timed_rows)
        runs = self.results.study.runs
        if any(row.axes.d and row.axes.mode == ONLINE for row in rows) and any(run.late_share for run in runs):
            caption = "Misses to expect online from objects that appear between detections, whatever the localizer."
            yield picture_of("late", None, caption, _late(runs))

    def _curves(self, rows: list[Row], axis: str, metrics: tuple[str, ...]) -> Iterator[Picture]:
        curves = Curves(curve_layout(rows, axis), self.styles, self.labels)
        remarks = ""
        if any(row.deviations for row in rows):
            remarks += " A band is one standard deviation over phases."
        if len(curves.layout.panels) > MOST_PANELS:
            remarks += f" These are the first {MOST_PANELS} of {len(curves.layout.panels)} panels."
        for metric in metrics:
            caption = f"{metric} against {AXIS_NOUNS[axis]}.{remarks}"
            yield self._labelled(KINDS[axis], metric, caption, curves.against_axis(metric))

    def _bars(self, rows: list[Row]) -> Iterator[Picture]:
        remarks = " A whisker is one standard deviation over phases." if any(row.deviations for row in rows) else ""
        for metric in MAIN_METRICS:
            figure = metric_bars(rows[:MOST_BARS], metric, self.styles, self.labels)
            yield self._labelled("runs", metric, f"{metric} of {_each_run(rows)}.{remarks}", figure)

    def _speeds(self, rows: list[Row]) -> Iterator[Picture]:
        if "d" in swept_axes(rows):
            curves = Curves(curve_layout(rows, "d"), self.styles, self.labels)
            for metric in MAIN_METRICS:
                caption = f"{metric} against speed. Each point is marked with its d."
                yield self._labelled("speed", metric, caption, curves.against_speed(metric))
        figure = stage_bars(rows[:MOST_BARS], self.labels)
        yield self._labelled("stages", None, f"Time by stage, for {_each_run(rows)}.", figure)

    def _labelled(self, kind: str, metric: str | None, caption: str, figure: Figure) -> Picture:
        """The caption gains the labels that drawing has numbered."""
        return picture_of(kind, metric, f"{caption} {self.labels.key()}".strip(), figure)


def _each_run(rows: list[Row]) -> str:
    return f"the first {MOST_BARS} runs" if len(rows) > MOST_BARS else "each run"


def picture_of(kind: str, metric: str | None, caption: str, figure: Figure) -> Picture:
    return Picture(kind, metric, caption, figure.get_figwidth(), _png(figure), _pdf(figure))


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=DPI, pil_kwargs={"compress_level": 2})
    return file.getvalue()


def _pdf(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="pdf", dpi=DPI, metadata={"CreationDate": None})
    return file.getvalue()


def _late(runs: list[RunRecord]) -> Figure:
    """A line for each frame rate."""
    by_rate = {
        (run.request.settings.fps, run.request.settings.stride): run.late_share for run in runs if run.late_share
    }
    figure = Figure((6, 3))
    panel = figure.subplots(gridspec_kw={"bottom": 0.16, "top": 0.96, "right": 0.97})
    for index, ((fps, stride), shares) in enumerate(by_rate.items()):
        periods = [0, *shares]
        marker = MARKERS[index % len(MARKERS)]
        panel.plot(periods, [0, *shares.values()], marker=marker, color=NEUTRAL, label=_rate_name(fps, stride))
        panel.set_xticks(periods)
    panel.set(xlabel="d", ylabel="% of ground-truth boxes")
    if len(by_rate) > 1:
        panel.legend()
    return figure


def _rate_name(fps: float | None, stride: int | None) -> str:
    if fps:
        return f"{fps:g} fps"
    if stride:
        return f"1 frame in {stride}"
    return "every frame"
