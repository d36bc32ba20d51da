"""Quantiles of any number of durations, in constant memory."""

import math
from collections import Counter
from itertools import accumulate

SHORTEST = 1e-5
STEP = 1.01
"""Each bin ends this many times later than the one before. A duration counts as the end of its bin."""


class Durations:
    def __init__(self) -> None:
        self._bins: Counter[int] = Counter()

    def __len__(self) -> int:
        return self._bins.total()

    def add(self, seconds: float) -> None:
        self._bins[math.ceil(math.log(max(seconds, SHORTEST), STEP))] += 1

    def update(self, other: "Durations") -> None:
        self._bins.update(other._bins)

    def quantile(self, share: float) -> float:
        """The least duration that `share` of them do not exceed, at most 1% too high."""
        bins = sorted(self._bins)
        counts = accumulate(self._bins[each] for each in bins)
        wanted = share * len(self)
        return next(STEP**each for each, count in zip(bins, counts, strict=True) if count >= wanted)
