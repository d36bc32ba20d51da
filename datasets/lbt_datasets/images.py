"""Sequences whose frames are image files."""

import re
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

import lbt_harness as lbt
from lbt_harness import limits
from lbt_harness.formats.folders import IMAGE_SUFFIXES, children


class ImageSequence(lbt.Sequence):
    """The images of `folder` in natural order."""

    def __init__(self, name: str, folder: Path | None) -> None:
        self.name, self.image_folder = name, folder

    @cached_property
    def paths(self) -> list[Path]:
        return children(self.image_folder, IMAGE_SUFFIXES)

    @cached_property
    def has_images(self) -> bool:  # type: ignore[override]
        """Asked before any network is loaded, so images that are too large are refused here."""
        for path in self.paths[:1]:
            _require_header(path)
        return bool(self.paths)

    def image_path(self, index: int) -> Path | None:
        return self.paths[index] if index < len(self.paths) else None

    def images(self, indices: lbt.Array) -> Iterator[lbt.Array]:
        for index in indices:
            if (path := self.image_path(index)) is None:
                raise lbt.InputError(f"{self.image_folder} has no image for frame {index + 1} of {self.length}")
            yield read_image(path)

    def files(self) -> list[Path]:
        return self.paths


class LabelledImages(ImageSequence):
    """Labels refer to frames by number, so a missing file must not shift the later ones."""

    def image_path(self, index: int) -> Path | None:
        return self._numbered.get(index)

    @cached_property
    def image_count(self) -> int:
        return max(self._numbered, default=-1) + 1

    @cached_property
    def _numbered(self) -> dict[int, Path]:
        numbers = [int(found[-1]) if (found := re.findall(r"\d+", path.stem)) else -1 for path in self.paths]
        if (
            len(set(numbers)) < len(numbers)
            or not numbers
            or numbers[0] not in (0, 1, 2)
            or numbers[-1] >= 2 * len(numbers)
        ):
            return dict(enumerate(self.paths))
        return {number - min(numbers[0], 1): path for number, path in zip(numbers, self.paths, strict=True)}


def read_image(path: Path) -> lbt.Array:
    import cv2

    _require_header(path)
    if (image := cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)) is None:
        raise _undecodable(path)
    return image


def _require_header(path: Path) -> None:
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as header:
            limits.require(header.width * header.height, limits.PIXELS, "pixels", path)
    except Image.DecompressionBombError as error:
        raise lbt.InputError(f"{path}: its size is past the limit of {limits.PIXELS:,} pixels") from error
    except OSError as error:
        raise _undecodable(path) from error


def _undecodable(path: Path) -> lbt.InputError:
    return lbt.InputError(f"{path} cannot be decoded as an image; replace or remove it")
