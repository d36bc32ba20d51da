"""Reads the short forms in which users write the options that `options` declares, and checks what types cannot."""

import re
from functools import cache

from pydantic import ValidationInfo, field_validator
from pydantic import ValidatorFunctionWrapHandler as Validate

from lbt_harness.contracts import Options
from lbt_harness.setup.functions import with_classes_for_functions
from lbt_harness.setup.options import declarations

DEVICE_PATTERN = r"^(auto|cpu|mps|cuda(:\d+)?)$"

FrameRange = tuple[int | None, int | None]


def listed(value: object) -> list[object]:
    """One value, several or none, as a list."""
    if value is None:
        return []
    if isinstance(value, list | tuple | range):
        return list(value)
    return [value]


def require_one_rate(fps: object, stride: object) -> None:
    if fps and stride:
        raise ValueError("give --fps or --stride, not both")


class Validated(Options):
    """The base of a model whose fields come from groups of options. A rule applies if the model has its field."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _one_or_several(cls, value: object, validate: Validate, info: ValidationInfo) -> object:
        if info.field_name in _repeatable(cls):
            return validate(listed(value))
        return validate(value)

    @field_validator("tracker", "detector", "localizer", "dataset", mode="wrap", check_fields=False)
    @classmethod
    def _plugin_name(cls, value: object, validate: Validate, info: ValidationInfo) -> object:
        """Here `none` is the name of a plugin, and not an absent value. A detector may be a function."""
        if info.field_name == "detector":
            value = with_classes_for_functions(value)
        if isinstance(value, str) and info.field_name not in _repeatable(cls):
            return value
        return validate(value)

    @field_validator("device", check_fields=False)
    @classmethod
    def _known_device(cls, device: str) -> str:
        if not re.match(DEVICE_PATTERN, device):
            raise ValueError(f"String should match pattern '{DEVICE_PATTERN}'")
        return device

    @field_validator("frames", mode="wrap", check_fields=False)
    @classmethod
    def _frame_range(cls, value: object, validate: Validate) -> FrameRange | None:
        if isinstance(value, str):
            if value.count(":") != 1:
                raise ValueError("write FIRST:LAST, such as 1:100")
            value = [end or None for end in value.split(":")]
        frames: FrameRange | None = validate(value)
        if frames is None:
            return None
        first, last = frames
        if first is None:
            first = 1
        if first < 1 or (last is not None and last < first):
            raise ValueError("frames count from 1, and LAST is not before FIRST")
        return frames

    @field_validator("class_map", mode="wrap", check_fields=False)
    @classmethod
    def _class_pairs(cls, value: object, validate: Validate) -> object:
        if isinstance(value, str):
            pairs = [item.split("=") for item in re.split(r",(?=[^,=]*=)", value)]  # A name may hold a comma.
            if any(len(pair) != 2 for pair in pairs):
                raise ValueError("write FROM=TO,FROM=TO, such as 0=person,2=car")
            value = dict(pairs)
        if isinstance(value, dict):
            value = {str(key).strip().lower(): str(name).strip().lower() for key, name in value.items()}
        return validate(value)


@cache
def _repeatable(model: type) -> frozenset[str]:
    return frozenset(name for name, option in declarations(model).items() if option.is_repeatable)
