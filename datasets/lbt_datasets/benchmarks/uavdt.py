"""UAVDT: `GT/M0203_gt.txt` with `_gt_ignore.txt` and `_gt_whole.txt`, `RES_DET/det_*/`, and `M0203/img000001.jpg`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

import lbt_harness as lbt
from lbt_datasets.benchmarks.folders import folders_below
from lbt_datasets.benchmarks.sequence import BenchmarkSequence, after_last_label
from lbt_datasets.images import LabelledOptions
from lbt_harness.contracts import Comparison
from lbt_harness.contracts.regions import strictly_inside
from lbt_harness.formats import mot
from lbt_harness.formats.classed import plain_rows
from lbt_harness.formats.folders import child, children
from lbt_harness.formats.text import read_numbers

CATEGORIES = {1: "car", 2: "truck", 3: "bus"}
REGION = 0
TEST = (
    *("M0203", "M0205", "M0208", "M0209", "M0403", "M0601", "M0602", "M0606", "M0701", "M0801"),
    *("M0802", "M1001", "M1004", "M1007", "M1009", "M1101", "M1301", "M1302", "M1303", "M1401"),
)
_SEQUENCE = re.compile(r"M\d{4}")
_LABELS = "_gt.txt"
_COLUMNS = 9


class UavdtProtocol(lbt.Protocol):
    def removed_results(self, comparison: Comparison) -> dict[str, lbt.Array]:
        labels = comparison.truth.table
        in_regions = strictly_inside(comparison.results, labels[labels.classes == REGION])
        is_late = after_last_label(comparison.results, comparison.truth.scored())
        return {"ignored_regions": in_regions, "after_last_label": is_late & ~in_regions}


PROTOCOL = UavdtProtocol("UAVDT")


class Uavdt(lbt.Dataset):
    """UAVDT: vehicles seen from drones, with ignored regions by frame, at 30 fps."""

    class Options(LabelledOptions):
        subset: Literal["all", "train", "test"] = "all"
        """The toolkit scores the 20 sequences of `test`."""

    def recognises(self, source: Path) -> bool:
        labels = _labels(source)
        if any(_SEQUENCE.fullmatch(name) or _beside(file, "ignore").is_file() for name, file in labels.items()):
            return True
        return any(_is_of_frames(folder) for folder in folders_below(source, depth=3))

    def sequences(self, source: Path | None) -> list[lbt.Sequence]:
        if source is None:
            raise lbt.UsageError("the uavdt data set needs a SOURCE")
        labels = _labels(source)
        folders = list(folders_below(_download(source.absolute()), depth=4))
        images = {folder.name: folder for folder in folders if _SEQUENCE.fullmatch(folder.name)}
        detectors = [folder for folder in folders if folder.parent.name == "RES_DET"]

        sequences: list[lbt.Sequence] = []
        for name in labels or images:
            subset = "test" if name in TEST else "train"
            if self.options.subset in ("all", subset):
                stored = {folder.name: file for folder in detectors if (file := child(folder, f"{name}.txt"))}
                sequences.append(UavdtSequence(name, labels.get(name), images.get(name), stored, self.options))
        return sequences


def _labels(source: Path) -> dict[str, Path]:
    """By sequence."""
    folders = [folder for folder in folders_below(source, depth=3) if folder == source or folder.name == "GT"]
    files = [file for folder in folders for file in children(folder, (_LABELS,))] or [source]
    return {file.name.removesuffix(_LABELS): file for file in files if file.name.endswith(_LABELS)}


def _is_of_frames(folder: Path) -> bool:
    """One with `gt` or `det` inside is a user's own sequence."""
    has_frames = _SEQUENCE.fullmatch(folder.name) and (folder / "img000001.jpg").is_file()
    return bool(has_frames) and not child(folder, "gt", "det")


def _download(source: Path) -> Path:
    """The folder to search for frames and detections: from the toolkit's `GT`, the toolkit's own."""
    for inside in (source, source.parent):
        if inside.name == "GT":
            return inside.parent
    return source


def _beside(labels: Path, kind: Literal["ignore", "whole"]) -> Path:
    return labels.with_name(f"{labels.stem}_{kind}.txt")


class UavdtSequence(BenchmarkSequence):
    reader = "uavdt"
    fps = 30.0

    @property
    def class_names(self) -> dict[int, str]:  # type: ignore[override]
        if self.labels and not _beside(self.labels, "whole").is_file():
            return {1: "vehicle"}
        return CATEGORIES

    def read_truth(self, file: Path, extent: mot.Extent) -> lbt.Truth:
        objects = mot.read_truth(file, extent, classes=False)
        if _beside(file, "whole").is_file():
            objects.classes = _categories(objects, _beside(file, "whole"))
        if not _beside(file, "ignore").is_file():
            note = f"{_beside(file, 'ignore').name} is missing, so no region is ignored"
            return lbt.Truth(replace(objects, notes=(note,)), PROTOCOL)
        regions = mot.read_detections(_beside(file, "ignore"), replace(extent, length=None), classes=False)
        regions = regions[regions.frames < (extent.length or np.inf)]
        regions.classes[:] = REGION
        regions.scores[:] = 0
        return lbt.Truth(lbt.Table.join([objects, regions]), PROTOCOL)

    def read_detections(self, file: Path, extent: mot.Extent) -> lbt.Table:
        return mot.read_detections(file, extent, classes=False)

    def results(self, file: Path, first_frame: int | None = None) -> lbt.Table | None:
        """In the toolkit's nine columns, the eighth says whether the object is in view, and is no class."""
        numbers = plain_rows(file, _COLUMNS)
        if numbers is None or numbers.values.shape[1] != _COLUMNS:
            return None
        extent = self.results_extent(first_frame)
        return mot.results_from(mot.checked(replace(numbers, values=numbers.values[:, :7], header=[]), extent), extent)

    def files(self) -> list[Path]:
        others = [_beside(self.labels, "ignore"), _beside(self.labels, "whole")] if self.labels else []
        return [*(file for file in others if file.is_file()), *super().files()]


def _categories(objects: lbt.Table, whole: Path) -> lbt.Array:
    """Each track has the category that the labels for detection first give it."""
    numbers = read_numbers(whole, _COLUMNS)
    categories = numbers.values[:, _COLUMNS - 1]
    numbers.refuse(~np.isin(categories, list(CATEGORIES)), "category {} is not 1, 2 or 3", _COLUMNS - 1)
    ids, first_rows = np.unique(numbers.values[:, 1], return_index=True)
    is_listed = np.isin(objects.ids, ids)
    classes = np.full(len(objects), lbt.NO_CLASS)
    classes[is_listed] = categories[first_rows][ids.searchsorted(objects.ids[is_listed])]
    return classes
