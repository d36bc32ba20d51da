"""What the benchmarks' sequences share: a file of labels, a folder of images and stored detections, each optional."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

import lbt_harness as lbt
from lbt_datasets.images import LabelledImages, LabelledOptions
from lbt_datasets.stored import detected_frames
from lbt_harness.contracts import share_inside
from lbt_harness.errors import suggest
from lbt_harness.formats import mot
from lbt_harness.formats.boxes import BoxForm
from lbt_harness.formats.classed import has_no_ids


def after_last_label(results: lbt.Table, objects: lbt.Table) -> lbt.Array:
    """The mask of the results that VisDrone's and UAVDT's toolkits cut off."""
    return results.frames > objects.frames.max(initial=-1)


def over_half_inside(results: lbt.Table, regions: lbt.Table) -> lbt.Array:
    """The mask of the results that lie mostly in one region, by TrackEval's rule for KITTI and BDD100K."""
    return share_inside(results, regions) > 0.5 + np.finfo(float).eps


class BenchmarkSequence(LabelledImages):
    """A subclass gives `read_truth` and, if its benchmark has stored detections, `read_detections`."""

    def __init__(
        self,
        name: str,
        labels: Path | None,
        images: Path | None,
        stored: Mapping[str, Path],
        options: LabelledOptions,
    ) -> None:
        """`stored` has a file for each set of detections, by the name of its folder."""
        super().__init__(name, images, options)
        self.labels = labels
        self.stored = stored
        self.detector = "public" if stored else None
        self._is_bare = False
        self._detections: dict[Path, lbt.Table] = {}

    def for_labels(self, labels: lbt.Sequence) -> lbt.Sequence:
        """A bare file then holds detections, with ids or without."""
        if self._is_bare:
            self._take_labels_for_detections()
        return self

    def take_as_bare_file(self) -> None:
        """Its file of labels lies outside the benchmark's folders. Without ids, it holds detections."""
        self._is_bare = True
        if self.labels and has_no_ids(self.labels):
            self._take_labels_for_detections()

    def _take_labels_for_detections(self) -> None:
        if self.labels:
            self.stored = {self.labels.name: self.labels}
            self.detector = "public"
            self.labels = None

    def read_truth(self, file: Path, extent: mot.Extent) -> lbt.Truth:
        raise NotImplementedError

    def read_detections(self, file: Path, extent: mot.Extent) -> lbt.Table:
        raise NotImplementedError

    @cached_property
    def length_source(self) -> str | None:  # type: ignore[override]
        return f"the images in {self.image_folder}" if self.paths else None

    @cached_property
    def extent(self) -> mot.Extent:
        return self._extent(self.stated_length)

    def results_extent(self, first_frame: int | None) -> mot.Extent:
        if first_frame is None:
            first_frame = self.first_frame
        return replace(self.extent, first_frame=first_frame, option="--first-frame 0")

    def _extent(self, length: int | None) -> mot.Extent:
        advice = "a file with 1 added to its frames"
        return mot.Extent(length, self.length_source or "", self.first_frame, advice, self.size, BoxForm("sizes"))

    def labelled_frames(self) -> lbt.Array:
        if self.labels is None:
            return np.empty(0, np.int64)
        return self.read_truth(self.labels, self._extent(None)).table.frames

    @cached_property
    def length(self) -> int:  # type: ignore[override]
        if self.stated_length:
            return self.stated_length
        last = detected_frames(self.stored.values(), self._stored_table).max(initial=0)
        if self._truth:
            last = self._truth.table.frames.max(initial=last)
        return int(last) + 1

    def truth(self) -> lbt.Truth | None:
        return self._truth

    @cached_property
    def _truth(self) -> lbt.Truth | None:
        return self.read_truth(self.labels, self.extent) if self.labels else None

    def detections(self, name: str | None = None) -> lbt.Table:
        if not self.stored:
            return super().detections(name)
        files = [file for key, file in self.stored.items() if name is None or name.lower() == key.lower()]
        if len(files) != 1:
            raise lbt.UsageError(
                f"{self.name}: name its detections with --detector public:file=NAME; {suggest(name or '', self.stored)}"
            )
        return self._stored_table(files[0])

    def _stored_table(self, file: Path) -> lbt.Table:
        if file not in self._detections:
            self._detections[file] = self.read_detections(file, self.extent)
        return self._detections[file]

    def files(self) -> list[Path]:
        labels = [self.labels] if self.labels else []
        return [*labels, *self.stored.values(), *self.paths]
