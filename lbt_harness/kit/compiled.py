"""`@compiled`: numba, cached on disk, with compiling announced and kept out of every timing."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from lbt_harness.clock import CLOCK

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile on first call. The function releases the GIL, and divides by zero as NumPy does."""
    try:
        return cast(F, numba.njit(function, cache=True, nogil=True, error_model="numpy"))
    except RuntimeError:  # Neither the install nor the user's cache folder can be written to.
        return cast(F, numba.njit(function, nogil=True, error_model="numpy"))


class _StopsTheClock(event.Listener):
    def on_start(self, _: object) -> None:
        CLOCK.stop()

    def on_end(self, _: object) -> None:
        CLOCK.resume()


class _Announces(event.Listener):
    announced = False

    def on_start(self, _: object) -> None:
        if not self.announced:
            logging.getLogger(__name__).warning("Compiling for this machine. Later runs skip this step.")
        self.announced = True

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compiler_lock", _StopsTheClock())
event.register("numba:compile", _Announces())
