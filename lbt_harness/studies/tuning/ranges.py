"""Reads search ranges: those that an options class declares, and those that the user types."""

import math
from dataclasses import astuple
from enum import Enum
from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from annotated_types import Ge, Gt, Le, Lt
from pydantic.fields import FieldInfo

from lbt_harness.contracts import Options, Search
from lbt_harness.errors import PluginError, UsageError
from lbt_harness.studies.tuning.dimensions import Choices, Interval, Range

_FORMS = "write NAME=LOW:HIGH, NAME=LOW:HIGH:log or NAME=A,B,C"


def declared_ranges(options: type[Options], owner: str) -> dict[str, Range]:
    """Those marked with `Search`. In a class without any mark, the numbers that are bounded on both sides."""
    ranges: dict[str, Range] = {}
    for name, field in options.model_fields.items():
        for mark in field.metadata:
            if isinstance(mark, Search):
                ranges[name] = _marked(mark, field, f"{owner}: the option '{name}'")
    if ranges:
        return ranges
    bounded = {name: _bounded(field) for name, field in options.model_fields.items()}
    return {name: interval for name, interval in bounded.items() if interval}


def typed_range(text: str, field: FieldInfo) -> Range:
    """From what follows `NAME=` in `--search`. Choices are left as text."""
    if ":" not in text:
        values = tuple(dict.fromkeys(value.strip() for value in text.split(",")))
        if len(values) < 2:
            raise UsageError(_FORMS)
        return Choices(values)
    bounds = text.removesuffix(":log")
    try:
        low, high = map(float, bounds.split(":"))
    except ValueError:
        raise UsageError(_FORMS) from None
    if not math.isfinite(high - low):
        raise UsageError("the bounds must be finite")
    try:
        search = Search(low, high, log=bounds != text)
    except ValueError as error:
        raise UsageError(str(error)) from None
    interval = _interval(low, high, field, search.log)
    if interval is None:
        raise UsageError("the option takes no numbers in that range; list its values, as in NAME=A,B,C")
    return interval


def _marked(mark: Search, field: FieldInfo, owner: str) -> Range:
    found: Range | None = None
    if mark.low is not None and mark.high is not None:
        found = _interval(mark.low, mark.high, field, mark.log)
    elif values := _listed_values(field):
        found = Choices(values)
    if found is None:
        raise PluginError(f"{owner} cannot be searched; a number takes Search(low, high), a bool or Literal Search()")
    return found


def _listed_values(field: FieldInfo) -> tuple[object, ...]:
    values: list[object] = []
    for kind in _kinds(field):
        if kind is bool:
            values += [False, True]
        elif get_origin(kind) is Literal:
            values += get_args(kind)
        elif isinstance(kind, type) and issubclass(kind, Enum):
            values += [member.value for member in kind]
    return tuple(values)


def _bounded(field: FieldInfo) -> Interval | None:
    lower = [each for each in field.metadata if isinstance(each, Ge | Gt)]
    upper = [each for each in field.metadata if isinstance(each, Le | Lt)]
    if not lower or not upper or not {int, float} & set(_kinds(field)):
        return None
    (low,) = astuple(lower[-1])
    (high,) = astuple(upper[-1])
    margin = (high - low) / 1000  # Keeps the search off a bound that is excluded.
    if float not in _kinds(field):
        margin = 1
    if isinstance(lower[-1], Gt):
        low += margin
    if isinstance(upper[-1], Lt):
        high -= margin
    return _interval(low, high, field, log=False)


def _interval(low: float, high: float, field: FieldInfo, log: bool) -> Interval | None:
    """None unless the option can take several values between the bounds."""
    kinds = _kinds(field)
    if not math.isfinite(high - low):
        return None
    if float in kinds and low < high:
        return Interval(low, high, log)
    if int in kinds and math.ceil(low) < math.floor(high):
        return Interval(math.ceil(low), math.floor(high), log, is_integer=True)
    return None


def _kinds(field: FieldInfo) -> tuple[object, ...]:
    """The members of a union, or else the one type, without their constraints."""
    kinds: tuple[object, ...] = (field.annotation,)
    if get_origin(field.annotation) in (Union, UnionType):
        kinds = get_args(field.annotation)
    return tuple(get_args(kind)[0] if get_origin(kind) is Annotated else kind for kind in kinds)
