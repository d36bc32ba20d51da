"""A camera's pictures, over as many connections as it takes."""

import logging
from collections.abc import Generator
from contextlib import closing
from threading import Event
from time import monotonic

from lbt_harness.errors import InputError
from lbt_harness.live.connection import Connection, Lost, Picture
from lbt_harness.live.device import Device
from lbt_harness.live.network import Network
from lbt_harness.setup.address import Address

FIRST_PAUSE = 0.1
LONGEST_PAUSE = 2.0
"""Seconds between attempts. The pause doubles with each that fails."""

log = logging.getLogger(__name__)


class Reconnecting:
    def __init__(self, address: Address, stopping: Event) -> None:
        self._address = address
        self._stopping = stopping
        self.stated_fps: float | None = None
        self.is_recording = False
        self.outages = 0
        self._lost_at: float | None = None
        """When the present outage began."""

    def pictures(self) -> Generator[Picture, None, None]:
        """It does not try again for a camera that has given no image, nor for a recording, which would start over."""
        has_worked = False
        pause = FIRST_PAUSE
        while True:
            try:
                with closing(self._connect()) as connection:
                    if not has_worked:
                        self.stated_fps = connection.stated_fps
                        self.is_recording = connection.is_recording
                    for picture in connection.pictures():
                        if picture.image is not None:
                            has_worked = True
                            pause = FIRST_PAUSE
                            self._note_return()
                        if has_worked:
                            yield picture
                if has_worked or self._stopping.is_set():
                    return
                raise Lost("it holds no picture that can be decoded")
            except Lost as cause:
                if self._stopping.is_set():
                    return
                if not has_worked or self.is_recording:
                    raise InputError(f"cannot read {self._address}: {cause}") from None
                self._note_loss(cause)
            if self._stopping.wait(pause):
                return
            pause = min(2 * pause, LONGEST_PAUSE)

    def _connect(self) -> Connection:
        if self._address.number is not None:
            return Device(self._address.number, self._stopping)
        return Network(self._address.url, self._stopping)

    def _note_loss(self, cause: Lost) -> None:
        if self._lost_at is None:
            self._lost_at = monotonic()
            self.outages += 1
            log.warning("Lost %s: %s. Trying again until it is back.", self._address, cause)

    def _note_return(self) -> None:
        if self._lost_at is not None:
            log.warning("%s is back after %.1f s.", self._address, monotonic() - self._lost_at)
            self._lost_at = None
