"""A live run's perception, which works on one frame at a time on a thread of its own."""

from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic
from typing import TypeVar

from lbt_harness.contracts import Context, Frame, Observation
from lbt_harness.pipeline.caller import Caller
from lbt_harness.pipeline.perception import Perception
from lbt_harness.setup.settings import Recipe
from lbt_harness.support.durations import Durations
from lbt_harness.support.priority import background_thread

NICENESS = 10
"""Its threads get a tenth of a core that the frame loop wants too, and the whole of an idle one."""

T = TypeVar("T")


class Background:
    """Its plugins are built on that thread too, so that their networks' threads share its low priority."""

    def __init__(self, recipe: Recipe, context: Context, sequence: str) -> None:
        self.call = Caller(sequence)
        """Not the frame loop's, whose stopwatch gives each moment to one stage."""
        self.delays = Durations()
        """From the start of each frame's perception to the arrival of its observation in the frame loop."""
        self._thread = background_thread("perception", NICENESS)
        self._pending: Future[Observation] | None = None
        self._started_at = 0.0
        self.perception = self.wait_for(lambda: Perception(recipe, context, self.call))

    @property
    def is_free(self) -> bool:
        return self._pending is None

    def start(self, frame: Frame) -> None:
        self._started_at = monotonic()
        self._pending = self._thread.submit(self.observe, frame)

    def arrived(self) -> Observation | None:
        """If a plugin has failed, its error is raised here."""
        if self._pending is None or not self._pending.done():
            return None
        observation = self._pending.result()
        self._pending = None
        self.delays.add(monotonic() - self._started_at)
        return observation

    def observe(self, frame: Frame) -> Observation:
        """On the background thread. The plugins get a frame of their own, since they write cues and uploads to it."""
        observation = self.perception.observe(Frame(frame.index, frame.time, frame.image))
        self.perception.passed.clear()
        return observation

    def wait_for(self, work: Callable[[], T]) -> T:
        """Do `work` on the background thread."""
        return self._thread.submit(work).result()

    def close(self) -> None:
        """Wait for the frame in hand, so that no plugin is left running and no failure goes unseen."""
        self._thread.shutdown()
        self.arrived()
