"""Images whose labels lie elsewhere: in a folder, or in the zip file that CVAT exports."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

import lbt_harness as lbt
from lbt_datasets.images.labelled import LabelledImages, LabelledOptions
from lbt_datasets.images.names import Listing, in_numbered_order
from lbt_datasets.images.pairing import Pairing
from lbt_datasets.images.pixels import read_pixels, read_size
from lbt_harness.formats.archive import Archive
from lbt_harness.formats.folders import IMAGE_SUFFIXES


class NumberedImages(LabelledImages):
    """A folder of images, paired with the frames of `labels` as `img1` is with `gt.txt`."""

    def __init__(
        self, name: str, folder: Path | None, labels: lbt.Sequence, options: LabelledOptions, reader: str
    ) -> None:
        super().__init__(name, folder, options)
        self.labels = labels
        self.reader = reader
        self.length_source = f"the images in {folder}"
        if isinstance(labels, LabelledImages):
            self.first_frame = labels.first_frame

    @cached_property
    def _pairing(self) -> Pairing:
        """Labels that state their frames are CVAT's, which calls the picture at index 500 frame_000500."""
        truth = self.labels.truth()
        numbers = self.listing.numbers
        if truth and truth.frames and numbers and self.pair_by == "auto":
            has_same_ends = (numbers[0], numbers[-1]) == (truth.frames[0], truth.frames[-1])
            if has_same_ends:
                return Pairing(np.array(numbers))
        return super()._pairing

    @cached_property
    def length(self) -> int:  # type: ignore[override]
        return self.stated_length or 0

    def labelled_frames(self) -> lbt.Array:
        truth = self.labels.truth()
        return truth.table.frames if truth else np.empty(0, np.int64)


class ZippedImages(NumberedImages):
    """The images in an archive. They are no files, so other programs are given copies."""

    def __init__(self, archive: Archive, labels: lbt.Sequence, options: LabelledOptions) -> None:
        super().__init__(labels.name, archive.path, labels, options, "cvat")
        self.archive = archive

    @cached_property
    def listing(self) -> Listing:
        return in_numbered_order([path for path in self.archive.members if path.suffix.lower() in IMAGE_SUFFIXES])

    @cached_property
    def size(self) -> tuple[int, int]:  # type: ignore[override]
        return read_size(self.paths[0], self.archive.read(self.paths[0]))

    @cached_property
    def has_images(self) -> bool:  # type: ignore[override]
        return bool(self.paths)

    def image_path(self, index: int) -> None:
        return None

    def image_name(self, index: int) -> str | None:
        member = self._by_frame.get(index)
        return member.stem if member else None

    def images(self, indices: lbt.Array) -> Iterator[lbt.Array]:
        return map(self._read, self._paths_at(indices, self._by_frame.get))

    def files(self) -> list[Path]:
        return [self.archive.path]

    def _pixels(self, path: Path) -> lbt.Array:
        return read_pixels(path, self.archive.read(path))
