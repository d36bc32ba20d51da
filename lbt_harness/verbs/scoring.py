"""`score`: results from any tool against ground truth, by TrackEval."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lbt_harness.contracts import Array, Sequence, Table, Truth
from lbt_harness.errors import InputError, UsageError
from lbt_harness.formats import mot
from lbt_harness.formats.boxes import BoxForm
from lbt_harness.formats.folders import results_file
from lbt_harness.scoring.options import ScoreOptions
from lbt_harness.scoring.own_layout import read_own_layout
from lbt_harness.scoring.saved import SavedRun, SavedSequence
from lbt_harness.setup.choice import Spec
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sampling import Sample
from lbt_harness.setup.sources import load_truth, open_source
from lbt_harness.storage.records.base import FORMAT, INLINE, Record
from lbt_harness.storage.records.scores import SequenceScore, Summary
from lbt_harness.storage.records.sequence import SampleRecord, ScoredSequenceRecord
from lbt_harness.storage.records.timing import ScoreTiming
from lbt_harness.storage.results import Result, versions
from lbt_harness.support.progress import progress_bar

if TYPE_CHECKING:
    from lbt_harness.scoring.compared import Compared
    from lbt_harness.scoring.fit import Subject

Rows = str | PathLike[str] | Array


@dataclass(frozen=True, kw_only=True)
class ScoreConfig(Record):
    options: ScoreOptions = field(metadata=INLINE)
    sequences: dict[str, ScoredSequenceRecord]
    versions: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class ScoreRecord(Record):
    """What `score --json` prints."""

    format: int = FORMAT
    config: ScoreConfig
    summary: Summary = field(metadata=INLINE)
    timing: ScoreTiming


def score(
    ground_truth: Rows,
    results: Rows,
    *,
    dataset: Spec | None = None,
    sequence: Iterable[str] = (),
    plugin: Iterable[Path | str] = (),
    progress: bool = False,
    **options: Any,
) -> Result[ScoreRecord]:
    """Score a result file, a folder of them, or an array of MOTChallenge rows, against a data set, a file or an array.

    `options` are those of `lbt-harness score`, such as `split="val-half"`, `fps=5` or `first_frame=0`. A saved run is
    scored on the sequences and frames that it tracked.
    """
    start = time.perf_counter()
    chosen = ScoreOptions.parse(options, "score")
    names = [sequence] if isinstance(sequence, str) else list(sequence)
    if isinstance(ground_truth, str | PathLike):
        _, sequences = open_source(Registry(plugin), Path(ground_truth), dataset, names)
    else:
        sequences = [_InMemory(ground_truth)]
    saved = SavedRun.beside(Path(results)) if isinstance(results, str | PathLike) else None
    if saved:
        chosen = saved.completed(chosen)
    if saved and not names:
        sequences = [each for each in sequences if each.name in saved.sequences] or sequences

    records = {}
    scores = {}
    paired = pair_with_results(sequences, results)
    with progress_bar("Scoring", len(paired), progress) as report:
        for each, rows in paired:
            records[each.name], scores[each.name] = load_results(each, rows, chosen, saved).score()
            report(len(scores))
    from lbt_harness.scoring.pooling import summarise

    summary = summarise(scores)
    config = ScoreConfig(options=chosen, sequences=records, versions=versions())
    frames = sum(record.sample.frames for record in records.values())
    timing = ScoreTiming(frames, seconds={"score": time.perf_counter() - start})
    return Result(ScoreRecord(config=config, summary=summary, timing=timing))


@dataclass(frozen=True)
class Loaded:
    """One sequence's results in the frame numbers of its ground truth, with all that scoring them takes."""

    sequence: Sequence
    truth: Truth
    table: Table
    sample: Sample
    subject: "Subject"
    class_names: dict[int, str]
    options: ScoreOptions
    notes: list[str]

    def score(self, compared: "Compared | None" = None) -> tuple[ScoredSequenceRecord, SequenceScore]:
        from lbt_harness.scoring.sequence import score_sequence

        score = score_sequence(
            self.sequence,
            self.truth,
            self.table,
            self.sample.indices,
            self.subject,
            self.class_names,
            self.options,
            compared,
        )
        record = ScoredSequenceRecord(
            sample=SampleRecord.of(self.sample),
            protocol=score.protocol,
            scored_frames=score.scored_frames,
            notes=score.notes_after(self.notes),
        )
        return record, score


def load_results(
    sequence: Sequence, rows: Path | Array | Table, options: ScoreOptions, saved: SavedRun | None
) -> Loaded:
    """A `Table` holds the tracks of `saved` on this sequence, as a study stores them."""
    truth = load_truth(sequence)
    if truth is None:
        raise InputError(f"{sequence.name} has no ground truth; it belongs in gt/gt.txt")
    own = read_own_layout(rows, sequence, options) if isinstance(rows, Path) else None
    if own is not None:
        table = own
    elif isinstance(rows, Table):
        table = rows
    else:
        table = _read(rows, sequence, options)
    # Late, so that bad input is refused at once.
    from lbt_harness.scoring.fit import Subject
    from lbt_harness.scoring.fit.renumbered import in_source_numbers

    if not sequence.length_source and not options.split:  # Results past the last label are false.
        sequence.length = max(sequence.length, int(table.frames.max(initial=0)) + 1)
    tracked = saved.sequence(rows) if saved and isinstance(rows, Path) else None
    if saved and isinstance(rows, Table):
        tracked = SavedSequence(saved.settings, saved.sequences[sequence.name])
    class_names = {} if own is None else dict(sequence.class_names)
    if tracked:
        options = options.model_copy(update={"class_map": tracked.class_map(options)})
        class_names = tracked.class_names(sequence, options.class_map)
    if tracked and tracked.is_of(sequence, options):
        sample = tracked.sample(sequence, options)
        notes = tracked.notes()
        is_as_saved = len(np.unique(table.ids)) == tracked.record.tracks
        subject = Subject("tracks" if is_as_saved else "results", table, sample.indices)
    else:
        sample = options.sample(sequence)
        table, notes = in_source_numbers(sequence, truth.table, table, sample, options)
        believed = options.believed()
        if own is not None:  # The layout says how frames are numbered.
            believed |= {"first_frame"}
        subject = Subject("results", table, sample.indices, believed, options.phase)
    return Loaded(sequence, truth, table, sample, subject, class_names, options, notes)


class _InMemory(Sequence):
    name = "sequence"

    def __init__(self, rows: Array) -> None:
        extent = mot.Extent(option="rows with 1 added to their frames")
        self.table = mot.truth_from(mot.from_array(rows, "ground truth", extent), extent)
        self.length = int(self.table.frames.max(initial=0)) + 1

    def truth(self) -> Truth:
        return Truth(self.table)


def pair_with_results(sequences: list[Sequence], results: Rows) -> list[tuple[Sequence, Path | Array]]:
    """Each sequence with its results. A single file or array can be for one sequence alone."""
    if not isinstance(results, str | PathLike):
        return [(_only(sequences), results)]
    path = Path(results)
    if not path.exists():
        raise UsageError(f"{results} does not exist")
    if path.is_dir():
        return [(each, each.results_file(path) or results_file(path, each.name)) for each in sequences]
    if held := [each for each in sequences if each.results_file(path)]:
        return [(each, path) for each in held]
    of_that_name = [each for each in sequences if each.name == path.stem]
    return [(_only(of_that_name or sequences), path)]


def _only(sequences: list[Sequence]) -> Sequence:
    if len(sequences) > 1:
        raise UsageError(
            f"the ground truth holds {len(sequences)} sequences; give a folder of results, or a --sequence"
        )
    return sequences[0]


def _read(rows: Path | Array, sequence: Sequence, options: ScoreOptions) -> Table:
    layout = options.boxes
    if layout is None and options.as_is:
        layout = "sizes"
    extent = mot.Extent(
        length=sequence.length if sequence.length_source else None,
        source=sequence.length_source or "",
        first_frame=1 if options.first_frame is None else options.first_frame,
        option="--first-frame 0",
        size=sequence.size,
        boxes=BoxForm(layout, options.scale, "--"),
    )
    if isinstance(rows, Path):
        return mot.read_results(rows, extent)
    return mot.results_from(mot.from_array(rows, "results", extent), extent)
