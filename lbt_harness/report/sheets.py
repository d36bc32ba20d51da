"""A study's tables. Each is made only if the grid has what it shows."""

from collections.abc import Iterable

from lbt_harness.report.captions import OVER_PHASES, caption
from lbt_harness.report.contests import Pair, pairs
from lbt_harness.report.differences import FEW_VIDEOS
from lbt_harness.report.grouping import AXES, naming_axes
from lbt_harness.report.layout import column_axis, lay_out
from lbt_harness.report.pivots import Quantity, metric_quantity, pivots
from lbt_harness.report.results import Results
from lbt_harness.report.rows import LEAD_METRIC, MAIN_METRICS, SHOWN_METRICS, Row, by_class, over_phases, timed
from lbt_harness.report.tables import Block, Cell, Entry, Sheet, text
from lbt_harness.report.wording import named_at, signed

_PR_SENSES = (
    "integral: UA-DETRAC's, half the integral along the detector's precision-recall curve. mean: the LBT paper's, the "
    "plain mean over sequences and thresholds. They are different quantities. MT and ML are in percent."
)


def sheets(results: Results) -> list[Sheet]:
    """In the order of the report. Where every run has a failed cell, the sequences that finished are shown apart."""
    rows = results.pooled or results.means
    if not rows:
        return []
    lead, *others = _metrics(results, rows, SHOWN_METRICS)
    return [lead, *_differences(results), *_pr(results), *_classes(results), *_speeds(results), *others]


def _metrics(results: Results, rows: list[Row], metrics: Iterable[str], qualifier: str = "") -> list[Sheet]:
    layout = lay_out(rows, column_axis(rows))
    explanations = []
    if any(len(panel.lines) > 1 for panel in layout.panels):
        explanations.append(f"The best of each column{' in each block' if layout.panel_axes else ''} is in bold.")
    if any(row.deviations for row in rows):
        explanations.append(OVER_PHASES)
    if any(len(line.rows) < len(layout.values) for line in layout.lines):
        cause = "failed, or that the study does not have" if results.study.failures else "the study does not have"
        explanations.append(f"A dash stands for a run that {cause}.")
    quantities = [metric_quantity(metric) for metric in metrics]
    return pivots(layout, quantities, "accuracy", qualifier, caption(results, rows, *explanations))


def _classes(results: Results) -> list[Sheet]:
    rows = over_phases(by_class(results.study.all_runs))
    if not rows:
        return []
    metrics = [LEAD_METRIC] if column_axis(rows) else MAIN_METRICS
    return _metrics(results, rows, metrics, "of each class")


def _differences(results: Results) -> list[Sheet]:
    """Against the leader, only where there are intervals, without which the table would add nothing."""
    baseline = results.study.baseline
    has_intervals = len(results.bootstrap.videos) > 1
    compared = {pair.row.axes: pair for pair in pairs(results.pooled, baseline)}
    if not compared or not (baseline or has_intervals):
        return []
    rows = [pair.row for pair in compared.values()]
    if not baseline:
        leaders = {pair.against.axes for pair in compared.values()}
        rows = [row for row in results.pooled if row.axes in compared or row.axes in leaders]

    def quantity(metric: str) -> Quantity:
        def cell(row: Row) -> Cell:
            return _difference_cell(results, compared.get(row.axes), metric)

        return Quantity(metric, metric, cell)

    explanations = ["Each is the difference of the two pooled figures, before they are rounded."]
    if not baseline:
        explanations.append(f"The leader has the highest {LEAD_METRIC} under the same conditions.")
    if has_intervals:
        videos = len(results.bootstrap.videos)
        explanations.append(f"In brackets: its 95% paired bootstrap interval over the {videos} videos.")
        if videos < FEW_VIDEOS:
            explanations.append("So few videos make the intervals too narrow.")
    along = column_axis(rows)
    metrics = MAIN_METRICS if baseline or not along else [LEAD_METRIC]
    quantities = [quantity(metric) for metric in metrics]
    qualifier = f"against {baseline.label if baseline else 'the leader'}"
    sentences = caption(results, rows + [pair.against for pair in compared.values()], *explanations)
    return pivots(lay_out(rows, along), quantities, "accuracy", qualifier, sentences)


def _difference_cell(results: Results, pair: Pair | None, metric: str) -> Cell:
    if pair is None:
        return Cell("leader")
    difference = results.bootstrap.difference(pair.row, pair.against, metric)
    if difference.interval is None:
        return Cell(signed(difference.value))
    low, high = difference.interval
    return Cell(signed(difference.value), f"({signed(low)}, {signed(high)})")


def _speeds(results: Results) -> list[Sheet]:
    rows = timed(results.pooled)
    if not rows:
        return []
    speed = Quantity("Speed", None, lambda row: Cell(text(row.speed_fps)), best=max)
    explanation = "Frames a second, of the whole pipeline."
    return pivots(lay_out(rows, column_axis(rows)), [speed], "speed", "", caption(results, rows, explanation))


def _pr(results: Results) -> list[Sheet]:
    """A block for each sense."""
    sweeps = results.study.pr
    if not sweeps or not results.study.pr_table:
        return []
    axes = naming_axes([{**sweep.axes.by_name(), "phase": sweep.phase} for sweep in sweeps], (*AXES, "phase"))
    if not any(sweep.axes.role == "reference" for sweep in sweeps) and "role" in axes:
        axes.remove("role")  # The localizer tells a control from the rest.
    entries: dict[str, list[Entry]] = {}
    for sweep in sweeps:
        position = {**sweep.axes.by_name(), "phase": sweep.phase}
        names = [named_at(position, axis) for axis in axes]
        entries.setdefault(sweep.sense, []).append(Entry(names, [Cell(text(each)) for each in sweep.values.values()]))
    sheet = Sheet(
        title="PR metrics",
        caption=caption(results, results.pooled or results.means, _PR_SENSES),
        metric=None,
        block_headings=["sense"],
        name_headings=axes,
        columns=list(sweeps[0].values),
        blocks=[Block([sense], of_sense) for sense, of_sense in entries.items()],
    )
    return [sheet]
