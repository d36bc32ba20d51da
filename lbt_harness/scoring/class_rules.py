"""Scores a sequence whose protocol applies its rules to each class apart, as KITTI's and BDD100K's do."""

from collections import Counter
from dataclasses import replace

import numpy as np

from lbt_harness.contracts import NO_CLASS, Array, Table, Truth
from lbt_harness.errors import first_few
from lbt_harness.scoring.by_class import matched_classes
from lbt_harness.scoring.compared import Compared
from lbt_harness.scoring.feed import evaluate
from lbt_harness.scoring.fit.classes import NONE, Claims, truth_name
from lbt_harness.scoring.fit.numbering import STRAY_MATCHES
from lbt_harness.scoring.pairs import Pairs
from lbt_harness.scoring.pooling import pool
from lbt_harness.scoring.protocol import prepared
from lbt_harness.storage.records.scores import ClassEvidence, ClassScores, Raw, SequenceScore
from lbt_harness.storage.records.sequence import ProtocolRecord

CLASSLESS = "results without a class count for the class that they match, and the main figures disregard class"


def score_by_class_rules(
    truth: Truth, results: Table, indices: Array, claims: Claims, checked: bool, compared: Compared
) -> SequenceScore:
    """The score of all objects is that of the classes pooled, unless some results have no class.

    If `checked`, evidence is gathered on whether the results number their classes as the ground truth does.
    """
    protocol = truth.protocol
    numbers = {truth_name(claims.sequence, number): number for number in protocol.classes or ()}
    scored = in_true_numbers(results, claims, numbers)
    labelled = np.unique(truth.scored().classes)
    notes = claims.unreachable([name for name, number in numbers.items() if number in labelled], results.classes)
    notes += _foreign_names(results, claims)

    overall = None
    removed: Counter[str] = Counter()
    classless = scored[scored.classes == NO_CLASS]
    matched_class = np.empty(0, np.int64)
    is_matched = np.empty(0, bool)
    if len(classless):
        pairs, removed_of_all = prepared(truth, scored, indices)
        overall = evaluate(pairs, protocol.iou)
        compared.all = [pairs]
        is_classless = pairs.results.classes == NO_CLASS
        classless = pairs.results[is_classless]
        is_matched, matched_class = (column[is_classless] for column in matched_classes(pairs))
        notes.append(CLASSLESS)

    classes: dict[str, Raw] = {}
    for name, number in numbers.items():
        own = Table.join([scored[scored.classes == number], classless[~is_matched | (matched_class == number)]])
        class_pairs, removed_of_class = prepared(truth, own, indices, for_class=number)
        classes[name] = evaluate(class_pairs, protocol.iou)
        compared.classes[name] = class_pairs
        removed.update(removed_of_class)
    nothing = Pairs(truth.table[:0], scored[:0])
    compared.other_classes = [nothing]
    if overall is None:
        compared.all = list(compared.classes.values())

    known = {*claims.sequence.class_names, *numbers.values()}
    by_class = ClassScores(
        classes=dict(classes),
        other_classes=evaluate(nothing, protocol.iou),
        labelled_classes=list(numbers),
        known_classes=[truth_name(claims.sequence, number) for number in sorted(known)],
        mapped_classes=sorted(claims.targets()),
        class_evidence=_evidence(truth, results, indices, claims) if checked else [],
        class_groups={
            group: [truth_name(claims.sequence, number) for number in members]
            for group, members in protocol.groups.items()
        },
    )
    return SequenceScore(
        all=overall or pool(classes.values()),
        by_class=by_class,
        removed=removed_of_all if overall else dict(removed),
        protocol=ProtocolRecord.of(protocol),
        scored_frames=len(indices),
        notes=notes,
    )


def in_true_numbers(results: Table, claims: Claims, numbers: dict[str, int]) -> Table:
    """The results that claim one of the classes in `numbers`, or none, with the ground truth's numbers for them."""
    classes = np.full(len(results), NO_CLASS)
    kept = claims.claiming(results.classes, NONE)
    for name, number in numbers.items():
        claiming = claims.claiming(results.classes, name)
        classes[claiming] = number
        kept |= claiming
    return replace(results, classes=classes)[kept]


def _foreign_names(results: Table, claims: Claims) -> list[str]:
    """A note for the results' named classes that the data set does not have, since one may be misspelt."""
    known = {name.lower() for name in claims.sequence.class_names.values()} | {NONE}
    named = [number for number in np.unique(results.classes).tolist() if number in claims.names]
    foreign = sorted({claims.claim(number) for number in named} - known)
    if not foreign:
        return []
    return [f"results of classes that the benchmark lacks are passed over: {first_few(foreign)}"]


def _evidence(truth: Truth, results: Table, indices: Array, claims: Claims) -> list[ClassEvidence]:
    """A class that lies on nothing does no harm here, and one that has the data set's own name is not in doubt."""
    true_names = {name.lower() for name in claims.sequence.class_names.values()}
    if all(claims.called(number) in true_names for number in np.unique(results.classes).tolist()):
        return []
    pairs = Pairs(truth.scored(), results[np.isin(results.frames, indices)])
    is_matched, matched_class = matched_classes(pairs)
    given = pairs.results.classes
    evidence = claims.evidence(given, given[is_matched], matched_class[is_matched])
    return [each for each in evidence if sum(each.matches.values()) > STRAY_MATCHES * each.boxes]
