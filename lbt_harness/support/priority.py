"""Background threads that give way to the frame loop."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

NICENESS = 10
"""Such a thread gets a tenth of a core that the frame loop wants too, and the whole of an idle one."""


def background_thread(name: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, name, initializer=_give_way)


def _give_way() -> None:
    """On Linux a thread has a priority of its own, and passes it to the threads that it starts."""
    if sys.platform == "linux":
        os.nice(NICENESS)
