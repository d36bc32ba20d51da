"""Between a source's thread and the frame loop. It holds the newest two frames, so no backlog can build up."""

from collections import deque
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from threading import Condition, Event, Thread
from time import monotonic

from lbt_harness.contracts import Frame

POLL = 0.1
"""Seconds between looks at whether to stop, while no frame comes."""
PATIENCE = 0.05
"""Seconds for which the older frame is still worth answering. That rides out the arrival of a detection."""


@dataclass(frozen=True)
class Captured:
    frame: Frame
    at: float
    """By `time.monotonic`."""


class Feed:
    def __init__(self) -> None:
        self.stopping = Event()
        """Whatever waits on the source's thread waits for this too."""
        self.last_index: int | None = None
        """Of the last frame that the source has had, whether or not it was taken."""
        self._changed = Condition()
        self._newest: deque[Captured] = deque(maxlen=2)
        self._has_ended = False
        self._failure: BaseException | None = None
        self._thread: Thread | None = None

    def fill(self, frames: Generator[Captured | int, None, None]) -> None:
        """Go through `frames` on a thread. A frame that could not be decoded in time comes as its index."""
        self._thread = Thread(target=self._pump, args=(frames,), name="capture", daemon=True)
        self._thread.start()

    @property
    def is_exhausted(self) -> bool:
        """If the source has failed, its error is raised here."""
        with self._changed:
            if self._newest or not self._has_ended:
                return False
        if self._failure:
            raise self._failure
        return True

    def take(self, timeout: float) -> Captured | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._has_ended, timeout)
            if len(self._newest) > 1 and monotonic() - self._newest[0].at > PATIENCE:
                self._newest.popleft()
            return self._newest.popleft() if self._newest else None

    def stop(self) -> None:
        """From now on `last_index` stays as it is."""
        with self._changed:
            self.stopping.set()

    def close(self) -> None:
        self.stop()
        if self._thread:
            self._thread.join()

    def _pump(self, frames: Generator[Captured | int, None, None]) -> None:
        try:
            with closing(frames):
                for each in frames:
                    with self._changed:
                        if self.stopping.is_set():
                            break
                        self._put(each)
        except Exception as error:
            self._failure = error
        finally:
            with self._changed:
                self._has_ended = True
                self._changed.notify()

    def _put(self, each: Captured | int) -> None:
        if isinstance(each, int):
            self.last_index = each
            return
        self.last_index = each.frame.index
        self._newest.append(each)
        self._changed.notify()
