"""Ctrl-C and SIGTERM as the ordinary way to end a live run."""

import signal
import threading
from time import monotonic
from typing import Any, Self

PATIENCE = 2.0
"""Seconds. One keystroke may come as two signals, by way of a parent process. A later one interrupts at once."""


class StopSignals:
    """Inside the block, a signal only asks the run to stop. Python allows that in the main thread alone."""

    def __init__(self) -> None:
        self._asked_at: float | None = None
        self._earlier_handlers: dict[int, Any] = {}

    def has_come(self) -> bool:
        return self._asked_at is not None

    def listen(self) -> None:
        """From now until the block ends."""
        if threading.current_thread() is threading.main_thread() and not self._earlier_handlers:
            self._earlier_handlers = {each: signal.signal(each, self._ask) for each in (signal.SIGINT, signal.SIGTERM)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier_handlers.items():
            signal.signal(number, handler)

    def _ask(self, *_: object) -> None:
        if self._asked_at is None:
            self._asked_at = monotonic()
        elif monotonic() - self._asked_at > PATIENCE:
            raise KeyboardInterrupt
