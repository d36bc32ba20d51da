"""`events.csv`: a row for each event."""

import csv
import io
from collections.abc import Iterable, Iterator
from functools import cache

from lbt_harness.contracts import NO_CLASS
from lbt_harness.formats.spreadsheets import inert
from lbt_harness.inspection.differences import Shared
from lbt_harness.inspection.events import NONE, Kind
from lbt_harness.inspection.findings import Findings

COLUMNS = (
    "run",
    "sequence",
    "event",
    "frame",
    "time",
    "last_frame",
    "duration",
    "boxes",
    "class",
    "true_id",
    "track_id",
    "previous_track_id",
    "in_other_run",
)
_KINDS = [kind.name.lower() for kind in Kind]
_SHARED = {Shared.NO: "no", Shared.YES: "yes", Shared.UNKNOWN: ""}


def header_text() -> str:
    return _text([COLUMNS])


def events_text(findings: Findings, run_names: list[str]) -> str:
    return "".join(_text(_rows(findings, run, name)) for run, name in enumerate(run_names))


def _rows(findings: Findings, run: int, run_name: str) -> Iterator[list[object]]:
    events = findings.events[run]
    names = [inert(run_name), inert(findings.sequence.name)]
    true_ids = _id_cells(findings.true_ids())
    track_ids = _id_cells(findings.track_ids(run))
    shared = findings.shared[run].tolist() if findings.shared else [Shared.UNKNOWN] * len(events)

    @cache
    def class_cell(number: int, is_true: bool) -> object:
        name = findings.class_name(run, number, is_true)
        return "" if name in ("none", str(NO_CLASS)) else inert(name)

    for event, in_other_run in zip(events.tolist(), shared, strict=True):
        kind, frame, last_frame, time, seconds, boxes, number, identity, track, previous = event
        when = [frame + 1, f"{time:.3f}", last_frame + 1, f"{seconds:.3f}"]
        who = [class_cell(number, identity != NONE), true_ids[identity], track_ids[track], track_ids[previous]]
        yield [*names, _KINDS[kind], *when, boxes, *who, _SHARED[in_other_run]]


def _id_cells(ids: list[str]) -> dict[int, str]:
    """By the number of the identity or track."""
    return {NONE: "", **dict(enumerate(map(inert, ids)))}


def _text(rows: Iterable[Iterable[object]]) -> str:
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(rows)
    return file.getvalue()
