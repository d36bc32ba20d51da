"""Telling a study's runs apart by the axes of its grid."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import fields
from typing import TypeVar

from lbt_harness.storage.records.study import Axes, AxisValue

AXES = tuple(axis.name for axis in fields(Axes))

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

Position = Mapping[str, AxisValue]
"""A value on each axis, by its name. Besides the grid's axes, the phase or the sequence may be one."""


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The groups are in the order of their first items."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def varying(positions: Iterable[Position], axes: Iterable[str]) -> list[str]:
    """Those of the `axes` that tell the positions apart."""
    positions = list(positions)
    return [axis for axis in axes if len({position.get(axis) for position in positions}) > 1]


def values_on(position: Position, axes: Iterable[str]) -> tuple[AxisValue, ...]:
    return tuple(position[axis] for axis in axes)


def naming_axes(positions: Iterable[Position], axes: Iterable[str] = AXES) -> list[str]:
    """The axes by which a table or a legend names a run: the tracker, and those others that vary."""
    return ["tracker", *varying(positions, (axis for axis in axes if axis != "tracker"))]


def axis_text(value: AxisValue) -> str:
    """A rate or a threshold as the user gave it, where a figure that was measured would be rounded."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)
