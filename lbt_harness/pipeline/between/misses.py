"""Objects that the detector misses. The localizer may find them, or they may be behind another.

Either can be a failure of the detector, or the end of a false or departed track. So each scene keeps count of how often
such objects are detected again, and they are reported only where most are.
"""

from enum import IntEnum

import numpy as np

from lbt_harness.contracts import Array

LEAST_RETURNS = 0.5
PRIOR_RETURNS = 1.0
PRIOR_ENDS = 0.5
"""A kind of miss is reported while this share of its objects have returned. The counts start at these."""
MEMORY = 50
"""Older cases than about so many are forgotten."""


class Miss(IntEnum):
    NONE = 0
    FOUND = 1
    BEHIND = 2


class Misses:
    def __init__(self) -> None:
        self._returns = np.full(len(Miss), PRIOR_RETURNS)
        self._ends = np.full(len(Miss), PRIOR_ENDS)

    def is_trusted(self, kind: Miss) -> bool:
        return bool(self._returns[kind] >= LEAST_RETURNS * (self._returns[kind] + self._ends[kind]))

    def count(self, returned: Array, ended: Array) -> None:
        """The kinds of miss of the objects that were detected again, and of those that were given up."""
        self._returns += np.bincount(returned, minlength=len(Miss))
        self._ends += np.bincount(ended, minlength=len(Miss))
        kept = np.minimum(MEMORY / (self._returns + self._ends), 1)
        self._returns *= kept
        self._ends *= kept


def note(status: Array, chosen: Array, kind: Miss) -> None:
    """Take the objects in the mask `chosen` for this kind of miss, unless they have been taken for one already."""
    status["miss"][chosen & (status["miss"] == Miss.NONE)] = kind
