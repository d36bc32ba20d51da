"""When the detector runs."""

from typing import Literal

LOSS_BUDGET = 0.3
"""With d=auto, the next detection is due when about this many frames' worth of all objects have been lost."""
LOST_IF_UNSURE = 0.3
"""The share of the objects that a localizer is unsure of which are in fact lost."""
LONGEST_GAP = 1.0
"""Seconds. Nothing that is followed can tell of an object that enters, so detections are never further apart."""
ROUNDING = 1e-6
ENTRY_MEMORY = 30.0
"""Seconds over which the rate of entries is averaged."""


class Schedule:
    """Every d+1 frames; or with `auto`, when the misses expected since the last detection are worth another."""

    def __init__(self, d: int | Literal["auto"], fps: float) -> None:
        self.d = d
        self.fps = fps
        self.due = True
        """Whether the next frame is to be detected."""
        self._time: float | None = None
        self._detected_at = 0.0
        self._skipped = 0
        self._last_gap = 1
        """Frames from the last detected frame but one to the last."""
        self._expected_loss = 0.0
        self._entry_rate = 0.01
        """New objects a frame, as a share of those in view."""

    def detecting(self, time: float) -> None:
        """This frame goes to the detector."""
        self._detected_at = time
        self._last_gap = self._skipped + 1
        self._skipped = 0
        self._expected_loss = 0.0
        self._decide(time)

    def detected(self, entered: int, objects: int) -> None:
        """The detections have come, and `entered` of the `objects` were not being followed."""
        weight = min(1, self._last_gap / (ENTRY_MEMORY * self.fps))
        self._entry_rate += weight * (entered / max(objects, 1) / self._last_gap - self._entry_rate)

    def followed(self, time: float, unsure: float) -> None:
        """This frame was not detected. `unsure` is the share of the objects that the localizer was unsure of."""
        self._skipped += 1
        self._expected_loss += LOST_IF_UNSURE * unsure + self._entry_rate * self._skipped
        self._decide(time)

    def _decide(self, time: float) -> None:
        interval = 1 / self.fps if self._time is None else time - self._time
        self._time = time
        if self.d == "auto":
            gap_if_skipped = time + 2 * interval - self._detected_at
            self.due = gap_if_skipped > LONGEST_GAP + ROUNDING or self._expected_loss >= LOSS_BUDGET
        else:
            self.due = self._skipped >= self.d
