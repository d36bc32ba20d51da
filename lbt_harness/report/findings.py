"""The sentences that open a report. A difference is claimed only where `Difference.is_clear`."""

from collections.abc import Callable, Iterator

from lbt_harness.report import gains
from lbt_harness.report.captions import fitted_defaults
from lbt_harness.report.contests import contests
from lbt_harness.report.differences import FEW_VIDEOS, FEWEST_PHASES, FEWEST_VIDEOS
from lbt_harness.report.grouping import AXES, varying
from lbt_harness.report.leaders import leaders
from lbt_harness.report.results import Results
from lbt_harness.report.rows import LEAD_METRIC, MAIN_METRICS
from lbt_harness.report.wording import counted, in_mode, listed, named, place
from lbt_harness.storage.records.study import ONLINE

MOST_SETTINGS = 4


def findings(results: Results) -> list[str]:
    return [sentence for finder in FINDERS for sentence in finder(results)]


def _failures(results: Results) -> Iterator[str]:
    if failures := results.study.failures:
        trackers = listed(dict.fromkeys(failure.tracker for failure in failures))
        yield f"{counted(len(failures), 'cell')} of {trackers} failed. A run that lacks a cell is left out."


def _single_run(results: Results) -> Iterator[str]:
    rows = [row for row in results.pooled if row.axes.role == "grid"]
    if len(rows) == 1:
        figures = (f"{metric} {rows[0].metrics[metric]:.1f}" for metric in MAIN_METRICS)
        axes = rows[0].axes
        mode = "" if axes.mode == ONLINE else f", {in_mode(axes.mode)},"
        yield f"{axes.tracker}{mode} has {listed(figures)}."


def _best_thresholds(results: Results) -> Iterator[str]:
    sweeps = contests(results.pooled, "threshold")
    if not sweeps:
        return
    if len(sweeps) > MOST_SETTINGS:
        peaks = sorted(sweep[0].axes.threshold or 0 for sweep in sweeps)
        where = " to ".join(dict.fromkeys(named("threshold", peak) for peak in (peaks[0], peaks[-1])))
        where = f"at {where} in the {len(sweeps)} sweeps"
    else:
        others = [axis for axis in AXES if axis != "threshold"]
        axes = varying((sweep[0].position for sweep in sweeps), others) or ["tracker"]
        where = listed(
            f"at {named('threshold', best.axes.threshold)} for {place(best.position, axes)} "
            f"({best.metrics[LEAD_METRIC]:.1f})"
            for best, *_ in sweeps
        )
    yield f"The table's highest {LEAD_METRIC} is {where}. A threshold that is chosen from it is not held out."


def _evidence(results: Results) -> Iterator[str]:
    """What "clear" means here."""
    if len([row for row in results.pooled if row.axes.role != "reference"]) < 2:
        return
    videos = len(results.bootstrap.videos)
    phases = max(row.phases for row in results.pooled)
    if videos < FEWEST_VIDEOS and phases < FEWEST_PHASES:
        number = phases if phases > 1 else "no"
        yield f"With only {counted(videos, 'video')} and {number} phases, any of these differences may be chance."
        return
    tests = []
    if videos > 1:
        tests.append(f"its 95% interval over the {videos} videos excludes zero")
    if phases > 1:
        tests.append("it exceeds the sum of the two standard deviations over phases")
    sentence = f"A difference is called clear if {' and '.join(tests)}."
    if videos == 1:
        sentence += " One video says nothing of other footage."
    elif videos < FEW_VIDEOS:
        sentence += " So few videos make the intervals too narrow."
    yield sentence


FINDERS: tuple[Callable[[Results], Iterator[str]], ...] = (
    _failures,
    _single_run,
    leaders,
    gains.against_baseline,
    gains.against_controls,
    gains.trends,
    gains.against_online,
    _best_thresholds,
    _evidence,
    fitted_defaults,
)
"""In the order of their sentences. Each yields none if the study does not have what it speaks of."""
