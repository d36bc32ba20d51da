"""The `siamese` localizer by itself, without a tracker or the fusion, on real footage."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.formats import mot
from lbt_harness.kit.boxes import paired_iou, to_centres, to_corners
from lbt_harness.kit.matching import match_boxes, match_ids, taken
from lbt_harness.pipeline.between.edges import Edges
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sources import open_source
from measure import Rows

HELD_OUT = "TUD-Stadtmitte"
CLIPPED = "MOT17-09-SDP"
"""Its labels go on beyond the image. It is also run with them cut, as many detectors cut their boxes."""
STARTS = 16
"""Frames of each sequence from which its objects are followed."""
LONGEST_GAP = 30
BASELINE = 4
"""An object's first velocity is taken over so many frames before the start."""
VELOCITY_GAIN = 0.3
GAPS = {"1-3": (1, 3), "4-7": (4, 7), "8-15": (8, 15), "16-30": (16, 30)}


@dataclass(frozen=True)
class Footage:
    name: str
    sequence: lbt.Sequence
    truth: lbt.Table
    detections: lbt.Table | None

    def boxes(self, index: int) -> lbt.Tracks:
        """The true objects of a frame: with their own boxes, or with the detections that match them."""
        objects = self.truth[self.truth.span(index)]
        if self.detections is None:
            return lbt.Tracks.of(objects.ids, objects.boxes)
        found = self.detections.detections(index)
        found = found[found.scores >= 0.5]
        rows = match_boxes(objects.boxes, found.boxes, 0.5)
        return lbt.Tracks.of(objects.ids[rows >= 0], found.boxes[rows[rows >= 0]])


@dataclass(frozen=True)
class Trials:
    """A row for each localization of an object that is still labelled."""

    gaps: Array
    truth: Array
    found: Array
    coasted: Array
    spreads: Array
    confidences: Array
    hidden: Array
    """Whether a nearer object's box covers most of its box, at the start or now."""
    at_edge: Array

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def ious(self, kept: Array) -> str:
        if not kept.any():
            return ""
        localized = paired_iou(self.found, self.truth)[kept].mean()
        return f"{100 * localized:.1f} / {100 * paired_iou(self.coasted, self.truth)[kept].mean():.1f}"


def localizing(data: Path, scratch: Path, localizer: str = "siamese") -> Rows:
    """Mean IoU with the truth, localized / at constant velocity, by frames since the box was given, and by kind."""
    for footage in _footage(data):
        trials = _trials(footage, localizer)
        heights = trials.truth[:, 3] - trials.truth[:, 1]
        kinds = {name: (least <= trials.gaps) & (trials.gaps <= most) for name, (least, most) in GAPS.items()}
        kinds["Mostly hidden"] = trials.hidden
        kinds["Under 64 px"] = heights < 64
        kinds["Over 256 px"] = heights > 256
        kinds["At the edge"] = trials.at_edge
        yield {"Boxes": footage.name, **{name: trials.ious(kept) for name, kept in kinds.items()}}


def localizer_calibration(data: Path, scratch: Path, localizer: str = "siamese") -> Rows:
    """Of sure localizations, the percent of errors in x, y, width and height within one spread (Laplace: 76).

    Then, by confidence, the percent with an IoU of at least 0.5, and in brackets the percent of all localizations.
    """
    for footage in _footage(data):
        trials = _trials(footage, localizer)
        errors = np.abs(to_centres(trials.found) - to_centres(trials.truth))
        within = (errors <= trials.spreads)[trials.confidences >= 0.5].mean(0)
        row = {"Boxes": footage.name, "Within one spread": ", ".join(f"{100 * share:.0f}" for share in within)}
        is_right = paired_iou(trials.found, trials.truth) >= 0.5
        bins = np.digitize(trials.confidences, (0.5, 0.9))
        for number, name in enumerate(("Under 0.5", "0.5 to 0.9", "Over 0.9")):
            kept = bins == number
            row[name] = f"{100 * is_right[kept].mean():.0f} ({100 * kept.mean():.0f})" if kept.any() else ""
        yield row


def _footage(data: Path) -> Iterator[Footage]:
    for folder in ("filmed", "strong"):
        for sequence in open_source(Registry(), data / folder, None)[1]:
            truth = sequence.truth().scored()
            if folder == "strong":
                detections = mot.read_detections(data / folder / sequence.name / "det/det.txt", mot.Extent())
                yield Footage(f"{sequence.name}, YOLOX", sequence, truth, detections)
            elif sequence.name == HELD_OUT:
                yield Footage(f"{sequence.name}, true (held out)", sequence, truth, None)
            else:
                yield Footage(f"{sequence.name}, true", sequence, truth, None)
            if folder == "filmed" and sequence.name == CLIPPED:
                clipped = replace(truth, boxes=truth.boxes.clip(0, np.tile(sequence.size, 2)))
                yield Footage(f"{sequence.name}, true, cut at the edge", sequence, clipped, None)


def _trials(footage: Footage, name: str) -> Trials:
    localizer = Registry().choose("localizer", name).build(lbt.Context(device="cpu", registry=Registry()))
    starts = np.linspace(BASELINE, footage.sequence.length - LONGEST_GAP - 1, STARTS).astype(int)
    edges = Edges(footage.sequence.size)
    return Trials.join([part for start in starts for part in _follow(footage, localizer, edges, start)])


def _follow(footage: Footage, localizer: lbt.Localizer, edges: Edges, start: int) -> Iterator[Trials]:
    """Each prior is the last visible localization, moved on by a velocity that the localizations correct."""
    indices = np.arange(start, start + LONGEST_GAP + 1)
    images = footage.sequence.images(indices)
    frames = (lbt.Frame(index, index / footage.sequence.fps, next(images)) for index in indices)
    given = footage.boxes(start)
    given.boxes, _ = edges.completed(given, np.full_like(given.boxes, np.nan))
    localizer.anchor(given, next(frames))

    earlier = footage.boxes(start - BASELINE)
    earlier.boxes, _ = edges.completed(earlier, np.full_like(earlier.boxes, np.nan))
    rows = match_ids(given.ids, earlier.ids)
    centres = to_centres(given.boxes)
    velocities = np.zeros_like(centres)
    velocities[rows >= 0, :2] = (centres[rows >= 0] - to_centres(earlier.boxes)[rows[rows >= 0]])[:, :2] / BASELINE
    coasted = centres.copy()
    first_velocities = velocities.copy()
    _, was_hidden, _ = _labels(footage, start, given.ids)
    for gap, frame in enumerate(frames, 1):
        coasted += first_velocities
        centres += velocities
        found = localizer.localize(lbt.Tracks.of(given.ids, to_corners(centres)), frame)
        is_visible = found.sights == lbt.Sight.VISIBLE
        innovations = np.where(is_visible[:, None], to_centres(found.boxes) - centres, 0)
        centres += innovations
        velocities[:, :2] += VELOCITY_GAIN * innovations[:, :2]

        truth, is_hidden, kept = _labels(footage, frame.index, given.ids)
        size = frame.pixels.shape[1::-1]
        yield Trials(
            gaps=np.full(kept.sum(), gap),
            truth=truth[kept],
            found=edges.as_detected(to_corners(centres))[kept],
            coasted=edges.as_detected(to_corners(coasted))[kept],
            spreads=found.spreads[kept],
            confidences=found.confidences[kept],
            hidden=(was_hidden | is_hidden)[kept],
            at_edge=(_at_edge(given.boxes, size) | _at_edge(truth, size))[kept],
        )


def _labels(footage: Footage, index: int, ids: Array) -> tuple[Array, Array, Array]:
    """The true box of each id, the mask of those that are mostly hidden, and of those that are labelled here."""
    objects = footage.truth[footage.truth.span(index)]
    rows = match_ids(ids, objects.ids)
    own, other = objects.boxes[:, None], objects.boxes[None]
    shared = (np.minimum(own, other)[..., 2:] - np.maximum(own, other)[..., :2]).clip(0).prod(2)
    is_covered = shared > (own[..., 2:] - own[..., :2]).prod(2) / 2
    is_hidden = (is_covered & (other[..., 3] > own[..., 3])).any(1)
    return taken(objects.boxes, rows, 0), taken(is_hidden, rows, False), rows >= 0


def _at_edge(boxes: Array, size: tuple[int, ...]) -> Array:
    return (boxes[:, :2] <= 2).any(1) | (boxes[:, 2:] >= np.subtract(size, 2)).any(1)
