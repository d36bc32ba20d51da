"""A data set's rules, applied before TrackEval sees anything."""

import logging
from dataclasses import asdict
from typing import Any

import numpy as np

from lbt_harness.contracts import NO_CLASS, Array, Sequence, Table, Truth
from lbt_harness.errors import InputError
from lbt_harness.scoring.feed import evaluate
from lbt_harness.scoring.pairs import Pairs
from lbt_harness.scoring.regions import mostly_inside


def prepared(truth: Truth, results: Table, indices: Array) -> tuple[Pairs, dict[str, int]]:
    """What is scored on the frames at `indices`, and how many results each rule removed."""
    protocol = truth.protocol
    table, results = (each[np.isin(each.frames, indices)] for each in (truth.table, results))
    ignored = mostly_inside(results.boxes, truth.ignored_regions)
    if not protocol.distractors:
        table = table[truth.counts(table)]
    pairs = Pairs.between(table, results)
    distracted = pairs.claimed_by(np.isin(table.classes, protocol.distractors))
    wanted = truth.counts(table) & ~mostly_inside(table.boxes, truth.ignored_regions)
    return pairs.keep(wanted, ~distracted & ~ignored), {
        "distractors": int(distracted.sum()),
        "ignored_regions": int(ignored.sum()),
    }


def detector_counts(truth: Truth, detections: Table, indices: Array) -> dict[str, int]:
    """For the detector's own precision and recall on the frames at `indices`."""
    pairs = prepared(truth, detections, indices)[0]
    return {
        "matched": int((pairs.matched(truth.protocol.iou) >= 0).sum()),
        "detections": len(pairs.results),
        "objects": len(pairs.truth),
    }


def score_sequence(
    sequence: Sequence, truth: Truth, results: Table, indices: Array, same_classes: bool = True
) -> dict[str, Any]:
    """TrackEval's raw results for all objects, and by class if there are several. They can be stored, and pooled.

    `same_classes` is false if the results number their classes in another way than the ground truth.
    """
    pairs, removed = prepared(truth, results, indices)
    if not len(pairs.truth):
        raise InputError(f"{sequence.name}: no ground truth is left to score in the frames that are kept")
    if len(pairs.results) and (pairs.ious >= 0.3).sum() < 0.05 * min(len(pairs.results), len(pairs.truth)):
        logging.getLogger(__name__).warning(
            "%s: almost no result overlaps the ground truth. Are frames and image size the same?", sequence.name
        )
    labels, by_class = np.unique(truth.scored().classes).tolist(), {}
    claimed = pairs.results.classes if same_classes else np.full(len(pairs.results), NO_CLASS)
    for label in labels if len(labels) > 1 else ():
        own = pairs.truth.classes == label
        chosen = (claimed == label) | (claimed == NO_CLASS) & ~pairs.claimed_by(~own)
        by_class[sequence.class_names.get(label, str(label))] = evaluate(pairs.keep(own, chosen), truth.protocol.iou)
    return {
        "all": evaluate(pairs, truth.protocol.iou),
        "classes": by_class,
        "removed": removed,
        "protocol": asdict(truth.protocol),
    }
