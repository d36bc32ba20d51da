"""How well embedders tell an object from its neighbours one second later, and what `colour` costs."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import mannwhitneyu

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.boxes import to_centres
from lbt_harness.kit.matching import match_boxes, taken
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sources import open_source
from measure import Rows

CHOSEN_ON = ("strong/MOT17-09-SDP", "filmed/PETS09-S2L1")
GENERATED = ("demo:style=street,scenes=6,frames=125", "demo:style=wild,scenes=8,frames=125")
HELD_OUT = ("filmed/ETH-Sunnyday", "filmed/TUD-Stadtmitte", "strong/MOT20-01")
BOXES_A_SET = 400
"""Pairs of frames are spread over each sequence, and there are as many as give about this many first boxes."""
NEARBY = 4
"""A rival's centre is within this many of the object's sizes, and its size within a factor of 2."""
MIN_SCORE = 0.3


class PlainHistogram(lbt.Embedder):
    """The control: soft-binned Lab colours of the whole box in six stripes, centre-weighted and square-rooted."""

    def embed(self, detections: lbt.Detections, frame: lbt.Frame) -> Mapping[str, Array]:
        height, width, _ = frame.pixels.shape
        weights = np.exp(-0.5 * (np.linspace(-0.5, 0.5, 16) / 0.2) ** 2)
        embeddings = []
        for left, top, right, bottom in detections.boxes:
            rows = np.linspace(top, bottom, 48).clip(0, height - 1).astype(int)
            columns = np.linspace(left, right, 16).clip(0, width - 1).astype(int)
            lab = cv2.cvtColor(frame.pixels[rows[:, None], columns], cv2.COLOR_BGR2Lab).reshape(6, 8, 16, 3)
            lightness = _soft_bins(lab[..., 0], 0, 200, 4)
            a = _soft_bins(lab[..., 1], 118, 138, 3)
            b = _soft_bins(lab[..., 2], 118, 138, 3)
            histogram = np.einsum("x,syxi,syxj,syxk->sijk", weights, lightness, a, b)
            embeddings.append(np.sqrt(histogram / histogram.sum()).ravel())
        return {"embedding": np.array(embeddings)}


def _soft_bins(values: Array, low: float, high: float, count: int) -> Array:
    places = ((values.astype(float) - low) / (high - low)).clip(0, 1) * (count - 1)
    return (1 - abs(places[..., None] - np.arange(count))).clip(0)


@dataclass
class View:
    """The boxes of one frame that are of a labelled object."""

    ids: Array
    centres: Array
    is_half_visible: Array
    embeddings: dict[str, Array]


def appearance(data: Path, scratch: Path) -> Rows:
    """Rank-1 among nearby boxes one second later / area under the ROC curve of same against different, in percent."""
    registry = Registry()
    specs = {
        "Plain histogram": PlainHistogram,
        "colour": "colour",
        "OSNet": {"name": "timm", "weights": data / "models/osnet_x0_25_msmt17.onnx"},
    }
    context = lbt.Context(registry=registry, device="cpu")
    embedders = {name: registry.choose("embedder", spec).build(context) for name, spec in specs.items()}
    for name in (*CHOSEN_ON, *GENERATED, *HELD_OUT):
        if name in GENERATED:
            _, sequences = open_source(registry, None, name)
            kinds = ["true"]
        else:
            _, sequences = open_source(registry, data / name, None)
            kinds = ["true", "detected"]
        for kind in kinds:
            boxes_each = BOXES_A_SET / len(sequences)
            pairs = [pair for each in sequences for pair in _pairs_of_views(each, kind, boxes_each, embedders)]
            row = {"Sequence": name.split(",")[0], "Held out": name in HELD_OUT, "Boxes": kind}
            row |= {embedder: _scores(pairs, embedder, only_half_visible=False) for embedder in embedders}
            row |= {f"{each}, half visible": _scores(pairs, each, only_half_visible=True) for each in embedders}
            yield row


def _pairs_of_views(
    sequence: lbt.Sequence, kind: str, box_count: float, embedders: dict[str, lbt.Embedder]
) -> list[tuple[View, View]]:
    truth = sequence.truth().scored()
    stored = sequence.detections() if kind == "detected" else None
    second = round(sequence.fps)
    pair_count = int(np.ceil(box_count * sequence.length / len(truth)))
    firsts = np.unique(np.linspace(0, sequence.length - second - 1, pair_count).astype(int))
    indices = np.union1d(firsts, firsts + second)
    views = {}
    for index, image in zip(indices, sequence.images(indices), strict=True):
        objects = truth.tracks(index)
        detections = lbt.Detections.of(objects.boxes) if stored is None else stored.detections(index)
        if len(detections):
            views[index] = _view(lbt.Frame(index, 0, image), detections, objects, embedders)
    return [(views[first], views[first + second]) for first in firsts if {first, first + second} <= views.keys()]


def _view(
    frame: lbt.Frame, detections: lbt.Detections, objects: lbt.Tracks, embedders: dict[str, lbt.Embedder]
) -> View:
    """`colour` is shown all the detections, weak ones too, as it is in a run."""
    strong = np.flatnonzero(detections.scores >= MIN_SCORE)
    ids = taken(objects.ids, match_boxes(detections.boxes[strong], objects.boxes, 0.5), -1)
    rows = strong[ids >= 0]
    colour = embedders["colour"].embed(detections, frame)
    embeddings = {"colour": colour["embedding"][rows]}
    for name in embedders.keys() - {"colour"}:
        vectors = embedders[name].embed(detections[strong], frame)["embedding"][ids >= 0]
        embeddings[name] = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return View(ids[ids >= 0], to_centres(detections.boxes[rows]), colour["visibility"][rows] >= 0.5, embeddings)


def _scores(pairs: list[tuple[View, View]], embedder: str, only_half_visible: bool) -> str:
    trials = [trial for pair in pairs for trial in _trials(*pair, embedder, only_half_visible)]
    rank_1 = np.mean([own > rivals.max() for own, rivals in trials])
    same = [own for own, _ in trials]
    different = np.concatenate([rivals for _, rivals in trials])
    area = mannwhitneyu(same, different).statistic / len(same) / len(different)
    return f"{100 * rank_1:.0f} / {100 * area:.0f}"


def _trials(first: View, later: View, embedder: str, only_half_visible: bool) -> Iterator[tuple[float, Array]]:
    """For each object that is seen again and has rivals: its cosine with itself, and with them."""
    later_sizes = np.sqrt(later.centres[:, 2:].prod(1))
    for row, (x, y, width, height) in enumerate(first.centres):
        size = np.sqrt(width * height)
        is_same = later.ids == first.ids[row]
        is_rival = ~is_same & (np.hypot(later.centres[:, 0] - x, later.centres[:, 1] - y) < NEARBY * size)
        is_rival &= abs(np.log2(later_sizes / size)) < 1
        if only_half_visible:
            is_same &= later.is_half_visible & first.is_half_visible[row]
        if is_same.any() and is_rival.any():
            cosines = later.embeddings[embedder] @ first.embeddings[embedder][row]
            yield cosines[is_same][0], cosines[is_rival]


def colour_speed(data: Path, scratch: Path) -> Rows:
    """Milliseconds of CPU time a box, for random boxes on frames of noise. Each call has a frame of its own."""
    rng = np.random.default_rng(0)
    colour = Registry().choose("embedder", "colour").build(lbt.Context())
    for width, height in ((640, 480), (3840, 2160)):
        frames = [lbt.Frame(0, 0, rng.integers(0, 256, (height, width, 3), np.uint8)) for _ in range(8)]
        for count in (1, 30, 300):
            row = {"Frame": f"{width}x{height}", "Boxes": count}
            for share in (0.01, 0.1, 0.7):
                size = share * np.array([width, height])
                corners = rng.uniform(0, (width, height) - size, (count, 2))
                detections = lbt.Detections.of(np.hstack([corners, corners + size]))
                times = [_cpu_seconds(colour, detections, frame) for frame in frames]
                row[f"{share:.0%} of its sides"] = f"{1000 * np.median(times) / count:.3f}"
            yield row


def _cpu_seconds(embedder: lbt.Embedder, detections: lbt.Detections, frame: lbt.Frame) -> float:
    start = time.thread_time()
    embedder.embed(detections, frame)
    return time.thread_time() - start
