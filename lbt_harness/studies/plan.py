"""What a study asks for, from flags, a TOML file or Python."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import ValidatorFunctionWrapHandler as Validate
from pydantic import field_serializer, field_validator, model_validator

from lbt_harness.errors import InputError, UsageError
from lbt_harness.formats.text import read_text
from lbt_harness.setup.options import Axes, RunOptions, StudyOptions, Tuning, declarations
from lbt_harness.setup.settings import Lbt, Scoring, lbt_options
from lbt_harness.setup.validation import FrameRange, listed, require_one_rate

PR_THRESHOLDS = tuple(step / 10 for step in range(11))
LARGEST_FILE = 1_000_000


class Plan(StudyOptions, Scoring):
    """The options of a study, validated. They are declared in `lbt_harness.setup.options`."""

    source: Path | None = None
    lbt: tuple[Lbt, ...] = ()

    def shared(self) -> dict[str, object]:
        """The options that every run takes as they are. `sequence` is left out, since each cell has just one."""
        names = declarations(RunOptions).keys() & declarations(StudyOptions).keys()
        names -= {*declarations(Axes), "sequence"}
        return {name: getattr(self, name) for name in names}

    @field_validator("fps", "stride", "threshold", mode="wrap")
    @classmethod
    def _numbers(cls, value: object, validate: Validate) -> tuple[float, ...]:
        numbers = validate([part for each in listed(value) for part in _comma_separated(each)])
        return tuple(dict.fromkeys(numbers))

    @field_validator("lbt", mode="wrap")
    @classmethod
    def _schedules(cls, value: object, _validate: Validate) -> tuple[Lbt, ...]:
        """`d=1,3,rescue=false` is two schedules, neither with rescue."""
        schedules = []
        for options in map(lbt_options, listed(value)):
            for d in _comma_separated(options.get("d", 0)):
                schedules.append(Lbt.parse(options | {"d": d}, "--lbt"))
        return tuple(dict.fromkeys(schedules))

    @model_validator(mode="after")
    def _one_rate(self) -> Self:
        require_one_rate(self.fps, self.stride)
        return self

    def require_budget(self) -> None:
        """The options of a search mean nothing without one."""
        for name, option in declarations(Tuning).items():
            if not self.tune and getattr(self, name) != option.default:
                raise UsageError(f"--{name.replace('_', '-')} is an option of tuning; add --tune N")

    @field_serializer("frames", when_used="unless-none")
    def _frames_as_typed(self, frames: FrameRange) -> str:
        """TOML has no null to stand for an open end."""
        first, last = frames
        return f"{first or ''}:{last or ''}"


def _comma_separated(value: object) -> list[object]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return listed(value)


def read_plan(path: Path) -> dict[str, object]:
    """The options in a study file. `source`, `ground_truth` and `plugin` count from the file's folder."""
    values = read_toml(path)
    for key, value in values.items():
        try:
            Plan.parse({key: value}, "the study")
        except UsageError as error:
            raise fault_in(path, key, error) from None

    values["plugin"] = [path.parent / str(file) for file in listed(values.get("plugin"))]
    for key in values.keys() & {"source", "ground_truth"}:
        values[key] = path.parent / values[key]
    return values


def read_toml(path: Path) -> dict[str, Any]:
    """Keys may be written as flags are, with hyphens."""
    text = _text(path)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = "; write a Windows path in 'single quotes'" if "\\" in text else ""
        raise InputError(f"{path}: {error}{hint}") from error
    return {key.lower().replace("-", "_"): value for key, value in table.items()}


def fault_in(path: Path, key: str, error: UsageError) -> InputError:
    return InputError(f"{path}, line {_line_of(key, _text(path))}: {error}")


def _text(path: Path) -> str:
    return read_text(path, LARGEST_FILE).replace("\r\n", "\n").replace("\r", "\n")


def _line_of(key: str, text: str) -> int:
    """Where `key` is set, or opens a table."""
    either_spelling = re.escape(key).replace("_", "[-_]")
    found = re.search(rf"^[ \t\[]*{either_spelling}\b", text, re.IGNORECASE | re.MULTILINE)
    if not found:
        return 1
    return text.count("\n", 0, found.start()) + 1


def to_toml(values: Mapping[str, object]) -> str:
    return tomli_w.dumps({key: _for_toml(value) for key, value in values.items()})


def _for_toml(value: object) -> object:
    """Paths and nulls become text, and a plugin without options becomes its name."""
    if value is None:
        return ""
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, list | tuple):
        return [_for_toml(each) for each in value]
    if isinstance(value, dict):
        if list(value) == ["name"]:
            return value["name"]
        return {key: _for_toml(each) for key, each in value.items()}
    return value
