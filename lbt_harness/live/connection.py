"""One connection to a camera, and the clock that says when its pictures were captured."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from lbt_harness.contracts import Array

FASTEST_RATE = 1000
"""Some streams state the rate of their timestamps as that of their frames."""
DRIFT = 1e-3
"""A camera's clock may run this much slower than ours."""
REORDERING = 0.5
"""Seconds. A timestamp that goes back further is from a clock that has started over."""


class Lost(Exception):
    """The connection has failed or ended. The message is the cause, and never holds the URL."""


@dataclass(frozen=True)
class Picture:
    captured: float
    """By `time.monotonic`."""
    image: Array | None
    """None if it was damaged, or there was no time to decode it."""


class Connection(Protocol):
    stated_fps: float | None
    is_recording: bool
    """Whether it has a beginning and an end, as a file on a web server does."""

    def pictures(self) -> Iterator[Picture]:
        """Ends only at the end of a recording or of the run. Otherwise it raises `Lost`."""

    def close(self) -> None: ...


def plausible(fps: float | None) -> float | None:
    return float(fps) if fps and 0 < fps < FASTEST_RATE else None


class CaptureClock:
    """Puts a camera's timestamps on our clock, taking the quickest delivery so far to have taken no time.

    So pictures that have waited in a buffer keep their spacing, and the wait counts as latency.
    """

    def __init__(self) -> None:
        self._offset = float("inf")
        self._stamp = -float("inf")
        self._arrived = 0.0

    def captured(self, stamp: float | None, arrived: float) -> float:
        if stamp is None:
            return arrived
        if stamp < self._stamp - REORDERING:
            self._offset = float("inf")
        self._offset = min(self._offset + DRIFT * (arrived - self._arrived), arrived - stamp)
        self._stamp = stamp
        self._arrived = arrived
        return stamp + self._offset
