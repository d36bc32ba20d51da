"""Ctrl-C, SIGTERM and a closed terminal as the ordinary way to end a live run."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

PATIENCE = 2.0
"""Seconds. One keystroke may come as two signals, by way of a parent process. A later one interrupts at once."""


@contextmanager
def handled_by(handler: Callable[..., object]) -> Iterator[None]:
    """The signals that end a run. Python allows handlers in the main thread alone."""
    numbers = []
    if threading.current_thread() is threading.main_thread():
        numbers = [signal.SIGINT, signal.SIGTERM]
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As nohup sets it.
            numbers.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier_handler in earlier.items():
            signal.signal(number, earlier_handler)


class StopRequest:
    """A handler with which a signal only asks the run to stop."""

    def __init__(self) -> None:
        self._asked_at: float | None = None

    def has_come(self) -> bool:
        return self._asked_at is not None

    def __call__(self, *_: object) -> None:
        if self._asked_at is None:
            self._asked_at = monotonic()
        elif monotonic() - self._asked_at > PATIENCE:
            raise KeyboardInterrupt
