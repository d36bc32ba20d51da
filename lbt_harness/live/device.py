"""A camera that is plugged into this machine."""

from collections.abc import Iterator
from threading import Event
from time import monotonic

import cv2

from lbt_harness.live.connection import CaptureClock, Lost, Picture, plausible


class Device:
    is_recording = False

    def __init__(self, number: int, stopping: Event) -> None:
        self._stopping = stopping
        self._capture = cv2.VideoCapture(number)
        if not self._capture.isOpened():
            raise Lost("there is no such camera, or it is in use")
        self.stated_fps = plausible(self._capture.get(cv2.CAP_PROP_FPS))

    def pictures(self) -> Iterator[Picture]:
        clock = CaptureClock()
        last_stamp = 0.0
        while not self._stopping.is_set():
            has_image, image = self._capture.read()
            if not has_image:
                raise Lost("it gives no picture")
            stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000  # Some drivers give a constant.
            yield Picture(clock.captured(stamp if stamp > last_stamp else None, monotonic()), image)
            last_stamp = stamp

    def close(self) -> None:
        self._capture.release()
