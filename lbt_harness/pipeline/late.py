"""Detections that come after their frame has been answered: by a fixed delay, or from a live run's background."""

from collections import deque
from typing import Protocol

from lbt_harness.contracts import Frame, Observation
from lbt_harness.pipeline.perception import Perception


class LatePerception(Protocol):
    perception: Perception

    @property
    def is_free(self) -> bool:
        """Whether it can take a frame."""

    def start(self, frame: Frame) -> None: ...

    def arrived(self) -> Observation | None:
        """Asked once before each frame: the observation of the earliest frame that was started, if it has come."""


class Delayed:
    """`delay=K`: each observation comes K frames late. Several may be on their way."""

    is_free = True

    def __init__(self, perception: Perception, delay: int) -> None:
        self.perception = perception
        self._delay = delay
        self._steps = 0
        self._awaited: deque[tuple[int, Frame]] = deque()
        """Each frame after the step at which its observation arrives."""

    def start(self, frame: Frame) -> None:
        self._awaited.append((self._steps + self._delay, frame))

    def arrived(self) -> Observation | None:
        self._steps += 1
        if not self._awaited or self._awaited[0][0] > self._steps:
            return None
        _, frame = self._awaited.popleft()
        return self.perception.observe(frame)
