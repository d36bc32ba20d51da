"""Labels whose frames are a video beside them, or the images in their archive."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import lbt_harness as lbt
from lbt_datasets.mot_options import MotOptions
from lbt_datasets.mot_sequence import MotSequence
from lbt_harness.formats.box_files import BoxFile


class FilmedSequence(MotSequence):
    """`pictures` give the frames, and whatever a `seqinfo.ini` does not state."""

    has_images = True

    def __init__(
        self,
        name: str,
        folder: Path | None,
        options: MotOptions,
        labels: BoxFile | None,
        pictures: lbt.Sequence,
        reader: str = "motchallenge",
    ) -> None:
        super().__init__(name, folder, options, labels, reader)
        self.pictures = pictures
        self._is_bare = False
        self.length_source = self.length_source or pictures.length_source

    @cached_property
    def stated_length(self) -> int:
        return self.info.length or self.pictures.length

    @cached_property
    def start(self) -> int:  # type: ignore[override]
        return self.pictures.start

    @cached_property
    def fps(self) -> float | None:  # type: ignore[override]
        return self.info.fps or self.pictures.fps

    @cached_property
    def size(self) -> tuple[int, int] | None:  # type: ignore[override]
        if self.footage and self.footage.size:
            return self.footage.size
        return self.info.size or self.pictures.size

    def times(self) -> lbt.Array | None:
        if self.info.fps or self.pictures.length != self.length:
            return None
        return self.pictures.times()

    def image_path(self, index: int) -> Path | None:
        return self.pictures.image_path(index)

    def image_name(self, index: int) -> str | None:
        return self.pictures.image_name(index)

    def images(self, indices: lbt.Array) -> Iterator[lbt.Array]:
        pictures = self.pictures
        if pictures.length != self.length or pictures.size != self.size:
            width, height = pictures.size or (0, 0)
            raise lbt.InputError(
                f"{pictures.length_source} has {pictures.length} frames of {width}x{height}, and {self.info_file} "
                "states otherwise; use the video that was labelled, or correct seqLength, imWidth and imHeight"
            )
        return pictures.images(indices)

    def files(self) -> list[Path]:
        return [*super().files(), *self.pictures.files()]
