"""Images that labels refer to by frame number."""

import logging
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

import lbt_harness as lbt
from lbt_datasets.images import pairing
from lbt_datasets.images.folder import ImageOptions, ImageSequence
from lbt_datasets.images.pixels import read_size
from lbt_datasets.seqinfo import SeqInfo


class LabelledOptions(ImageOptions):
    pairing: Literal["auto", "number", "order"] = "auto"
    """Whether frame 7 of the labels is the image with 7 in its name, or the seventh image."""


class LabelledImages(ImageSequence):
    """A subclass gives `labelled_frames`, and sets `info` and `first_frame` where the data set states them."""

    info = SeqInfo()
    first_frame = 1
    """The number that the labels give to the first frame."""

    def __init__(self, name: str, folder: Path | None, options: LabelledOptions | None = None) -> None:
        super().__init__(name, folder, options)
        self.pair_by = options.pairing if options else "auto"

    def labelled_frames(self) -> lbt.Array:
        """The indices of the frames that have labels. It is asked only of unusual folders, before `length` is known."""
        return np.empty(0, np.int64)

    def names_images(self) -> bool:
        """Whether its labels are for the images of `footage` by name, and not for frames by number."""
        return False

    @cached_property
    def stated_length(self) -> int | None:
        """The length by `info` or by the images. None if there are neither."""
        frames = self._pairing.frames
        if not len(frames):
            return self.info.length
        if self.info.length == len(frames):  # It counts the images, which may be numbered from anywhere.
            return int(frames[-1]) + 1
        if self.info.length:
            return self.info.length
        last = frames[-1]
        if self._stride > 1 and len(self._labelled):
            ends_before_next_image = self._labelled[-1] < last + self._stride
            if ends_before_next_image:
                last = max(last, self._labelled[-1])
        return int(last) + 1

    @cached_property
    def start(self) -> int:  # type: ignore[override]
        first = int(self._pairing.frames[0]) if self.paths else 0
        if first == 0 or not len(self._labelled) or self._labelled[0] >= first:
            return first
        can_start_earlier = self.detector is not None or (self.pair_by == "auto" and first > pairing.LOST_AT_START)
        if can_start_earlier:
            return int(self._labelled[0])
        logging.getLogger("lbt_harness").warning(
            "%s starts at frame %d, its first image, so earlier labels are left out.", self.name, first + 1
        )
        return first

    @cached_property
    def fps(self) -> float | None:  # type: ignore[override]
        return self.info.fps or super().fps

    @cached_property
    def size(self) -> tuple[int, int] | None:  # type: ignore[override]
        return self.info.size or super().size

    def times(self) -> lbt.Array | None:
        times = self.listing.times
        if times is None or self.info.fps or len(times) != self.length:
            return None
        return times

    def image_path(self, index: int) -> Path | None:
        return self._by_frame.get(index)

    def doubt(self) -> str | None:
        if self.listing.doubt or not self.paths:
            return self.listing.doubt
        option = f"--dataset {self.reader}:pairing"
        names = f"{self.image_folder} holds {len(self.paths)} images, {self.paths[0].name} to {self.paths[-1].name}"
        if self._pairing.doubtful:
            first, last = self._labelled[[0, -1]] + self.first_frame
            return (
                f"{names}, and labels for frames {first} to {last} could mean their numbers or their order; "
                f"pass {option}=number or {option}=order"
            )
        if self.pair_by == "auto" and self._pairing.frames[-1] >= self.length:
            return (
                f"{names}, but seqinfo.ini has seqLength={self.info.length}; "
                f"correct it, or pass {option}=number to use frames 1 to {self.length}"
            )
        return self._doubt_of_size()

    def _doubt_of_size(self) -> str | None:
        if self.info.size is None:
            return None
        width, height = read_size(self.paths[0])
        stated_width, stated_height = self.info.size
        if (width, height) == (stated_width, stated_height):
            return None
        return (
            f"{self.paths[0]} is {width}x{height}, but seqinfo.ini has {stated_width}x{stated_height}; "
            "use images of the size that was labelled, or correct imWidth and imHeight"
        )

    def missing(self, index: int) -> str:
        frames = self._pairing.frames
        if not len(frames):
            return super().missing(index)
        if self._stride > 1:
            remedy = f"--frames {frames[0] + 1}:{frames[-1] + 1} --stride {self._stride}"
        else:
            runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
            longest = max(runs, key=len)
            remedy = f"--frames {longest[0] + 1}:{longest[-1] + 1}"
        return f"{super().missing(index)}; add it, or keep to {remedy}"

    @cached_property
    def _labelled(self) -> lbt.Array:
        return np.unique(self.labelled_frames())

    @cached_property
    def _pairing(self) -> pairing.Pairing:
        numbers = self.listing.numbers
        usable = numbers is not None and pairing.can_be_frames(numbers)
        if self.pair_by == "number" and self.paths and not usable:
            raise lbt.InputError(f"the names in {self.image_folder} hold no frame numbers; leave out pairing=number")
        if not numbers or not usable or self.pair_by == "order":
            return pairing.in_order(len(self.paths))
        if self.pair_by == "number" or pairing.needs_no_labels(numbers):
            return pairing.by_number(numbers, self.first_frame)
        return pairing.by_labels(numbers, self.first_frame, self._labelled, self.info.length)

    @cached_property
    def _by_frame(self) -> dict[int, Path]:
        return dict(zip(self._pairing.frames.tolist(), self.paths, strict=True))

    @cached_property
    def _stride(self) -> int:
        """K, if exactly every K-th frame has an image, and otherwise 1."""
        steps = np.unique(np.diff(self._pairing.frames))
        return int(steps[0]) if len(steps) == 1 else 1
