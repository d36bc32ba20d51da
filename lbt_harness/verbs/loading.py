"""One sequence's results, as `score` and `inspect` load them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lbt_harness.contracts import Array, Sequence, Table, Truth
from lbt_harness.errors import InputError
from lbt_harness.formats import mot
from lbt_harness.formats.box_files import FORMATS
from lbt_harness.formats.boxes import BoxForm
from lbt_harness.formats.class_names import renumbered
from lbt_harness.formats.lookup import boxes_for, opened
from lbt_harness.formats.own_layout import as_stated
from lbt_harness.scoring.naming import reported_names
from lbt_harness.scoring.options import ScoreOptions
from lbt_harness.scoring.saved import SavedRun, SavedSequence
from lbt_harness.setup.sampling import Sample
from lbt_harness.setup.sources import load_truth
from lbt_harness.storage.records.scores import SequenceScore
from lbt_harness.storage.records.sequence import SampleRecord, ScoredSequenceRecord
from lbt_harness.storage.run_folder import TIDY_TRACKS

if TYPE_CHECKING:
    from lbt_harness.scoring.compared import Compared
    from lbt_harness.scoring.fit import Subject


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
        raise InputError(
            f"{sequence.name} has no ground truth; it belongs in gt/gt.txt, or --ground-truth names it; "
            f"it needs track ids, and {FORMATS}"
        )
    tracked = None
    if saved and isinstance(rows, Path):
        tracked = saved.sequence(rows, sequence.name)
    elif saved and isinstance(rows, Table):
        tracked = SavedSequence(saved.settings, saved.sequences[sequence.name])
    own = _in_own_layout(rows, sequence, options) if isinstance(rows, Path) and rows.is_file() else None
    if own is not None:
        table = own
    elif isinstance(rows, Table):
        table = rows
    elif isinstance(rows, Path):
        table = _read(rows, sequence, truth, options, tracked)
    else:
        extent = _extent(sequence, options)
        table = mot.results_from(mot.from_array(rows, "results", extent), extent)
    # Late, so that bad input is refused at once.
    from lbt_harness.scoring.fit import Subject
    from lbt_harness.scoring.fit.renumbered import in_source_numbers

    if not sequence.length_source and not options.split:  # Results past the last label are false.
        sequence.length = max(sequence.length, int(table.frames.max(initial=0)) + 1)
    class_names = table.class_names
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


def _in_own_layout(file: Path, sequence: Sequence, options: ScoreOptions) -> Table | None:
    table = sequence.results(file, options.first_frame)
    return None if table is None else as_stated(table, BoxForm(options.boxes, options.scale), file)


def _read(path: Path, sequence: Sequence, truth: Truth, options: ScoreOptions, tracked: SavedSequence | None) -> Table:
    extent = _extent(sequence, options)
    if tracked and path.name == TIDY_TRACKS:  # A sequence without tracks has no row in it.
        table = opened(path, sequence).part(sequence.name).results(extent)
        return renumbered(table, reported_names(tracked.record, tracked.settings.class_map))
    table = boxes_for(path, sequence, "results", chosen=1).results(extent, sequence)
    if path.is_dir():
        from lbt_harness.scoring.fit.image_size import in_pixels

        return in_pixels(table, truth.table, path)
    return table


def _extent(sequence: Sequence, options: ScoreOptions) -> mot.Extent:
    layout = options.boxes
    if layout is None and options.as_is:
        layout = "sizes"
    return mot.Extent.of(sequence, "--first-frame 0", options.first_frame, BoxForm(layout, options.scale, "--"))
