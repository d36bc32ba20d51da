"""One sequence's scores for each class, in a form that lets every class be pooled over every sequence."""

import numpy as np

from lbt_harness.contracts import NO_CLASS, Array, Table, Truth
from lbt_harness.scoring.compared import Compared
from lbt_harness.scoring.feed import evaluate
from lbt_harness.scoring.fit.agreement import MATCH
from lbt_harness.scoring.fit.classes import NONE, Claims, truth_name
from lbt_harness.scoring.pairs import Pairs
from lbt_harness.storage.records.scores import ClassScores, Raw


def score_classes(pairs: Pairs, truth: Truth, claims: Claims, checked: bool, compared: Compared) -> ClassScores:
    """A result without a class counts for the class that it matches, and against every class if it matches none.

    `pairs` are what the protocol leaves for the score of all classes together. If
    `checked`, evidence is gathered on whether the results number their classes as the ground truth does.
    """
    sequence = claims.sequence
    protocol = truth.protocol
    given = pairs.results.classes

    is_matched, matched_class = matched_classes(pairs)
    classless = claims.claiming(given, NONE)
    against_all = classless & ~is_matched
    no_objects = np.zeros(len(pairs.truth), bool)

    classes: dict[str, Raw | None] = {}
    numbers = {truth_name(sequence, number): number for number in np.unique(pairs.truth.classes).tolist()}
    claimed = {claims.claim(number) for number in np.unique(given).tolist()} - {NONE}
    for name in [*numbers, *sorted(claimed - numbers.keys())]:
        objects = no_objects
        counted = claims.claiming(given, name) | against_all
        if name in numbers:
            objects = pairs.truth.classes == numbers[name]
            counted |= classless & is_matched & (matched_class == numbers[name])
        is_everything = objects.all() and counted.all()
        compared.classes[name] = pairs.keep(objects, counted)
        classes[name] = None if is_everything else evaluate(compared.classes[name], protocol.iou)
    of_no_class = pairs.keep(no_objects, against_all)
    compared.other_classes = [of_no_class]

    evidence = claims.evidence(given, given[is_matched], matched_class[is_matched]) if checked else []
    known = {*sequence.class_names, *np.unique(truth.scored().classes).tolist(), *_unscored(pairs.results, truth)}
    return ClassScores(
        classes=classes,
        other_classes=evaluate(of_no_class, protocol.iou),
        labelled_classes=list(numbers),
        known_classes=[truth_name(sequence, number) for number in sorted(known)],
        mapped_classes=sorted(claims.targets()),
        class_evidence=evidence,
    )


def matched_classes(pairs: Pairs) -> tuple[Array, Array]:
    """For each result, whether it matches an object, and the class of that object."""
    count = len(pairs.results)
    labelled = np.unique(pairs.truth.classes)
    if len(labelled) == 1:  # No choice between objects is needed, which saves an assignment in each frame.
        is_matched = Pairs(pairs.results, pairs.truth).best_ious() >= MATCH
        return is_matched, np.full(count, labelled[0])
    result_of_object = pairs.matched(MATCH)
    is_found = result_of_object >= 0
    matched_rows = result_of_object[is_found]
    is_matched = np.zeros(count, bool)
    is_matched[matched_rows] = True
    matched_class = np.zeros(count, np.int64)
    matched_class[matched_rows] = pairs.truth.classes[is_found]
    return is_matched, matched_class


def _unscored(results: Table, truth: Truth) -> list[int]:
    """The results' classes that the ground truth labels under the same numbers, and does not score."""
    if truth.protocol.classes is None:
        return []
    found = []
    for number in np.setdiff1d(results.classes, [NO_CLASS, *truth.protocol.classes]).tolist():
        pairs = Pairs(results[results.classes == number], truth.table[truth.table.classes == number])
        if (pairs.best_ious() >= MATCH).any():
            found.append(number)
    return found
