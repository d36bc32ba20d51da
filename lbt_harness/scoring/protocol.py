"""Applies a data set's protocol, before TrackEval sees anything."""

import numpy as np

from lbt_harness.contracts import NO_CLASS, Array, Comparison, Table, Truth
from lbt_harness.scoring.pairs import Pairs

ALWAYS_COUNTED = ("distractors", "ignored_regions")
"""The keys that `removed` has under any protocol."""


def prepared(
    truth: Truth, results: Table, indices: Array, for_class: int | None = None
) -> tuple[Pairs, dict[str, int]]:
    """What is scored on the frames at `indices`, and how many results each rule removed.

    With `for_class`, it is for the score of that class of the ground truth, and `results` are those that claim it.
    A protocol by class passes over the results of classes that it does not score.
    """
    protocol = truth.protocol
    is_candidate = np.isin(truth.table.frames, indices) & protocol.candidates(truth.table, for_class)
    objects = truth.table[is_candidate]
    is_judged = np.isin(results.frames, indices)
    if protocol.by_class and protocol.classes:
        is_judged &= np.isin(results.classes, (NO_CLASS, *protocol.classes))
    results = results[is_judged]
    pairs = Pairs(objects, results)
    comparison = Comparison(truth, for_class, objects, results, matched_to=pairs.matched_to)

    kept_objects = truth.counts(objects) & ~protocol.ignored(comparison)
    if for_class is not None:
        kept_objects &= objects.classes == for_class

    kept_results = np.ones(len(results), bool)
    removed = dict.fromkeys(ALWAYS_COUNTED, 0)
    for rule, is_removed in protocol.removed_results(comparison).items():
        kept_results &= ~is_removed
        removed[rule] = int(is_removed.sum())
    return pairs.keep(kept_objects, kept_results), removed


def detector_counts(truth: Truth, detections: Table, indices: Array) -> dict[str, int]:
    """For the detector's own precision and recall on the frames at `indices`."""
    pairs, _ = prepared(truth, detections, indices)
    return {
        "matched": int((pairs.matched(truth.protocol.iou) >= 0).sum()),
        "detections": len(pairs.results),
        "objects": len(pairs.truth),
    }
