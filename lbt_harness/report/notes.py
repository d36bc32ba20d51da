"""The sentences at the end of a report: how the runs were made, and what their records say."""

from collections import defaultdict
from collections.abc import Iterator

from lbt_harness.report.grouping import AXES, Position, axis_text
from lbt_harness.report.rows import Row, timed
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.study import Axes

CONTENDED = "Times were taken while other cells ran; --jobs 1 avoids that."


def study_notes(runs: list[RunRecord], means: list[Row]) -> list[str]:
    """Each sentence once."""
    return [*_speed_notes(means), *dict.fromkeys(_cue_notes(means)), *recorded_notes(runs), *_tuning_notes(runs)]


def _speed_notes(rows: list[Row]) -> Iterator[str]:
    if any(row.replayed for row in rows):
        yield "Speeds are left out where detections were replayed. To time a detector, pass --no-cache."
    if any(row.contended for row in timed(rows)):
        yield CONTENDED


def _cue_notes(rows: list[Row]) -> Iterator[str]:
    for row in rows:
        if row.cues:
            yield f"{row.axes.tracker}: {row.cues}."


def _tuning_notes(runs: list[RunRecord]) -> Iterator[str]:
    if any(run.request.tuned for run in runs):
        yield "results.json has each run's tuned setting, under config.tuned."


def recorded_notes(runs: list[RunRecord]) -> Iterator[str]:
    """What the sequences' records say, with the runs and sequences that each sentence holds for."""
    cells: list[Position] = []
    cells_by_note: dict[str, list[Position]] = defaultdict(list)
    for run in runs:
        axes = Axes.of(run.request).by_name()
        for name, record in run.config.sequences.items():
            cell = axes | {"sequence": name}
            cells.append(cell)
            for note in record.notes:
                cells_by_note[note].append(cell)
    for note, noted in cells_by_note.items():
        yield f"{note.removesuffix('.')} ({_scope(noted, cells)})."


def _scope(noted: list[Position], cells: list[Position]) -> str:
    """The values that set the `noted` cells apart from the rest, such as `tracker=sort; fps=1, 2`."""
    parts = []
    for axis in ("sequence", *AXES):
        values = dict.fromkeys(cell[axis] for cell in noted)
        narrowed = [cell for cell in cells if cell[axis] in values]
        if len(narrowed) < len(cells):
            parts.append(f"{axis}={', '.join(map(axis_text, values))}")
            cells = narrowed
    if len(cells) > len(noted):
        parts.append("in some runs")
    return "; ".join(parts) or "in all runs"
