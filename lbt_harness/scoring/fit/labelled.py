"""Which frames the ground truth speaks for. A frame without a row may be empty, or may never have been labelled."""

import numpy as np

from lbt_harness.contracts import Array, Sequence, Table, Truth
from lbt_harness.errors import InputError
from lbt_harness.formats.spacing import regular_stride
from lbt_harness.setup.settings import Scoring

FULL = 0.8
"""A stretch is full of results if this share of its frames has some."""
LONG_FRAMES = 10
LONG_SHARE = 0.05
"""An unlabelled end is long from this many frames and this share of the sequence."""
ALWAYS_LONG = 100
"""From this many frames it is long, whatever its share."""
SEVERAL = 3
"""So many objects do not leave, or enter, in one frame."""

_EITHER = "pass --unlabelled skip to leave them out, or --unlabelled empty if they hold no object"


def scored_frames(
    sequence: Sequence, truth: Truth, results: Table, indices: Array, options: Scoring
) -> tuple[Array, list[str]]:
    """Those of the kept `indices` that are scored, and a note if that is not all of them."""
    stated = truth.frames
    if stated is None:
        return _with_labels(sequence, truth, results, indices, options)
    within = _among(sequence, indices, np.arange(stated.start, stated.stop, stated.step))
    scored, notes = _with_labels(sequence, truth, results, within, options)
    if len(within) < len(indices):
        steps = f" in steps of {stated.step}" if stated.step > 1 else ""
        notes.insert(0, f"the labels are for frames {stated[0] + 1} to {stated[-1] + 1}{steps}; no others are scored")
    return scored, notes


def _with_labels(
    sequence: Sequence, truth: Truth, results: Table, indices: Array, options: Scoring
) -> tuple[Array, list[str]]:
    labelled = np.unique(truth.table.frames)
    if options.unlabelled == "empty":
        return indices, []
    if options.unlabelled == "skip":
        return _among(sequence, indices, labelled), ["only the frames that have labels are scored"]
    is_benchmark = truth.protocol.name != "plain"
    stride = 1 if is_benchmark else regular_stride(labelled)
    stated_step = truth.frames.step if truth.frames else 1
    if stated_step > 1:
        stride = stated_step
    if not options.as_is:
        _require_labelled_ends(sequence, truth, results, indices, stride)
        if stride == 1 and not is_benchmark:
            _require_labelled_gaps(sequence, truth.table, results, indices)
    if stride == stated_step:
        return indices, []
    on_stride = np.union1d(labelled, _empty_on_stride(truth.table, labelled, stride))
    return _among(sequence, indices, on_stride), [f"labels are on 1 frame in {stride}, and only those are scored"]


def _among(sequence: Sequence, indices: Array, labelled: Array) -> Array:
    scored = np.intersect1d(indices, labelled)
    if not len(scored):
        first = ", ".join(str(index + 1) for index in labelled[:3])
        raise InputError(
            f"{sequence.name}: none of the kept frames has labels, which are on frames {first} and so on; "
            "choose a --stride and --phase, or --frames, that keep some"
        )
    return scored


def _bridged(truth: Table, labelled: Array) -> Array:
    """For each gap between labelled frames, whether some object is labelled on both sides of it."""
    order = np.lexsort((truth.frames, truth.ids))
    places = labelled.searchsorted(truth.frames[order])
    goes_on = (np.diff(truth.ids[order]) == 0) & (np.diff(places) == 1)
    bridged = np.zeros(len(labelled) - 1, bool)
    bridged[places[:-1][goes_on]] = True
    return bridged


def _empty_on_stride(truth: Table, labelled: Array, stride: int) -> Array:
    """Frames that were due a label and have none, after all objects had left and before new ones came."""
    gaps = np.diff(labelled)
    empty = (gaps % stride == 0) & ~_bridged(truth, labelled)
    starts = labelled[:-1][empty]
    stops = labelled[1:][empty]
    between = [np.arange(start + stride, stop, stride) for start, stop in zip(starts, stops, strict=True)]
    return np.concatenate([labelled[:0], *between])


def _require_labelled_ends(sequence: Sequence, truth: Truth, results: Table, indices: Array, stride: int) -> None:
    """Labels that stop, or start, while the results go on as densely are probably for a part of the sequence."""
    first = int(truth.table.frames[0])
    last = int(truth.table.frames[-1])
    whole = truth.frames or range(sequence.start, sequence.length)
    long_by_share = min(LONG_SHARE * (whole.stop - whole.start), ALWAYS_LONG)
    least_length = max(LONG_FRAMES, 2 * stride, long_by_share)
    split = _half_labelled(sequence, first, last)
    if truth.protocol.name != "plain" and split is None:
        return
    ends = [
        (indices[indices > last], whole.stop - 1 - last, last, "end"),
        (indices[indices < first], first - whole.start, first, "begin"),
    ]
    for unlabelled, length, edge, verb in ends:
        if length < least_length or len(unlabelled) < 2:
            continue
        counts = results.frames.searchsorted(unlabelled, "right") - results.frames.searchsorted(unlabelled)
        if (counts > 0).mean() >= FULL and counts.mean() >= 0.5 * len(truth.table.tracks(edge)):
            remedy = f"pass --split {split}" if split else f"pass --frames {first + 1}:{last + 1} to leave them out"
            raise InputError(
                f"{sequence.name}: the labels {verb} at frame {edge + 1}, but the {length} frames beyond are full of "
                f"results; {remedy}, or --unlabelled empty if they hold no object"
            )


def _half_labelled(sequence: Sequence, first: int, last: int) -> str | None:
    for split in ("train-half", "val-half"):
        if sequence.half(split) == range(first, last + 1):
            return split
    return None


def _require_labelled_gaps(sequence: Sequence, truth: Table, results: Table, indices: Array) -> None:
    """Labels that break off and resume, at no regular stride, while the results follow the objects in between."""
    labelled, objects = np.unique(truth.frames, return_counts=True)
    missing = np.diff(labelled) - 1
    if not missing.any():
        return
    span = labelled[-1] - labelled[0]
    is_gap = missing > 0
    is_lone = np.append(True, is_gap) & np.append(is_gap, True)
    is_bridged = _bridged(truth, labelled)
    is_abrupt = is_gap & (np.minimum(objects[:-1], objects[1:]) >= SEVERAL)

    between_key_frames = is_lone[:-1] & is_lone[1:] & is_bridged
    between_bursts = is_abrupt | (is_gap & is_bridged)
    has_an_abrupt_end = np.maximum(objects[:-1], objects[1:]) >= SEVERAL
    long_stretches = has_an_abrupt_end & (missing >= ALWAYS_LONG)
    for doubtful, least_gaps, least_share in (
        (between_key_frames, 1, 0.2),
        (between_bursts, 3, 0.5),
        (long_stretches, 1, 0.25),
    ):
        skipped = int(missing[doubtful].sum())
        if doubtful.sum() < least_gaps or skipped < max(LONG_FRAMES, least_share * span):
            continue
        inner = indices[(indices > labelled[0]) & (indices < labelled[-1]) & ~np.isin(indices, labelled)]
        gap_of_frame = labelled.searchsorted(inner) - 1
        unlabelled = inner[doubtful[gap_of_frame]]
        if len(unlabelled) and np.isin(unlabelled, results.frames).mean() >= FULL:
            raise InputError(
                f"{sequence.name}: the labels break off while objects are in view, and {skipped} frames in their gaps "
                f"have results and no labels; {_EITHER}"
            )
