"""A sequence in MOTChallenge's folders, or a bare file of boxes."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import lbt_harness as lbt
from lbt_datasets.images import LabelledImages
from lbt_datasets.mot_benchmarks import PEDESTRIAN, benchmark_of, video_of
from lbt_datasets.mot_options import MotOptions
from lbt_datasets.seqinfo import read_seqinfo
from lbt_datasets.stored import detected_frames
from lbt_harness.errors import suggest
from lbt_harness.formats import cvat, mot
from lbt_harness.formats.box_files import BoxFile
from lbt_harness.formats.boxes import BoxForm
from lbt_harness.formats.class_names import listed_classes, renumbered
from lbt_harness.formats.folders import TABLE_SUFFIXES, child, children, table_file
from lbt_harness.formats.text import read_text

DETECTION_SUFFIXES = (*TABLE_SUFFIXES, ".json")


def truth_file(folder: Path | None) -> Path | None:
    """In a sequence's `gt`: gt.txt, or else its one export from CVAT."""
    if table := table_file(folder, "gt"):
        return table
    exports = cvat.exports_in(folder)
    return exports[0] if len(exports) == 1 else None


class MotSequence(LabelledImages):
    """Its ground truth is `labels`, or else gt/gt.txt in `folder`. A bare file without ids holds its detections."""

    def __init__(
        self, name: str, folder: Path | None, options: MotOptions, labels: BoxFile | None, reader: str = "motchallenge"
    ) -> None:
        self.options = options
        self.reader = reader
        self.info_file = child(folder, "seqinfo.ini")
        self.info = read_seqinfo(self.info_file)
        super().__init__(name, child(folder, self.info.image_folder), options)
        self.first_frame = options.first_frame
        self.video = video_of(name)

        truth_folder = child(folder, "gt")
        if labels is None and (found := truth_file(truth_folder)):
            labels = BoxFile(found)
        self._file = labels
        self._is_bare = folder is None
        self._is_source_of_other_labels = False
        if labels and labels.path.stem.lower() == "gt_val_half":  # As CenterTrack and ByteTrack name it.
            self.split = "val-half"
        self.labels_file = child(truth_folder, "labels.txt")
        self._listed = {}
        if self.labels_file:
            first_class = 1 if options.first_class is None else options.first_class
            self._listed = listed_classes(read_text(self.labels_file), self.labels_file, first_class)

        self.detections_folder = child(folder, "det")
        self._detections: dict[Path, lbt.Table] = {}

        if self.info.length:
            self.length_source = str(self.info_file)
        elif self.paths:
            self.length_source = f"the images in {self.image_folder}"

    def for_labels(self, labels: lbt.Sequence) -> lbt.Sequence:
        """A bare file then holds detections, with ids or without."""
        self._is_source_of_other_labels = True
        return self

    @cached_property
    def _holds_detections(self) -> bool:
        if not self._file or not self._is_bare:
            return False
        return self._is_source_of_other_labels or (self.footage is None and not self._file.has_ids)

    @property
    def _labels(self) -> BoxFile | None:
        return None if self._holds_detections else self._file

    def names_images(self) -> bool:
        return bool(self._file and self._file.names_images_of(self.footage))

    @cached_property
    def detector(self) -> str | None:  # type: ignore[override]
        return "public" if self._detection_files() else None

    @cached_property
    def size(self) -> tuple[int, int] | None:  # type: ignore[override]
        if self.footage and self.footage.size:
            return self.footage.size
        if self._file and self._is_bare:
            return self._file.numbers.size
        return super().size

    def labelled_frames(self) -> lbt.Array:
        if self._labels:
            return self._labels.truth(self._truth_extent(None)).frames
        stored = self._detection_files()
        return detected_frames(stored, lambda file: BoxFile(file).detections(self._detection_extent(None)))

    def _detection_files(self) -> list[Path]:
        if self._file and self._holds_detections:
            return [self._file.path]
        return children(self.detections_folder, DETECTION_SUFFIXES)

    def _truth_extent(self, length: int | None) -> mot.Extent:
        options = self.options
        prefix = f"--dataset {self.reader}:"
        boxes = BoxForm(options.truth_boxes, options.truth_scale, f"{prefix}truth_", self.info.size is not None)
        source = self.length_source or ""
        return mot.Extent(length, source, self.first_frame, f"{prefix}first_frame=0", self.size, boxes)

    def _detection_extent(self, length: int | None) -> mot.Extent:
        options = self.options
        prefix = f"--dataset {self.reader}:detection_"
        # Detections that lie outside the images, and on the labels, are right for a run that never looks at the images.
        must_be_inside = self.info.size is not None or not (self._labels or self._is_source_of_other_labels)
        return replace(
            self._truth_extent(length),
            first_frame=self.first_frame if options.detection_first_frame is None else options.detection_first_frame,
            option=f"{prefix}first_frame=0",
            boxes=BoxForm(options.detection_boxes, options.detection_scale, prefix, must_be_inside),
        )

    @cached_property
    def length(self) -> int:  # type: ignore[override]
        if self.stated_length:
            return self.stated_length
        last = detected_frames(self._detection_files(), lambda file: self.detections(file.name)).max(initial=0)
        if self._truth:
            last = self._truth.table.frames.max(initial=last)
        if self._truth and self._truth.frames:
            last = max(last, self._truth.frames[-1])
        return int(last) + 1

    @cached_property
    def protocol(self) -> lbt.Protocol:
        return self.options.rules(benchmark_of(self.name, self.info.name))

    @cached_property
    def class_names(self) -> dict[int, str]:  # type: ignore[override]
        if self.protocol.name != "plain":
            return {PEDESTRIAN: "person"}
        names = self._listed
        if self._labels and not names:
            names = self._labels.numbers.class_names
        elif self._labels and self._labels.numbers.class_names and self._truth:
            names = names | self._truth.table.class_names
        if self.protocol.classes is None:
            return dict(names)
        return {number: name for number, name in names.items() if number in self.protocol.classes}

    def truth(self) -> lbt.Truth | None:
        return self._truth

    @cached_property
    def _truth(self) -> lbt.Truth | None:
        labels = self._labels
        if labels is None:
            return None
        has_classes = False if self.protocol.name == "MOT15" else self.options.class_column
        extent = self._truth_extent(self.stated_length)
        table = labels.truth(extent, self.footage or self, has_classes)
        if labels.path.is_dir():
            mot.require_pixels(table, extent.boxes, labels.path)
        self._require_same_size(labels)
        if table.class_names and self._listed:
            table = renumbered(table, self._listed)
        self._require_named_classes(table, labels)
        protocol = self.options.rules_for_classes(self.protocol, table.classes)
        return lbt.Truth(table, protocol, frames=labels.numbers.covered)

    def _require_same_size(self, labels: BoxFile) -> None:
        drawn_on = labels.numbers.size
        size = self.size
        if drawn_on and size and drawn_on != size and self.options.truth_scale is None:
            raise lbt.InputError(
                f"{labels.path} was drawn on frames of {drawn_on[0]}x{drawn_on[1]}, and those of {self.name} are "
                f"{size[0]}x{size[1]}; if it is the same footage, pass "
                f"--dataset {self.reader}:truth_scale={size[0] / drawn_on[0]:.6g},{size[1] / drawn_on[1]:.6g}"
            )

    def _require_named_classes(self, table: lbt.Table, labels: BoxFile) -> None:
        """Classes that count from 0 would each take the name of the one before."""
        may_count_from_0 = self._listed and self.options.first_class is None and self.protocol.name == "plain"
        if may_count_from_0 and (table.classes == 0).any() and (table.classes > 0).any():
            raise lbt.InputError(
                f"{labels.path} has a class 0, but {self.labels_file} names the classes from 1; "
                "pass --dataset motchallenge:first_class=0 if they count from 0, or first_class=1"
            )

    def detections(self, name: str | None = None) -> lbt.Table:
        if not self._detection_files():
            return super().detections(name)
        file = self._detection_file(name)
        if file not in self._detections:
            extent = self._detection_extent(self.stated_length)
            boxes = self._file if self._file and self._holds_detections else BoxFile(file)
            self._detections[file] = boxes.detections(
                extent, self.footage or self, self.options.class_column is not False
            )
        return self._detections[file]

    def _detection_file(self, name: str | None) -> Path:
        """The file called `name`; without a name, `det.txt` or the only one."""
        folder = self.detections_folder
        stored = self._detection_files()
        if self._holds_detections and name in (None, stored[0].name):
            return stored[0]
        if file := child(folder, *((name or "det") + suffix for suffix in ("", *DETECTION_SUFFIXES))):
            return file
        if not name and len(stored) == 1:
            return stored[0]
        remedy = suggest(name or "", (each.name for each in stored))
        raise lbt.InputError(f"{folder} has no {name or 'det.txt'}; {remedy} (--detector public:file=NAME)")

    def files(self) -> list[Path]:
        own = self._file.files() if self._file else []
        labels = (self.info_file, *own, self.labels_file, *children(self.detections_folder))
        return [*(file for file in labels if file and file.is_file()), *self.paths]
