"""The words for places in the grid, and for lists."""

from collections.abc import Iterable

from lbt_harness.report.grouping import Position, axis_text
from lbt_harness.storage.records.study import OFFLINE, ONLINE, AxisValue

AXIS_NOUNS = {"fps": "frame rate", "stride": "stride", "d": "d", "threshold": "score threshold"}
"""Of the axes that can be a table's columns, in order of preference."""

_FORMS = {"fps": "{} fps", "d": "d={}", "stride": "stride {}", "threshold": "score {}", "phase": "phase {}"}
_ROLES = {"grid": "kept frames"}


def named(axis: str, value: AxisValue) -> str:
    """A value that says what it is of, such as `5 fps`."""
    if value is None:
        return ""
    if axis == "role":
        return _ROLES.get(str(value), str(value))
    return _FORMS.get(axis, "{}").format(axis_text(value))


def named_at(position: Position, axis: str) -> str:
    """For a table's cell or a sentence, where the tracker has been named already."""
    return "its own" if _is_own_detector(position, axis) else named(axis, position[axis])


def worth_naming(position: Position, axes: Iterable[str]) -> list[str]:
    """Those of the `axes` that say something."""
    return [axis for axis in without_own_detector(position, list(axes)) if position[axis] is not None]


def without_own_detector(position: Position, axes: list[str]) -> list[str]:
    """A joint network is named once, though it is both tracker and detector."""
    if "tracker" not in axes:
        return axes
    return [axis for axis in axes if not _is_own_detector(position, axis)]


def _is_own_detector(position: Position, axis: str) -> bool:
    return axis == "detector" and position["detector"] == position["tracker"]


def in_mode(mode: str) -> str:
    """To stand beside a verb: `online`, `offline`, or such as `with delay=8`."""
    return mode if mode in (ONLINE, OFFLINE) else f"with {mode}"


def place(position: Position, axes: Iterable[str]) -> str:
    return ", ".join(named(axis, position[axis]) for axis in worth_naming(position, axes))


def listed(items: Iterable[str]) -> str:
    """`a, b and c`. Items that have commas of their own are set apart by semicolons."""
    *others, last = items
    if not others:
        return last
    if any(", " in item for item in (*others, last)):
        return f"{'; '.join(others)}; and {last}"
    return f"{', '.join(others)} and {last}"


def footage(names: str, split: str | None, frames: tuple[int | None, int | None] | None) -> str:
    """Such as `the val-half of MOT17-02 and MOT17-04`."""
    if split:
        names = f"the {split} of {names}"
    if frames:
        first, last = frames
        names = f"frames {first or 1} to {last or 'the end'} of {names}"
    return names


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def signed(value: float) -> str:
    """To one decimal place, with no sign on zero."""
    return f"{value:+.1f}" if round(value, 1) else "0.0"
