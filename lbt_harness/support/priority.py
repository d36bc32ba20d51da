"""What keeps a live frame loop prompt: background threads that give way to it, and short waits for Python."""

import gc
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

SWITCH_INTERVAL = 1e-4
"""Seconds that a thread waits for the GIL before it claims it. Python's own 5 ms would be paid at each array call."""


def background_thread(name: str, niceness: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, name, initializer=_give_way, initargs=(niceness,))


def _give_way(niceness: int) -> None:
    """On Linux a thread has a priority of its own, and passes it to the threads that it starts."""
    if sys.platform == "linux":
        os.nice(niceness)


@contextmanager
def quick_switches() -> Iterator[None]:
    """For the sake of the frame loop, beside a detector that spends its time in Python."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_INTERVAL)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


@contextmanager
def short_collections() -> Iterator[None]:
    """A full garbage collection stops every thread while it goes through torch's objects, unless they are frozen."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
