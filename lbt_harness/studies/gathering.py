"""From stored cells to a study's runs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from lbt_harness.setup.choice import Choice
from lbt_harness.setup.settings import Recipe
from lbt_harness.storage.records.run import DetectorFigures, Request, RunRecord, Tuned
from lbt_harness.storage.records.scores import Figures
from lbt_harness.storage.records.sequence import PluginRecord
from lbt_harness.studies.cell import Cell, chosen
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.store import CellRecord
from lbt_harness.verbs.outcomes import Outcome, assemble, describe_request


def gathered(grid: Grid, cells_by_run: list[list[Cell]], stored: Mapping[str, CellRecord]) -> list[RunRecord]:
    """The runs of which any cell has finished. `stored` is by key, and lacks the cells that failed."""
    runs = []
    for cells in cells_by_run:
        finished = {cell.sequence: stored[cell.key] for cell in cells if cell.key in stored}
        if finished:
            runs.append(_run(grid, cells, finished))
    return runs


def _run(grid: Grid, cells: list[Cell], finished: dict[str, CellRecord]) -> RunRecord:
    first = cells[0]
    recipe = Recipe(grid.registry, first.run.settings)
    request = describe_request(recipe, grid.dataset, grid.plan.source, grid.sequences[first.sequence])
    if tuned := first.run.tuned:
        request = _under_untuned_label(request, tuned)
    outcomes = {
        name: _relabelled(cell.outcome, chosen(recipe, grid.sequences[name])) for name, cell in finished.items()
    }
    run = assemble(replace(request, role=first.run.role), outcomes)
    if len(finished) < len(cells):  # A figure pooled over fewer sequences would mislead.
        run = replace(run, summary=replace(run.summary, combined=None, classes={}))
    if run.summary.combined:
        run = replace(run, late_share=_late_share(list(finished.values()), run.summary.combined))
    if request.settings.threshold is not None and grid.truths:
        run = replace(run, detector=_detector_figures(list(finished.values())))
    return run


def _under_untuned_label(request: Request, tuned: Tuned) -> Request:
    """So that a tracker's runs share a row, whatever each was tuned to. A joint network is its detector too."""
    tracker = replace(request.tracker, label=tuned.label)
    detector = tracker if request.detector == request.tracker else request.detector
    return replace(request, tracker=tracker, detector=detector, tuned=tuned)


def _relabelled(outcome: Outcome, choices: list[Choice]) -> Outcome:
    """Labels are in no key, so a cell may have been stored under others."""
    record = outcome.record
    _tracker, detector_choice, *_ = choices
    detector = PluginRecord.of(detector_choice)
    embedders = [PluginRecord.of(choice) for choice in choices if choice.entry.kind == "embedder"]
    embedders += record.embedders[len(embedders) :]  # The user's come first, and then the defaults.

    new_labels = {record.detector.label: detector.label}
    for old, new in zip(record.embedders, embedders, strict=False):
        new_labels[old.label] = new.label
    cues = {cue: new_labels.get(label, label) for cue, label in record.cues.items()}
    return replace(outcome, record=replace(record, detector=detector, embedders=embedders, cues=cues))


def _late_share(cells: list[CellRecord], combined: Figures) -> dict[int, float]:
    late: Counter[int] = Counter()
    for cell in cells:
        late.update(cell.late)
    true_boxes = combined.TP + combined.FN
    return {d: 100 * count / true_boxes for d, count in late.items()}


def _detector_figures(cells: list[CellRecord]) -> DetectorFigures:
    counts = [cell.detector for cell in cells if cell.detector]
    matched = sum(each.matched for each in counts)
    detections = sum(each.detections for each in counts)
    objects = sum(each.objects for each in counts)
    precision = matched / detections if detections else 1
    return DetectorFigures(precision=100 * precision, recall=100 * matched / max(objects, 1))
