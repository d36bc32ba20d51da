"""The checks of frames and pixels, in order. Classes are checked once all sequences are scored."""

from dataclasses import dataclass

from lbt_harness.contracts import Array, Sequence, Table, Truth
from lbt_harness.scoring.fit.coverage import require_coverage
from lbt_harness.scoring.fit.labelled import scored_frames
from lbt_harness.scoring.fit.lead import require_no_lead
from lbt_harness.scoring.fit.readings import require_best_reading
from lbt_harness.scoring.fit.subject import Subject
from lbt_harness.setup.settings import Scoring


@dataclass(frozen=True)
class Fit:
    indices: Array
    """The frames to score."""
    notes: list[str]
    """What was done to make the two sides fit."""


def check_fit(
    sequence: Sequence, truth: Truth, results: Table, indices: Array, subject: Subject | None, options: Scoring
) -> Fit:
    """Settle what is plain, and raise an `InputError` that names an option for what is not."""
    if not len(truth.table):
        return Fit(indices, [])
    notes = [f"ground truth: {note}" for note in truth.table.notes]
    if subject:
        notes += [f"{subject.kind}: {note}" for note in subject.table.notes]
    if subject and not options.as_is:
        notes += require_fit(sequence, truth, subject)
    indices, skipped = scored_frames(sequence, truth, results, indices, options)
    return Fit(indices, notes + skipped)


def require_fit(sequence: Sequence, truth: Truth, subject: Subject) -> list[str]:
    """The checks that need the subject alone. Returns any notes."""
    if not len(truth.table):
        return []
    require_no_lead(sequence, truth.table, subject)
    notes = require_best_reading(sequence, truth.table, subject)
    if subject.is_from_file:
        require_coverage(sequence, truth.scored(), subject)
    return notes
