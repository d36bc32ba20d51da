"""A camera as a live source: its pictures numbered, timed from the first, and all of one size."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import dropwhile
from threading import Event

import cv2
import numpy as np

from lbt_harness.contracts import Array, Frame
from lbt_harness.live.connection import FASTEST_RATE, Picture
from lbt_harness.live.feed import Captured
from lbt_harness.live.reconnecting import Reconnecting
from lbt_harness.live.source import LiveSource
from lbt_harness.setup.cameras import CameraSequence
from lbt_harness.setup.sampling import NOMINAL_FPS, Sample, Sampling

SETTLING = 0.2
MEASURING = 0.5
"""Seconds. A camera that states no rate is watched for so long, after the burst with which a connection begins."""


class Camera(LiveSource):
    """It connects at once. Until `start` it reads on and keeps nothing, so that no buffer fills while models load."""

    def __init__(self, sequence: CameraSequence, sampling: Sampling) -> None:
        super().__init__()
        self.sequence = sequence
        self._started = Event()
        self._other_sizes: set[tuple[int, int]] = set()
        self._link = Reconnecting(sequence.address, self.feed.stopping)
        pictures = self._link.pictures()
        try:
            first = next(pictures)
            self._source_fps = sampling.source_fps or self._link.stated_fps or _measured_fps(first, pictures)
        except BaseException:
            pictures.close()
            raise
        assert first.image is not None
        self.preview = first.image
        self._size = sequence.size = (first.image.shape[1], first.image.shape[0])
        self._kept = sampling.endless(self._source_fps)
        self.fps = self._source_fps / self._kept.step
        if self._link.is_recording:
            pictures.close()
            self.feed.fill(self._numbered(self._from_the_beginning()))
        else:
            self.feed.fill(self._numbered(self._from_now(pictures)))

    def start(self, needs_images: bool) -> None:
        self._started.set()

    def sample(self) -> Sample:
        """Its times are nominal, since the true ones would take memory for each frame."""
        assert self.feed.last_index is not None
        self.sequence.length = self.feed.last_index + 1
        indices = np.arange(self._kept.start, self.sequence.length, self._kept.step)
        return Sample(indices, indices / self._source_fps, self._kept.step, self.fps)

    def notes(self) -> list[str]:
        notes = [self._scaling(size) for size in sorted(self._other_sizes)]
        if outages := self._link.outages:
            notes.append(f"the connection was lost {'once' if outages == 1 else f'{outages} times'}")
        return notes

    def close(self) -> None:
        self.feed.stop()
        self._started.set()
        super().close()

    def _from_the_beginning(self) -> Generator[Picture, None, None]:
        self._started.wait()
        if not self.feed.stopping.is_set():
            yield from self._link.pictures()

    def _from_now(self, pictures: Generator[Picture, None, None]) -> Generator[Picture, None, None]:
        with closing(pictures):
            yield from dropwhile(lambda picture: picture.image is None or not self._started.is_set(), pictures)

    def _numbered(self, pictures: Generator[Picture, None, None]) -> Generator[Captured | int, None, None]:
        time = -np.inf
        with closing(pictures):
            for index, picture in enumerate(pictures):
                if index == 0:
                    began = picture.captured
                if index not in self._kept:
                    continue
                if picture.image is None:
                    yield index
                else:
                    time = max(picture.captured - began, time + 1 / FASTEST_RATE)
                    yield Captured(Frame(index, time, self._scaled(picture.image)), picture.captured)
                if index == self._kept[-1]:
                    return

    def _scaled(self, image: Array) -> Array:
        """To the first picture's size, so that boxes and tracks keep their meaning."""
        size = (image.shape[1], image.shape[0])
        if size == self._size:
            return image
        if size not in self._other_sizes:
            self._other_sizes.add(size)
            logging.getLogger(__name__).warning("%s: %s.", self.sequence.name, self._scaling(size))
        return cv2.resize(image, self._size)

    def _scaling(self, size: tuple[int, int]) -> str:
        return f"frames of {size[0]}x{size[1]} are scaled to the first one's {self._size[0]}x{self._size[1]}"


def _measured_fps(first: Picture, pictures: Iterator[Picture]) -> float:
    times = []
    for picture in pictures:
        if picture.captured > first.captured + SETTLING:
            times.append(picture.captured)
        if len(times) > 1 and times[-1] - times[0] > MEASURING:
            step = max(float(np.median(np.diff(times))), 1 / FASTEST_RATE)
            return round(1 / step, 2)
    return NOMINAL_FPS
