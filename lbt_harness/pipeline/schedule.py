"""When the detector runs."""

from typing import Literal

BUDGET = 0.3
"""With d=auto, the next detection is due when about this many frames' worth of all objects have been lost."""
DOUBT = 0.3
"""The share of the objects that a localizer is unsure of which are in fact lost."""
LONGEST = 1.0
"""Seconds. Nothing that is followed can tell of an object that enters, so detections are never further apart."""
MEMORY = 30.0
"""Seconds over which the rate of entries is averaged."""


class Schedule:
    """Every d+1 frames; or with `auto`, when the misses expected since the last detection are worth another."""

    def __init__(self, d: int | Literal["auto"], fps: float) -> None:
        self.d, self.fps = d, fps
        self.due = True
        self._skipped, self._lost, self._entry_rate = 0, 0.0, 0.01

    def detected(self, entered: int, objects: int) -> None:
        """`entered` of the `objects` were not being followed."""
        frames = self._skipped + 1
        weight = min(1, frames / (MEMORY * self.fps))
        self._entry_rate += weight * (entered / max(objects, 1) / frames - self._entry_rate)
        self._skipped, self._lost, self.due = 0, 0.0, False

    def followed(self, doubt: float) -> None:
        """`doubt` is the share of the objects that may have been lost."""
        self._skipped += 1
        self._lost += DOUBT * doubt + self._entry_rate * self._skipped
        if self.d == "auto":
            self.due = self._lost >= BUDGET or self._skipped + 1 >= LONGEST * self.fps
        else:
            self.due = self._skipped >= self.d
