"""A folder of images as a sequence."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_datasets.images.names import Listing, list_images
from lbt_datasets.images.pixels import find_white, read_pixels, read_size, to_eight_bits


class ImageOptions(lbt.Options):
    bits: int | None = Field(None, ge=8, le=16)
    """The bits that are used in 16-bit images. By default, the fewest of 8, 10, 12, 14 and 16 that hold the data."""


class ImageSequence(lbt.Sequence):
    """The images of `folder`, in the order of the numbers in their names."""

    reader = "video"
    """The data set that takes the options, for messages."""

    def __init__(self, name: str, folder: Path | None, options: ImageOptions | None = None) -> None:
        self.name = name
        self.image_folder = folder
        self.bits = options.bits if options else None

    @cached_property
    def listing(self) -> Listing:
        return list_images(self.image_folder)

    @property
    def paths(self) -> list[Path]:
        return self.listing.paths

    @cached_property
    def length(self) -> int:  # type: ignore[override]
        return len(self.paths)

    @cached_property
    def fps(self) -> float | None:  # type: ignore[override]
        times = self.times()
        if times is None:
            return None
        return round((len(times) - 1) / float(times[-1]), 6)

    @cached_property
    def size(self) -> tuple[int, int] | None:  # type: ignore[override]
        if self.paths:
            with suppress(lbt.InputError):  # A run that needs the images will name the broken one.
                return read_size(self.paths[0])
        return None

    @cached_property
    def has_images(self) -> bool:  # type: ignore[override]
        """Asked before any network is loaded, so images that are too large are refused here."""
        if self.paths:
            read_size(self.paths[0])
        return bool(self.paths)

    def times(self) -> lbt.Array | None:
        return self.listing.times

    def image_path(self, index: int) -> Path | None:
        return self.paths[index] if index < len(self.paths) else None

    def images(self, indices: lbt.Array) -> Iterator[lbt.Array]:
        return map(self._read, self._paths_at(indices, self.image_path))

    def files(self) -> list[Path]:
        return self.paths

    def doubt(self) -> str | None:
        """Why a frame might get the wrong picture. It stops only what needs pictures."""
        return self.listing.doubt

    def missing(self, index: int) -> str:
        return f"{self.image_folder} has no image for frame {index + 1} of {self.length}"

    def _paths_at(self, indices: lbt.Array, path_at: Callable[[int], Path | None]) -> list[Path]:
        if doubt := self.doubt():
            raise lbt.InputError(doubt)
        paths = []
        for index in indices:
            path = path_at(index)
            if path is None:
                raise lbt.InputError(self.missing(index))
            paths.append(path)
        return paths

    def _pixels(self, path: Path) -> lbt.Array:
        return read_pixels(path)

    @cached_property
    def _white(self) -> float:
        return 2**self.bits - 1 if self.bits else find_white(self.paths, self._pixels)

    def _read(self, path: Path) -> lbt.Array:
        image = self._pixels(path)
        if image.dtype == np.uint8:
            return image
        if not self.bits and image.max() > self._white:
            raise lbt.InputError(
                f"{path} has values up to {image.max():g}, and the other images seemed to end at {self._white:g}; "
                f"give their depth with --dataset {self.reader}:bits=N"
            )
        return to_eight_bits(image, self._white)
