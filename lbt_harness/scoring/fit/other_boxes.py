"""Other ways in which the rows' boxes may be written: in another layout, or in the pixels of resized images."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lbt_harness.contracts import Array, Table
from lbt_harness.formats.boxes import Layout, as_corners
from lbt_harness.kit.boxes import to_centres
from lbt_harness.scoring.fit.agreement import LEAST_BOXES, MATCH, Reading, agreement, best_overlaps
from lbt_harness.scoring.fit.subject import Subject

CLOSE = 0.6
"""The mean IoU of the matches that such a reading must reach. A tracker's mere bias stays under it."""
SAME_FACTOR = 0.25
"""Two logarithms of a scale factor agree within this."""


def other_boxes(sample: Table, truth: Table, subject: Subject) -> Iterator[Reading]:
    readings = list(_layouts(sample, subject))
    if "scale" not in subject.believed:
        votes = _Votes.of(sample, truth)
        readings += _resized(sample, truth, subject, votes)
        readings += _letterboxed(sample, truth, subject, votes)
    for reading in readings:
        overlaps = best_overlaps(reading.sample, truth)
        matches = overlaps[overlaps >= MATCH]
        if len(matches) >= LEAST_BOXES and matches.mean() >= CLOSE:
            yield reading


def _layouts(sample: Table, subject: Subject) -> Iterator[Reading]:
    corner = sample.boxes[:, :2]
    size = sample.boxes[:, 2:] - corner
    written: dict[Layout, list[Array]] = {"corners": [corner, corner + size], "centres": [corner + size / 2, size]}
    for layout, columns in written.items():
        if subject.is_from_file and "boxes" not in subject.believed:
            boxes = as_corners(np.hstack([corner, size]), layout)
            cause = f"the {subject.kind} match the ground truth if their boxes are read as {layout}"
            yield Reading(replace(sample, boxes=boxes), cause, subject.option("boxes", layout))
        # To compare them with labels that were misread, these boxes are misread in the same way.
        boxes = as_corners(np.hstack(columns), "sizes")
        cause = f"the ground truth matches the {subject.kind} if its boxes are read as {layout}"
        yield Reading(replace(sample, boxes=boxes), cause, subject.option("truth_boxes", layout))


@dataclass(frozen=True)
class _Votes:
    """Each box is paired with every object of its frame, and the pairs vote for the map that joins them."""

    centres: Array
    true_centres: Array
    true_heights: Array
    log_scales: Array
    """In x and in y, the logarithm of the factor that takes the box's centre to the object's."""
    is_consistent: Array
    """In x and in y, whether their sizes differ by that factor too."""
    keeps_shape: Array

    @classmethod
    def of(cls, sample: Table, truth: Table) -> Self:
        spans = [truth.span(frame) for frame in sample.frames.tolist()]
        objects = np.concatenate([truth.boxes[span] for span in spans])
        boxes = sample.boxes.repeat([span.stop - span.start for span in spans], axis=0)
        true_sizes = objects[:, 2:] - objects[:, :2]
        with np.errstate(divide="ignore", invalid="ignore"):
            by_place = np.log(_centres(objects) / _centres(boxes))
            by_size = np.log(true_sizes / (boxes[:, 2:] - boxes[:, :2]))
            is_consistent = np.abs(by_place - by_size) < SAME_FACTOR
            keeps_shape = np.abs(by_size[:, 0] - by_size[:, 1]) < SAME_FACTOR
        return cls(_centres(boxes), _centres(objects), true_sizes[:, 1], by_place, is_consistent, keeps_shape)

    def scale(self) -> Array | None:
        logs = _most_common(self.log_scales[self.is_consistent.all(1)], 0.02)
        return None if logs is None else np.exp(logs)


def likely_scale(sample: Table, truth: Table) -> Array | None:
    """The factors in x and y that take the most boxes onto objects."""
    return _Votes.of(sample, truth).scale()


def _resized(sample: Table, truth: Table, subject: Subject, votes: _Votes) -> Iterator[Reading]:
    scale = votes.scale()
    if scale is None:
        return
    scaled = _moved(sample, scale, np.zeros(2))
    # A tracker's constant bias can look like a slight change of scale. That must fit better than the bias does.
    bias = np.median(_centres(sample.boxes), axis=0) * (scale - 1)
    biased = _moved(sample, np.ones(2), bias)
    if agreement(scaled, truth) > agreement(biased, truth) + 0.05:
        factors = [f"{factor:.3g}" if factor < 100 else f"{factor:.0f}" for factor in scale]
        text = ",".join(dict.fromkeys(factors))
        cause = f"the {subject.kind} match the ground truth if multiplied by about {text}, as if made on resized images"
        yield Reading(scaled, cause, subject.option("scale", text))


def _letterboxed(sample: Table, truth: Table, subject: Subject, votes: _Votes) -> Iterator[Reading]:
    """A letterbox keeps the shape, fills one axis, and pads the other."""
    for filled, padded in ((0, 1), (1, 0)):
        voters = votes.is_consistent[:, filled] & votes.keeps_shape
        logs = _most_common(votes.log_scales[voters, filled, None], 0.02)
        if logs is None or abs(logs[0]) < 0.05:
            continue
        factor = float(np.exp(logs[0]))
        with np.errstate(invalid="ignore"):
            voters &= np.abs(votes.log_scales[:, filled] - logs[0]) < 0.03
        shifts = (votes.true_centres - factor * votes.centres)[voters, padded, None]
        padding = _most_common(shifts, 0.1 * float(np.median(votes.true_heights)) + 1e-9)
        if padding is None:
            continue
        shift = np.zeros(2)
        shift[padded] = padding[0]
        letterboxed = _moved(sample, np.full(2, factor), shift)
        scaled = _moved(sample, np.full(2, factor), np.zeros(2))
        if agreement(letterboxed, truth) > agreement(scaled, truth) + 0.2:
            cause = (
                f"the {subject.kind} match the ground truth if multiplied by about {factor:.3g} and moved by "
                f"{padding[0]:.0f} in {'xy'[padded]}, as if made on letterboxed images"
            )
            yield Reading(letterboxed, cause, "boxes in the images' own pixels")


def _centres(boxes: Array) -> Array:
    return to_centres(boxes)[:, :2]


def _moved(table: Table, scale: Array, shift: Array) -> Table:
    return replace(table, boxes=table.boxes * np.tile(scale, 2) + np.tile(shift, 2))


def _most_common(votes: Array, step: float) -> Array | None:
    """The median of the rows of `votes` that lie around the fullest cell of a grid of this `step`."""
    if len(votes) < LEAST_BOXES:
        return None
    cells, counts = np.unique(np.round(votes / step), axis=0, return_counts=True)
    is_near = (np.abs(votes - step * cells[counts.argmax()]) <= 1.5 * step).all(1)
    return np.median(votes[is_near], axis=0)
