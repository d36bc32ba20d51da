"""MOTChallenge folders: MOT15, MOT16, MOT17, MOT20, DanceTrack, and users' own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_datasets.images import LabelledImages, LabelledOptions
from lbt_datasets.mot_benchmarks import PEDESTRIAN, PROTOCOLS, benchmark_of, video_of
from lbt_datasets.seqinfo import read_seqinfo
from lbt_datasets.stored import detected_frames
from lbt_harness import limits
from lbt_harness.errors import suggest
from lbt_harness.formats import mot
from lbt_harness.formats.boxes import BoxForm, Layout, Scale
from lbt_harness.formats.class_names import listed_classes
from lbt_harness.formats.folders import TABLE_SUFFIXES, child, children, table_file
from lbt_harness.formats.text import read_text


class MotChallenge(lbt.Dataset):
    """MOTChallenge folders, from the root, a split or one sequence; or bare ground-truth files."""

    class Options(LabelledOptions):
        protocol: Literal["auto", "plain", "MOT15", "MOT17", "MOT20", "DanceTrack", "SportsMOT"] = "auto"
        """The scoring rules. `auto` takes a benchmark's own for its official sequence names, and otherwise `plain`."""
        classes: tuple[int, ...] | None = None
        """Score only these ground-truth classes."""
        distractors: tuple[int, ...] | None = None
        """Remove results that match ground truth of these classes."""
        iou: float = Field(0.5, gt=0, le=1)
        """The overlap of a match, for CLEAR and Identity."""
        class_column: bool | None = None
        """Whether column 8 is a class. By default it is, unless the rows end in world coordinates."""
        first_frame: int = Field(1, ge=0, le=1)
        """The number of the first frame in the ground truth and the detections."""
        detection_first_frame: int | None = Field(None, ge=-limits.FRAMES, le=limits.FRAMES)
        """The same for the detections alone."""
        first_class: int | None = Field(None, ge=0, le=1)
        """The number of the class on the first line of labels.txt. By default, 1."""
        truth_boxes: Layout | None = None
        """What columns 3 to 6 of the ground truth hold. By default, left, top and the sizes."""
        detection_boxes: Layout | None = None
        """The same for the detections."""
        truth_scale: Scale | None = None
        """Multiplies the ground truth's boxes, if they were drawn on resized images: one factor, or x,y."""
        detection_scale: Scale | None = None
        """The same for the detections."""

    def recognises(self, source: Path) -> bool:
        files = children(source) or [source]
        return all(file.suffix.lower() in TABLE_SUFFIXES for file in files) or any(_sequence_folders(source))

    def sequences(self, source: Path | None) -> list[lbt.Sequence]:
        if source is None:
            raise lbt.UsageError("the motchallenge data set needs a SOURCE")
        if source.name in ("", ".."):
            source = source.resolve()
        if source.is_file():
            return [MotSequence(_folder_of(source), self.options, source)]
        if folders := list(_sequence_folders(source)):
            return [MotSequence(folder, self.options) for folder in folders]
        return [MotSequence(None, self.options, file) for file in children(source, TABLE_SUFFIXES)]


def _folder_of(truth_file: Path) -> Path | None:
    """The sequence's folder, for a file such as `gt/gt.txt`. None for a bare file."""
    parent = truth_file.absolute().parent
    if parent.name.lower() == "gt" and truth_file.stem.lower().startswith("gt"):
        return parent.parent
    return None


def _sequence_folders(folder: Path, depth: int = 3) -> Iterator[Path]:
    labelled = (children(child(folder, name), TABLE_SUFFIXES) for name in ("gt", "det"))
    if child(folder, "seqinfo.ini", "img1") or any(labelled):
        yield folder
    elif depth:
        for each in children(folder):
            if each.is_dir():
                yield from _sequence_folders(each, depth - 1)


class MotSequence(LabelledImages):
    reader = "motchallenge"

    def __init__(self, folder: Path | None, options: MotChallenge.Options, truth_file: Path | None = None) -> None:
        self.options = options
        self.info_file = child(folder, "seqinfo.ini")
        self.info = read_seqinfo(self.info_file)
        name = ""
        if folder:
            name = folder.name
        elif truth_file:
            name = truth_file.stem
        super().__init__(name, child(folder, self.info.image_folder), options)
        self.first_frame = options.first_frame
        self.video = video_of(name)

        truth_folder = child(folder, "gt")
        self.truth_file = truth_file or table_file(truth_folder, "gt")
        if truth_file and truth_file.stem.lower() == "gt_val_half":  # As CenterTrack and ByteTrack name it.
            self.split = "val-half"
        self.labels_file = child(truth_folder, "labels.txt")
        self._labels = {}
        if self.labels_file:
            first_class = 1 if options.first_class is None else options.first_class
            self._labels = listed_classes(read_text(self.labels_file), self.labels_file, first_class)

        self.detections_folder = child(folder, "det")
        self.detector = "public" if self._detection_files() else None
        self._detections: dict[Path, lbt.Table] = {}

        if self.info.length:
            self.length_source = str(self.info_file)
        elif self.paths:
            self.length_source = f"the images in {self.image_folder}"

    def labelled_frames(self) -> lbt.Array:
        if self.truth_file:
            return mot.read_truth(self.truth_file, self._truth_extent(None)).frames
        stored = self._detection_files()
        return detected_frames(stored, lambda file: mot.read_detections(file, self._detection_extent(None)))

    def _detection_files(self) -> list[Path]:
        return children(self.detections_folder, TABLE_SUFFIXES)

    def _truth_extent(self, length: int | None) -> mot.Extent:
        options = self.options
        is_size_stated = self.info.size is not None
        boxes = BoxForm(options.truth_boxes, options.truth_scale, "--dataset motchallenge:truth_", is_size_stated)
        return mot.Extent(length, self.length_source or "", self.first_frame, size=self.size, boxes=boxes)

    def _detection_extent(self, length: int | None) -> mot.Extent:
        options = self.options
        prefix = "--dataset motchallenge:detection_"
        # Detections that lie outside the images, and on the labels, are right for a run that never looks at the images.
        must_be_inside = self.info.size is not None or self.truth_file is None
        return replace(
            self._truth_extent(length),
            first_frame=self.first_frame if options.detection_first_frame is None else options.detection_first_frame,
            option="--dataset motchallenge:detection_first_frame=0",
            boxes=BoxForm(options.detection_boxes, options.detection_scale, prefix, must_be_inside),
        )

    @cached_property
    def length(self) -> int:  # type: ignore[override]
        if self.stated_length:
            return self.stated_length
        last = detected_frames(self._detection_files(), lambda file: self.detections(file.name)).max(initial=0)
        if self._truth:
            last = self._truth.table.frames.max(initial=last)
        return int(last) + 1

    @cached_property
    def protocol(self) -> lbt.Protocol:
        options = self.options
        if options.protocol == "auto":
            protocol = PROTOCOLS[benchmark_of(self.name, self.info.name)]
        else:
            protocol = PROTOCOLS[options.protocol]
        if options.classes:
            protocol = replace(protocol, classes=options.classes)
        if options.distractors is not None:
            protocol = replace(protocol, distractors=options.distractors)
        return replace(protocol, iou=options.iou)

    @cached_property
    def class_names(self) -> dict[int, str]:  # type: ignore[override]
        if self.protocol.name != "plain":
            return {PEDESTRIAN: "person"}
        if self.protocol.classes is None:
            return dict(self._labels)
        return {number: name for number, name in self._labels.items() if number in self.protocol.classes}

    def truth(self) -> lbt.Truth | None:
        return self._truth

    @cached_property
    def _truth(self) -> lbt.Truth | None:
        if self.truth_file is None:
            return None
        has_classes = False if self.protocol.name == "MOT15" else self.options.class_column
        table = mot.read_truth(self.truth_file, self._truth_extent(self.stated_length), has_classes)
        self._require_named_classes(table)
        return lbt.Truth(table, self._protocol_for(table))

    def _protocol_for(self, table: lbt.Table) -> lbt.Protocol:
        """The protocol, with what depends on the classes that the ground truth has."""
        protocol = self.protocol
        is_classless = (table.classes <= 0).all()
        if is_classless and not self.options.classes:
            return replace(protocol, classes=None, distractors=())
        if protocol.classes is None and protocol.distractors:
            other_classes = np.setdiff1d(table.classes, protocol.distractors)
            return replace(protocol, classes=tuple(other_classes.tolist()))
        return protocol

    def _require_named_classes(self, table: lbt.Table) -> None:
        """Classes that count from 0 would each take the name of the one before."""
        may_count_from_0 = self._labels and self.options.first_class is None and self.protocol.name == "plain"
        if may_count_from_0 and (table.classes == 0).any() and (table.classes > 0).any():
            raise lbt.InputError(
                f"{self.truth_file} has a class 0, but {self.labels_file} names the classes from 1; "
                "pass --dataset motchallenge:first_class=0 if they count from 0, or first_class=1"
            )

    def detections(self, name: str | None = None) -> lbt.Table:
        if not self._detection_files():
            return super().detections(name)
        file = self._detection_file(name)
        if file not in self._detections:
            extent = self._detection_extent(self.stated_length)
            self._detections[file] = mot.read_detections(file, extent, self.options.class_column is not False)
        return self._detections[file]

    def _detection_file(self, name: str | None) -> Path:
        """The file called `name`; without a name, `det.txt` or the only one."""
        folder = self.detections_folder
        stored = self._detection_files()
        if file := child(folder, name or "det") or table_file(folder, name or "det"):
            return file
        if not name and len(stored) == 1:
            return stored[0]
        remedy = suggest(name or "", (each.name for each in stored))
        raise lbt.InputError(f"{folder} has no {name or 'det.txt'}; {remedy} (--detector public:file=NAME)")

    def files(self) -> list[Path]:
        labels = (self.info_file, self.truth_file, self.labels_file, *children(self.detections_folder))
        return [*(file for file in labels if file and file.is_file()), *self.paths]
