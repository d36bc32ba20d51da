"""KITTI tracking: `label_02/0000.txt`, `det_02/0000.txt` and `image_02/0000/000000.png`, in `training` or `testing`."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

import lbt_harness as lbt
from lbt_datasets.benchmarks.folders import folders_below
from lbt_datasets.benchmarks.sequence import BenchmarkSequence, over_half_inside
from lbt_datasets.images import LabelledOptions
from lbt_datasets.seqinfo import SeqInfo
from lbt_harness import limits
from lbt_harness.contracts import Comparison
from lbt_harness.formats import kitti, mot
from lbt_harness.formats.delimited import fail
from lbt_harness.formats.folders import child, children
from lbt_harness.formats.kitti import CAR, DONT_CARE, PEDESTRIAN, SITTING_PERSON, VAN
from lbt_harness.formats.text import read_text

DISTRACTOR_OF = {CAR: VAN, PEDESTRIAN: SITTING_PERSON}
BUS = 10
"""KITTI has no such type. It is named so that a detector's buses are not taken for cars."""
CLASS_NAMES = kitti.CLASS_NAMES | {BUS: "bus"}
PARTS = ("label_02", "det_02", "image_02")


@dataclass(frozen=True)
class KittiProtocol(lbt.Protocol):
    least_height: float = 25
    """An unmatched result is false only if it is taller than this, in pixels."""
    by_class = True

    def counts(self, rows: lbt.Table) -> lbt.Array:
        return super().counts(rows) & (rows.cues["truncation"] <= 0) & (rows.cues["occlusion"] <= 2)

    def candidates(self, rows: lbt.Table, for_class: int | None) -> lbt.Array:
        if for_class is None:
            return np.isin(rows.classes, (*DISTRACTOR_OF, *self.distractors))
        return np.isin(rows.classes, (for_class, DISTRACTOR_OF[for_class]))

    def removed_results(self, comparison: Comparison) -> dict[str, lbt.Array]:
        labels = comparison.truth.table
        results = comparison.results
        unmatched = comparison.unmatched()
        heights = results.boxes[:, 3] - results.boxes[:, 1]
        in_dont_care = over_half_inside(results, labels[labels.classes == DONT_CARE])
        return {
            "distractors": comparison.matched_to(~self.counts(comparison.objects)),
            "ignored_regions": unmatched & in_dont_care,
            "too_small": unmatched & ~in_dont_care & (heights <= self.least_height),
        }


PROTOCOL = KittiProtocol("KITTI", classes=(CAR, PEDESTRIAN), distractors=(VAN, SITTING_PERSON))


class Kitti(lbt.Dataset):
    """KITTI tracking: cars and pedestrians in 2D, at 10 fps."""

    class Options(LabelledOptions):
        subset: Literal["training", "testing"] | None = None
        """Which of the download's subsets to take. By default, the first of these that is there."""

    def recognises(self, source: Path) -> bool:
        if _part_folders(source):
            return True
        files = children(source, (".txt",)) or [source]
        return files[0].suffix.lower() == ".txt" and files[0].is_file() and kitti.is_kitti(files[0])

    def sequences(self, source: Path | None) -> list[lbt.Sequence]:
        if source is None:
            raise lbt.UsageError("the kitti data set needs a SOURCE")
        source = source.absolute()
        parts = _part_folders(source, self.options.subset)
        if self.options.subset and not parts:
            raise lbt.UsageError(f"{source} has no subset '{self.options.subset}'")
        labels = _by_stem(parts.get("label_02"))
        if not parts:
            labels = {source.stem: source} if source.is_file() else _by_stem(source)
        detections = _by_stem(parts.get("det_02"))
        images = {folder.name: folder for folder in children(parts.get("image_02")) if folder.is_dir()}
        names = sorted(labels or images or detections)
        if parts and source.stem in names and source.parent in parts.values():
            names = [source.stem]

        seqmap = _seqmap(parts)
        lengths = _lengths(seqmap) if seqmap else {}
        sequences: list[lbt.Sequence] = []
        for name in names:
            stored = {"det_02": detections[name]} if name in detections else {}
            sequence = KittiSequence(name, labels.get(name), images.get(name), stored, self.options)
            if not parts:
                sequence.take_as_bare_file()
            if name in lengths:
                sequence.seqmap = seqmap
                sequence.info = SeqInfo(length=lengths[name])
            sequences.append(sequence)
        return sequences


def _part_folders(source: Path, subset: str | None = None) -> dict[str, Path]:
    """The `PARTS` of one subset, by name. Both number their sequences from 0000, so by default `training` is taken.

    `source` may also be one of the parts, or a sequence in one.
    """
    source = source.absolute()
    for inside in (source, source.parent):
        if inside.name.lower() in PARTS:
            source = inside.parent
    found = [folder for folder in folders_below(source, depth=3) if _is_part(folder)]
    testing = [folder for folder in found if folder.parent.name.lower().startswith("test")]
    training = [folder for folder in found if folder not in testing]
    subsets = {"training": training, "testing": testing, None: training or testing}
    return {folder.name.lower(): folder for folder in reversed(subsets[subset])}


def _is_part(folder: Path) -> bool:
    """KITTI's raw recordings have an `image_02` too, without numbered sequences."""
    return folder.name.lower() in PARTS and any(re.fullmatch(r"\d{4}|.+\.txt", each.name) for each in folder.iterdir())


def _by_stem(folder: Path | None) -> dict[str, Path]:
    return {file.stem: file for file in children(folder, (".txt",))}


def _seqmap(parts: dict[str, Path]) -> Path | None:
    """The development kit's list of lengths, where TrackEval keeps it: beside `label_02`."""
    if "label_02" not in parts:
        return None
    return child(parts["label_02"].parent, "evaluate_tracking.seqmap.training", "evaluate_tracking.seqmap")


def _lengths(seqmap: Path) -> dict[str, int]:
    lengths = {}
    for line, text in enumerate(read_text(seqmap).splitlines(), 1):
        fields = text.split()
        if not fields:
            continue
        if len(fields) != 4 or not fields[3].isdecimal():
            fail(seqmap, line, "expected a row such as '0000 empty 000000 000154'")
        limits.require(float(fields[3]), limits.FRAMES, "frames", seqmap)
        lengths[fields[0]] = int(fields[3])
    return lengths


class KittiSequence(BenchmarkSequence):
    reader = "kitti"
    fps = 10.0
    first_frame = 0
    class_names = CLASS_NAMES
    seqmap: Path | None = None

    @cached_property
    def length_source(self) -> str | None:  # type: ignore[override]
        return str(self.seqmap) if self.seqmap else super().length_source

    def read_truth(self, file: Path, extent: mot.Extent) -> lbt.Truth:
        return lbt.Truth(kitti.read_labels(file, extent), PROTOCOL)

    def read_detections(self, file: Path, extent: mot.Extent) -> lbt.Table:
        return kitti.read_detections(file, extent)

    def results(self, file: Path, first_frame: int | None = None) -> lbt.Table | None:
        if not kitti.is_kitti(file):
            return None
        return kitti.read_results(file, self.results_extent(first_frame))

    def detections_in(self, file: Path, first_frame: int | None = None) -> lbt.Table | None:
        if not kitti.is_kitti(file):
            return None
        return kitti.read_detections(file, self.results_extent(first_frame))

    def files(self) -> list[Path]:
        seqmap = [self.seqmap] if self.seqmap else []
        return [*seqmap, *super().files()]
