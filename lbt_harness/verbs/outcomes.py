"""From tracked sequences to the record of a run. `run` and `study` share these steps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lbt_harness.contracts import Array, Sequence, Truth
from lbt_harness.pipeline.tracked import Tracked
from lbt_harness.setup.address import CAMERA, Address
from lbt_harness.setup.choice import OWN_PACKAGE, Choice
from lbt_harness.setup.settings import Recipe
from lbt_harness.storage.records.base import Record
from lbt_harness.storage.records.run import Request, RunConfig, RunRecord
from lbt_harness.storage.records.scores import SequenceScore, Summary
from lbt_harness.storage.records.sequence import PluginRecord, SequenceRecord
from lbt_harness.storage.records.timing import RunTiming, Work
from lbt_harness.storage.results import versions
from lbt_harness.support.clock import CLOCK

if TYPE_CHECKING:
    from lbt_harness.scoring.fit import Subject

_NO_PLUGINS = {"tracker": None, "detector": None, "localizer": None, "embedder": (), "dataset": None}


@dataclass(frozen=True)
class Outcome(Record):
    """All that a run's record needs of one sequence."""

    record: SequenceRecord
    timing: Work
    score: SequenceScore | None
    """None without ground truth."""


def describe_request(recipe: Recipe, dataset: Choice, source: Path | None, first: Sequence) -> Request:
    return _request(recipe, PluginRecord.of(dataset), str(source.resolve()) if source else None, first)


def describe_camera_request(recipe: Recipe, address: Address) -> Request:
    reader = PluginRecord(CAMERA, CAMERA, OWN_PACKAGE, versions()[OWN_PACKAGE], {})
    return _request(recipe, reader, address.shown, None)


def _request(recipe: Recipe, dataset: PluginRecord, source: str | None, first: Sequence | None) -> Request:
    labels = recipe.settings.ground_truth
    return Request(
        settings=recipe.settings.model_copy(update=_NO_PLUGINS | {"ground_truth": labels and labels.resolve()}),
        source=source,
        dataset=dataset,
        tracker=PluginRecord.of(recipe.tracker),
        detector=PluginRecord.of(recipe.detector(first)),
        localizer=PluginRecord.of(recipe.localizer) if recipe.localizer else None,
        embedder=[PluginRecord.of(choice) for choice in recipe.embedders],
    )


def outcome_of(sequence: Sequence, truth: Truth | None, tracked: Tracked, indices: Array) -> Outcome:
    """If there is ground truth, the tracks are scored on the frames at `indices`."""
    start = CLOCK.now()
    record = tracked.record
    score = None
    if truth:
        from lbt_harness.scoring.sequence import score_sequence

        subject = _subject(tracked)
        score = score_sequence(sequence, truth, tracked.table, indices, subject, record.class_names, tracked.settings)
        notes = score.notes_after(record.notes)
        record = replace(record, protocol=score.protocol, scored_frames=score.scored_frames, notes=notes)
    seconds = tracked.work.seconds | {"score": CLOCK.now() - start}
    return Outcome(record, replace(tracked.work, seconds=seconds), score)


def _subject(tracked: Tracked) -> "Subject | None":
    """What may not fit the ground truth. Where boxes came from a file, that is checked and the tracker is not."""
    from lbt_harness.scoring.fit.subject import Subject, believed_in_run

    indices = tracked.sample.indices
    if tracked.stored_results is not None:
        return Subject("stored results", tracked.stored_results, indices, believed_in_run(tracked.settings))
    if tracked.stored_detections is not None:
        return Subject.detections(tracked.stored_detections, indices, tracked.settings)
    if tracked.record.detector.name == "truth":
        return None
    return Subject("tracks", tracked.table, indices)


def assemble(request: Request, outcomes: Mapping[str, Outcome]) -> RunRecord:
    """`outcomes` is by the name of the sequence."""
    records = {name: outcome.record for name, outcome in outcomes.items()}
    offline = sorted({step for record in records.values() for step in record.offline})
    return RunRecord(
        config=RunConfig(request=request, offline=offline, sequences=records, versions=versions()),
        summary=_summary(outcomes),
        timing=RunTiming.of({name: outcome.timing for name, outcome in outcomes.items()}),
    )


def _summary(outcomes: Mapping[str, Outcome]) -> Summary:
    """Every sequence is listed, with or without figures."""
    scores = {name: outcome.score for name, outcome in outcomes.items() if outcome.score}
    if not scores:
        return Summary(sequences=dict.fromkeys(outcomes), combined=None, classes={})
    from lbt_harness.scoring.pooling import summarise

    summary = summarise(scores)
    return replace(summary, sequences={name: summary.sequences.get(name) for name in outcomes})
