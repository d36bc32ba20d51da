"""The base of every plugin's options class, and the ranges that `tune` searches."""

import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from lbt_harness.errors import UsageError, suggest


@dataclass(frozen=True)
class Search:
    """Marks an option that `tune` searches, from `low` to `high`, both included. It does not limit what a user may set.

        min_iou: Annotated[float, Search(0.05, 0.6)] = 0.3
        max_age: Annotated[int, Search(1, 100, log=True)] = 30
        fuse_score: Annotated[bool, Search()] = True

    A `bool` or a `Literal` takes no bounds, and all its values are tried.
    """

    low: float | None = None
    high: float | None = None
    log: bool = False
    """Search the logarithm, for an option whose order of magnitude is in question."""

    def __post_init__(self) -> None:
        if self.low is None and self.high is None:
            return
        if self.low is None or self.high is None or not self.low < self.high:
            raise ValueError("a search range needs two bounds, the lower one first")
        if self.log and self.low <= 0:
            raise ValueError("a logarithmic range lies above 0")


class Options(BaseModel):
    """A plugin's options: the one source of their defaults, help (each field's docstring), validation and cache key."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _from_text(cls, value: Any, info: ValidationInfo) -> Any:
        """On the command line a list is written `a,b`, and an absent value `none`."""
        if not isinstance(value, str):
            return value
        annotation = cls.model_fields[str(info.field_name)].annotation
        allowed = (annotation, *typing.get_args(annotation))
        if value.lower() == "none" and type(None) in allowed:
            return None
        listed = any(typing.get_origin(each) in (tuple, list) for each in allowed)
        return [item.strip() for item in value.split(",")] if listed else value

    @classmethod
    def parse(cls, values: Mapping[str, object], owner: str) -> Self:
        """Validate `values`, or raise a one-line `UsageError` that names `owner`."""
        for key in values:
            if key not in cls.model_fields:
                raise UsageError(f"{owner} has no option '{key}'; {suggest(key, cls.model_fields)}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            if not first["loc"]:
                raise UsageError(f"{owner}: {cause}") from None
            given = "" if first["type"] == "missing" else f"={first['input']}"
            raise UsageError(f"{owner}: {first['loc'][0]}{given}: {cause}") from None
