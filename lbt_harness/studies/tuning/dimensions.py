"""One searched option. Samplers work with positions from 0 to 1, and a dimension turns them into values."""

import math
from dataclasses import dataclass

DIGITS = 3
"""A value is rounded to about a thousandth of its range, so that the setting is short enough to type."""


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    log: bool = False
    is_integer: bool = False

    def __str__(self) -> str:
        bounds = f"{self.low:g}:{self.high:g}"
        return f"{bounds}:log" if self.log else bounds

    def value(self, position: float) -> float:
        first, last = self._ends()
        value = first + position * (last - first)
        if self.log:
            value = math.exp(value)
        if self.is_integer:
            return int(self._clipped(round(value)))
        scale = self.high - self.low
        if self.log:
            scale = min(scale, value)
        return float(self._clipped(round(value, DIGITS - math.ceil(math.log10(scale)))))

    def position(self, value: object) -> float:
        """The nearest to `value`. For an option that has no value, the middle."""
        if not isinstance(value, int | float):
            return 0.5
        first, last = self._ends()
        return min(max((self._scaled(self._clipped(value)) - first) / (last - first), 0), 1)

    def holds(self, value: object) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def _ends(self) -> tuple[float, float]:
        margin = 0.5 if self.is_integer else 0  # The bounds are then drawn as often as their neighbours.
        return self._scaled(self.low - margin), self._scaled(self.high + margin)

    def _scaled(self, value: float) -> float:
        return math.log(value) if self.log else value

    def _clipped(self, value: float) -> float:
        return min(max(value, self.low), self.high)


@dataclass(frozen=True)
class Choices:
    values: tuple[object, ...]

    def __str__(self) -> str:
        return ",".join(map(str, self.values))

    def value(self, position: float) -> object:
        return self.values[min(int(position * len(self.values)), len(self.values) - 1)]

    def position(self, value: object) -> float:
        index = self.values.index(value) if self.holds(value) else 0
        return (index + 0.5) / len(self.values)

    def holds(self, value: object) -> bool:
        return value in self.values


Range = Interval | Choices


@dataclass(frozen=True)
class Dimension:
    name: str
    range: Range
    start: object
    """Its value in the first trial."""
    start_position: float

    def __str__(self) -> str:
        return f"{self.name}={self.range}"
