"""Reading one image file."""

import warnings
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import numpy as np

import lbt_harness as lbt
from lbt_harness import limits

DEPTHS = (8, 10, 12, 14, 16)
"""The bits that cameras fill in a 16-bit file."""
SAMPLED = 32
"""The depth of a sequence is judged from this many of its images."""


def read_size(path: Path, data: bytes | None = None) -> tuple[int, int]:
    """The width and height, after any rotation that the file asks for. An image past the limit is refused.

    `data` is the content of an image that is no file.
    """
    from PIL import ExifTags, Image, ImageOps

    _require_header(path, data)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(_stream(path, data)) as image:
            upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
            if upright:
                return image.size
            turned = ImageOps.exif_transpose(image) or image
            return turned.size
    except OSError as error:
        raise _undecodable(path) from error


def read_pixels(path: Path, data: bytes | None = None) -> lbt.Array:
    """BGR, at the depth of the file."""
    import cv2

    _require_header(path, data)
    encoded = np.fromfile(path, np.uint8) if data is None else np.frombuffer(data, np.uint8)
    image = cv2.imdecode(encoded, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if image is None:
        raise _undecodable(path)
    return image


def find_white(paths: list[Path], read: Callable[[Path], lbt.Array] = read_pixels) -> float:
    """The value that stands for white in deep images, from some that are spread over the whole sequence."""
    places = np.unique(np.linspace(0, len(paths) - 1, SAMPLED).round().astype(int))
    images = (read(paths[place]) for place in places)
    brightest = 0.0
    for image in images:
        brightest = max(brightest, float(np.nanmax(image)))
        fractional = image.dtype.kind == "f"
    if fractional and brightest <= 1:
        return 1.0
    for bits in DEPTHS:
        if brightest < 2**bits:
            return float(2**bits - 1)
    return brightest


def to_eight_bits(image: lbt.Array, white: float) -> lbt.Array:
    scaled = np.nan_to_num(image.astype(np.float32)) * (255 / white)
    return scaled.round().clip(0, 255).astype(np.uint8)


def _stream(path: Path, data: bytes | None) -> Path | BytesIO:
    return path if data is None else BytesIO(data)


def _require_header(path: Path, data: bytes | None) -> None:
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(_stream(path, data)) as header:
            limits.require(header.width * header.height, limits.PIXELS, "pixels", path)
    except Image.DecompressionBombError as error:
        raise lbt.InputError(f"{path}: its size is past the limit of {limits.PIXELS:,} pixels") from error
    except OSError as error:
        raise _undecodable(path) from error


def _undecodable(path: Path) -> lbt.InputError:
    return lbt.InputError(f"{path} cannot be decoded as an image; replace or remove it")
