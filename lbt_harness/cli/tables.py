"""Results on the terminal. Users' text is never read as markup."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lbt_harness.report.rows import Value
from lbt_harness.report.tables import text
from lbt_harness.storage.records.run import Request, RunRecord
from lbt_harness.storage.records.scores import Summary
from lbt_harness.storage.records.sequence import SampleRecord, ScoredSequenceRecord, SequenceRecord
from lbt_harness.storage.records.study import localizer_name
from lbt_harness.storage.records.timing import Quantiles, Timing
from lbt_harness.storage.results import Result, to_json

if TYPE_CHECKING:
    from lbt_harness.verbs.scoring import ScoreRecord

COLUMNS = ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "FP", "FN", "IDSW")
WIDEST = 160
"""The columns that a table may take, where it must not be folded."""

Records = Mapping[str, SequenceRecord | ScoredSequenceRecord]


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[Value]], title: str = "", notes: Iterable[str] = ()
) -> None:
    rows = list(rows)
    numeric = [any(isinstance(row[column], int | float) for row in rows) for column in range(len(header))]
    table = empty_table(header, numeric)
    for row in rows:
        cells = [Text(text(value)) for value in row]
        table.add_row(*cells, style="bold" if row[0] == "combined" else None)
    print_table(table, title, notes)


def empty_table(header: Sequence[str], numeric: Sequence[bool]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name, is_numeric in zip(header, numeric, strict=True):
        table.add_column(Text(name), justify="right" if is_numeric else "left", overflow="fold")
    return table


def print_table(table: Table, title: str, notes: Iterable[str]) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    has_figures = any(column.justify == "right" for column in table.columns)
    if has_figures or not console.is_terminal:  # Figures are never folded.
        needed = console.measure(table, options=console.options.update_width(WIDEST)).maximum
        console.width = max(console.width, needed)
    if title:
        console.print(title, style="bold", soft_wrap=True)
    console.print(table)
    for note in notes:
        console.print(note, style="dim", soft_wrap=True)


def show_result(result: "Result[RunRecord] | Result[ScoreRecord]", as_json: bool) -> None:
    record = result.record
    if as_json:
        click.echo(to_json(result, indent=2))
    elif isinstance(record, RunRecord):
        _show_run(record)
    else:
        notes = _score_notes(record.config.options.split, record.config.sequences, record.summary)
        _show_figures(record.summary, "", notes)


def _show_run(run: RunRecord) -> None:
    records = run.config.sequences
    title = _title(run.request)
    notes = [*_run_notes(run), *_score_notes(run.request.settings.split, records, run.summary)]
    if run.summary.combined:
        _show_figures(run.summary, title, notes)
    else:
        rows: list[list[Value]] = [[name, record.sample.frames, record.tracks] for name, record in records.items()]
        show_table(["Sequence", "Frames", "Tracks"], rows, title, notes)


def _show_figures(summary: Summary, title: str, notes: Iterable[str]) -> None:
    lines = list(summary.sequences.items())
    if len(lines) > 1:
        lines.append(("combined", summary.combined))
    lines += [(f"  {name}", figures) for name, figures in summary.classes.items()]
    lines += [(f"  {name} (group)", figures) for name, figures in (summary.class_groups or {}).items()]
    if summary.class_averaged:
        lines.append(("class-averaged", summary.class_averaged))
        lines.append(("detection-averaged", summary.detection_averaged))
    rows = []
    for name, figures in lines:
        values = [getattr(figures, column) if figures else None for column in COLUMNS]
        rows.append([name, *values])
    show_table(["Sequence", *COLUMNS], rows, title, notes)


def _title(request: Request) -> str:
    detector = "its own" if request.detector == request.tracker else request.detector.label
    title = f"{request.tracker.label} on {detector} detections"
    if request.settings.live:
        title += f", live with {localizer_name(request)}"
    elif request.localizer:
        title += f", LBT {request.settings.lbt.typed} with {localizer_name(request)}"
    return title


def _run_notes(run: RunRecord) -> Iterator[str]:
    timing = run.timing.total
    stages = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in timing.seconds.items() if seconds >= 0.005)
    yield f"{timing.frames} frames at {timing.fps:,.1f} fps, {timing.detected_share:.0%} of them detected."
    if timing.latency:
        yield from _live_notes(timing, timing.latency)
    yield f"Seconds: {stages or 'under 0.01'}."
    if timing.replayed:
        yield "Detections were replayed, so this rate is no measure of a speed-up."
    if run.config.offline:
        yield f"Offline: {' and '.join(run.config.offline)} looked at later frames."

    records = run.config.sequences.values()
    score_mappings = [str(record.plugin_notes.get("scores", "raw")) for record in records]
    for mapping in dict.fromkeys(score_mappings):
        if mapping != "raw":
            yield f"Scores: {mapping}."
    for remark in run.remarks:
        yield f"Tracker: {remark}."
    cues = [pair for record in records for pair in record.cues.items()]
    for cue, source in dict.fromkeys(cues):
        yield f"Cue: {cue} from {source}."


def _live_notes(timing: Timing, latency: Quantiles) -> Iterator[str]:
    milliseconds = (
        f"{1000 * latency.median:.0f} ms at the median and {1000 * latency.p95:.0f} ms at the 95th percentile"
    )
    yield f"Frames dropped: {timing.dropped:,}. From capture to answer took {milliseconds}."
    if timing.detection_delay:
        yield f"Detections came {timing.detection_delay.median:.2f} s late at the median."


def _score_notes(split: str | None, records: Records, summary: Summary) -> Iterator[str]:
    if split:
        yield f"Split: {split}."
    rates = [_kept(record.sample) for record in records.values() if record.sample.stride > 1]
    if rates:
        yield f"Kept {', '.join(dict.fromkeys(rates))}."
    yield from _sequence_notes(records)
    protocols = [record.protocol.name for record in records.values() if record.protocol]
    if protocols:
        removed = _removed_boxes(summary)
        ending = f"; they removed {removed} boxes." if removed else "."
        yield f"Scored by the rules: {', '.join(dict.fromkeys(protocols))}{ending}"


def _kept(sample: SampleRecord) -> str:
    kept = f"1 frame in {sample.stride}"
    if sample.fps:
        kept += f" ({sample.fps:.3g} fps)"
    return kept


def _removed_boxes(summary: Summary) -> int:
    return sum(sum(figures.removed.values()) for figures in summary.sequences.values() if figures and figures.removed)


def _sequence_notes(records: Records) -> Iterator[str]:
    """Each note once, with the sequences that it holds for."""
    for note in dict.fromkeys(note for record in records.values() for note in record.notes):
        names = [name for name, record in records.items() if note in record.notes]
        holds_for_all = len(records) > 1 and len(names) == len(records)
        subject = "All sequences" if holds_for_all else ", ".join(names)
        full_stop = "" if note.endswith("?") else "."
        yield f"{subject}: {note}{full_stop}"
