"""Scores one sequence: the check of fit, the data set's rules, then TrackEval."""

from collections.abc import Mapping
from dataclasses import replace

from lbt_harness.contracts import Array, Sequence, Table, Truth
from lbt_harness.errors import InputError
from lbt_harness.scoring.by_class import score_classes
from lbt_harness.scoring.class_rules import score_by_class_rules
from lbt_harness.scoring.compared import Compared
from lbt_harness.scoring.feed import evaluate
from lbt_harness.scoring.fit import Subject, check_fit
from lbt_harness.scoring.fit.classes import DROP, Claims
from lbt_harness.scoring.protocol import prepared
from lbt_harness.setup.settings import Scoring
from lbt_harness.storage.records.scores import SequenceScore
from lbt_harness.storage.records.sequence import ProtocolRecord


def score_sequence(
    sequence: Sequence,
    truth: Truth,
    results: Table,
    indices: Array,
    subject: Subject | None,
    class_names: Mapping[int, str],
    options: Scoring,
    compared: Compared | None = None,
) -> SequenceScore:
    """Check the fit, apply the rules, and get TrackEval's raw results.

    `class_names` are those of the results' class numbers, if they have any. `compared` is filled in.
    """
    fit = check_fit(sequence, truth, results, indices, subject, options)
    claims = Claims(sequence, class_names, options.class_map or {})
    if options.class_map:
        results = results[~claims.claiming(results.classes, DROP)]
    checked = not options.as_is
    compared = compared or Compared()
    compared.indices = fit.indices
    try:
        if truth.protocol.by_class:
            score = score_by_class_rules(truth, results, fit.indices, claims, checked, compared)
        else:
            score = _score_together(truth, results, fit.indices, claims, checked, compared)
    except InputError as error:
        raise InputError(f"{sequence.name}: {error}") from error
    return replace(score, notes=fit.notes + score.notes)


def _score_together(
    truth: Truth, results: Table, indices: Array, claims: Claims, checked: bool, compared: Compared
) -> SequenceScore:
    """The rules are applied once, whatever the classes, and each class is scored on what they leave."""
    pairs, removed = prepared(truth, results, indices)
    if not len(pairs.truth):
        raise InputError("no ground truth is left to score in the frames that are kept")
    overall = evaluate(pairs, truth.protocol.iou)
    compared.all = [pairs]
    by_class = score_classes(pairs, truth, claims, checked, compared)
    return SequenceScore(
        all=overall,
        by_class=by_class,
        removed=removed,
        protocol=ProtocolRecord.of(truth.protocol),
        scored_frames=len(indices),
        notes=claims.unreachable(by_class.labelled_classes, pairs.results.classes),
    )
