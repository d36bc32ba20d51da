"""`inspect`: one page that shows where a run fails, and `events.csv`."""

from lbt_harness.inspection.verb import inspect

__all__ = ["inspect"]
