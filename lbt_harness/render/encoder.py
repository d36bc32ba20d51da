"""Drawn frames as an H.264 stream, each at its real time."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.container import OutputContainer

from lbt_harness.contracts import Array

TICK = Fraction(1, 90_000)


class Encoder:
    def __init__(self, container: OutputContainer, fps: float, options: dict[str, str]) -> None:
        self._container = container
        self._stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        self._stream.codec_context.time_base = TICK
        self._stream.codec_context.pix_fmt = "yuv420p"
        self._first_time: float | None = None

    def add(self, image: Array, time: float) -> None:
        if self._first_time is None:
            self._first_time = time
            self._stream.codec_context.height, self._stream.codec_context.width = image.shape[:2]
        picture = av.VideoFrame.from_ndarray(image, "bgr24")
        picture.pts = round((time - self._first_time) / TICK)
        picture.time_base = TICK
        self._container.mux(self._stream.encode(picture))

    def flush(self) -> None:
        self._container.mux(self._stream.encode())


@contextmanager
def encoding(path: Path, fps: float, movflags: str, options: dict[str, str]) -> Iterator[Encoder]:
    """`movflags` are those of FFmpeg's MP4 muxer, and `options` those of x264."""
    with av.open(str(path.absolute()), "w", "mp4", container_options={"movflags": movflags}) as container:
        encoder = Encoder(container, fps, options)
        yield encoder
        encoder.flush()


def with_even_sides(image: Array) -> Array:
    """A copy, padded as H.264 needs."""
    height, width = image.shape[:2]
    return cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
