"""The largest inputs that are accepted. Anything past them is refused before memory is spent on it."""

from lbt_harness.errors import InputError

FRAMES = 10_000_000
BOXES_A_FRAME = 10_000
PIXELS = 100_000_000
GRID_CELLS = 100_000
TRIALS = 100_000
COORDINATE = 1_000_000_000
FILE_BYTES = 1_000_000_000
OVERLAPS = 50_000_000
"""Pairs of a true id and a result id whose boxes overlap in some frame."""


def require(amount: float, limit: int, what: str, source: object) -> None:
    """Refuse `source` if it holds more than `limit` of `what`."""
    if amount > limit:
        raise InputError(f"{source}: {amount:,.0f} {what} is past the limit of {limit:,}")
