"""VisDrone MOT: `annotations/<sequence>.txt` and `sequences/<sequence>/0000001.jpg`."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import lbt_harness as lbt
from lbt_datasets.benchmarks.folders import folders_below
from lbt_datasets.benchmarks.sequence import BenchmarkSequence, after_last_label
from lbt_datasets.images import LabelledOptions
from lbt_harness.contracts import Comparison
from lbt_harness.contracts.regions import mostly_inside_by_frame
from lbt_harness.formats import mot, visdrone
from lbt_harness.formats.folders import children

SCORED = (1, 4, 5, 6, 9)
"""Pedestrians, cars, vans, trucks and buses."""
_SEQUENCE = re.compile(r"uav\d{7}_\d{5}_v", re.IGNORECASE)


@dataclass(frozen=True)
class VisDroneProtocol(lbt.Protocol):
    size: tuple[int, int] | None = None
    """Of the images. Regions end at their edges."""
    by_class = True

    def ignored(self, comparison: Comparison) -> lbt.Array:
        return self.in_regions(comparison.objects, comparison.truth.table)

    def removed_results(self, comparison: Comparison) -> dict[str, lbt.Array]:
        labels = comparison.truth.table
        in_regions = self.in_regions(comparison.results, labels)
        is_late = after_last_label(comparison.results, labels[~self.in_regions(labels, labels)])
        return {"ignored_regions": in_regions, "after_last_label": is_late & ~in_regions}

    def in_regions(self, rows: lbt.Table, labels: lbt.Table) -> lbt.Array:
        """The mask of rows with at least half of their pixels on the union of their frame's ignored regions.

        The toolkit's mask of a region includes both of its edges, so it is a pixel larger at the left and the top.
        """
        regions = labels[np.isin(labels.classes, visdrone.REGIONS)]
        masks = _whole_pixels(regions.boxes) - (1, 1, 0, 0)
        if self.size:
            masks = np.minimum(masks, np.tile(self.size, 2))
        return mostly_inside_by_frame(replace(rows, boxes=_whole_pixels(rows.boxes)), replace(regions, boxes=masks))


def _whole_pixels(boxes: lbt.Array) -> lbt.Array:
    """Left, top, width and height are each rounded, and are at least 1."""
    corners = np.floor(boxes[:, :2] + 0.5).clip(min=1)
    written_sizes = (boxes[:, 2:] - boxes[:, :2]).round(6)
    sizes = np.floor(written_sizes + 0.5).clip(min=1)
    return np.hstack([corners, corners + sizes])


class VisDrone(lbt.Dataset):
    """VisDrone MOT: five classes seen from drones, with ignored regions by frame."""

    Options = LabelledOptions

    def recognises(self, source: Path) -> bool:
        """By the names of its sequences. Under other names, by its two folders or by its ignored regions."""
        labels, images = _find(source)
        if any(_SEQUENCE.fullmatch(name) for name in (*labels, *images)):
            return True
        files = [file for file in labels.values() if file.is_file()]
        if not files or files[0].parent.name.lower() == "gt" or not visdrone.has_columns_of_labels(files[0]):
            return False
        return not labels.keys().isdisjoint(images) or any(map(visdrone.has_ignored_regions, files))

    def sequences(self, source: Path | None) -> list[lbt.Sequence]:
        if source is None:
            raise lbt.UsageError("the visdrone data set needs a SOURCE")
        labels, images = _find(source)
        names = sorted({*labels, *images})
        if source.stem in names:
            names = [source.stem]
        stored = _stored_detections(source)
        sequences: list[lbt.Sequence] = []
        for name in names:
            file = labels.get(name)
            sequence = VisDroneSequence(name, file, images.get(name), stored.get(name, {}), self.options)
            if file and file.parent.name.lower() != "annotations":
                sequence.take_as_bare_file()
            sequences.append(sequence)
        return sequences


def _find(source: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """The files of labels and the folders of images, by sequence."""
    source = source.absolute()
    subset = source
    for inside in (source, source.parent):
        if inside.name.lower() in ("annotations", "sequences"):
            subset = inside.parent
    labels: dict[str, Path] = {}
    images: dict[str, Path] = {}
    for folder in folders_below(subset, depth=3):
        if folder.name.lower() == "annotations":
            labels |= {file.stem: file for file in children(folder, (".txt",))}
        elif folder.name.lower() == "sequences":
            images |= {each.name: each for each in children(folder) if any(each.glob("*.jpg"))}
    if not labels and not images:
        files = children(source, (".txt",)) or [source]
        labels = {file.stem: file for file in files if file.suffix.lower() == ".txt"}
    # The toolkit leaves a copy of each file of labels beside it, without the ignored regions.
    return {name: file for name, file in labels.items() if not name.endswith("_clean")}, images


def _stored_detections(source: Path) -> dict[str, dict[str, Path]]:
    """By sequence, and then by the name of a folder such as `FasterRCNN-MOT-detections`."""
    stored: dict[str, dict[str, Path]] = {}
    for folder in folders_below(source, depth=2):
        if folder.name.lower().endswith("detections"):
            for subset in folders_below(folder, depth=1):
                for file in children(subset, (".txt",)):
                    stored.setdefault(file.stem, {})[folder.name] = file
    return stored


class VisDroneSequence(BenchmarkSequence):
    reader = "visdrone"
    class_names = visdrone.CATEGORIES

    def read_truth(self, file: Path, extent: mot.Extent) -> lbt.Truth:
        """The toolkit scores a class only on the sequences that have objects of it."""
        labels = visdrone.read_labels(file, extent)
        protocol = VisDroneProtocol("VisDrone", classes=SCORED, size=self.size)
        objects = labels[protocol.counts(labels)]
        present = np.unique(objects.classes[~protocol.in_regions(objects, labels)])
        return lbt.Truth(labels, replace(protocol, classes=tuple(present.tolist()) or SCORED))

    def read_detections(self, file: Path, extent: mot.Extent) -> lbt.Table:
        return mot.read_detections(file, extent)

    def results(self, file: Path, first_frame: int | None = None) -> lbt.Table | None:
        return visdrone.read_results(file, self.results_extent(first_frame))
