"""`@compiled`: numba, cached on disk, with compiling announced and kept out of every timing."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from lbt_harness.clock import CLOCK

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile on first call. The function releases the GIL, and divides by zero as NumPy does."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # Raised if neither the install nor the user's cache folder can be written to.
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


class _Cache(FunctionCache):
    """numba's own imports its whole compiler before it loads finished code, which takes a fifth of a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # A full disk only means compiling again next time.
            super().save_overload(signature, result)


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
