"""The page's images: one H.264 clip for each video, in which the page seeks to a frame."""

import io
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain

import av
import cv2

from lbt_harness.contracts import Array, Sequence
from lbt_harness.errors import HarnessError, describe
from lbt_harness.pipeline.reading import read_ahead

RATE = 25
"""Pictures a second of a clip, whatever the time between its frames."""
KEY_INTERVAL = 12
"""A seek decodes at most so many pictures."""
BUFFERED_PICTURES = 25
"""The encoder may spend the bytes of so many pictures ahead."""
MOST_PIXELS = 1280 * 720
PIXELS_A_BYTE = 180
"""Pictures are made smaller until each byte stands for no more pixels than this."""
CONTAINER_BYTES = 2000
INDEX_BYTES = 20
"""What the container takes for each picture, beside its `CONTAINER_BYTES`."""
BT601 = 6


@dataclass(frozen=True)
class Clip:
    indices: Array
    """The frames that it holds, in order."""
    size: tuple[int, int]
    """Width and height of the source's images."""
    content: bytes


def encode_clip(
    sequence: Sequence, indices: Array, allowance: int, advance: Callable[[], None]
) -> tuple[Clip | None, str | None]:
    """The images at `indices` in at most `allowance` bytes, and why it ends early, if it does.

    `advance` is called for each image.
    """
    faults: list[str] = []

    def readable() -> Iterable[Array]:
        try:
            yield from read_ahead(sequence, indices)
        except HarnessError as error:
            faults.append(describe(error))

    images = iter(readable())
    first = next(images, None)
    room = allowance - CONTAINER_BYTES - INDEX_BYTES * len(indices)
    content = b""
    count = 0
    if first is not None and room > 0:
        content, count = _encoded(chain([first], images), first.shape, len(indices), room, advance)
    if not faults and count < len(indices):
        faults.append("the page has no room for more")
    clip = Clip(indices[:count], (first.shape[1], first.shape[0]), content) if first is not None and count else None
    return clip, faults[0] if faults else None


def _encoded(
    images: Iterable[Array], shape: tuple[int, ...], count: int, room: int, advance: Callable[[], None]
) -> tuple[bytes, int]:
    """The clip, and the number of pictures that found room in it."""
    size = _picture_size(shape, room / count)
    file = io.BytesIO()
    written = 0
    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", RATE, _encoder_options(room, count))
        stream.codec_context.width, stream.codec_context.height = size
        stream.codec_context.pix_fmt = "yuv420p"
        stream.codec_context.colorspace = BT601  # As OpenCV converts. A browser would guess from the size.
        stream.codec_context.thread_type = "FRAME"
        pictures = (_picture(image, size) for image in images)
        for packet in chain.from_iterable(map(stream.encode, chain(pictures, [None]))):
            room -= packet.size
            if room < 0:
                break
            container.mux(packet)
            written += 1
            advance()
    return file.getvalue(), written


def _encoder_options(room: int, count: int) -> dict[str, str]:
    """Constant quality, under a cap on the rate. Without B-frames, a clip is whole wherever it is cut."""
    buffer_bits = 8 * room * min(0.5, BUFFERED_PICTURES / count)
    bits_a_second = (0.95 * 8 * room - buffer_bits) * RATE / count
    return {
        "preset": "superfast",
        "crf": "24",
        "g": str(KEY_INTERVAL),
        "bf": "0",
        "maxrate": str(round(min(bits_a_second, 5e7))),
        "bufsize": str(round(min(buffer_bits, 1e8))),
    }


def _picture_size(shape: tuple[int, ...], bytes_a_picture: float) -> tuple[int, int]:
    """Width and height, both even, as H.264 needs."""
    height, width = shape[:2]
    pixels = min(width * height, MOST_PIXELS, PIXELS_A_BYTE * bytes_a_picture)
    scale = math.sqrt(pixels / (width * height))
    return 2 * max(8, round(width * scale / 2)), 2 * max(8, round(height * scale / 2))


def _picture(image: Array, size: tuple[int, int]) -> av.VideoFrame:
    is_far_larger = image.shape[1] > 2 * size[0]
    resized = cv2.resize(image, size, interpolation=cv2.INTER_AREA if is_far_larger else cv2.INTER_LINEAR)
    return av.VideoFrame.from_ndarray(cv2.cvtColor(resized, cv2.COLOR_BGR2YUV_I420), "yuv420p")
