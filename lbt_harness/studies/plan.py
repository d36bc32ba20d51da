"""What a study asks for, from flags, a TOML file or Python."""

from itertools import product
from pathlib import Path
from typing import Self

from pydantic import Field, field_serializer, field_validator, model_validator
from pydantic import ValidatorFunctionWrapHandler as Validate

from lbt_harness.errors import UsageError
from lbt_harness.setup.options import Axes, RunOptions, StudyOptions, Tuning, declarations
from lbt_harness.setup.settings import Lbt, Scoring, lbt_options
from lbt_harness.setup.validation import FrameRange, listed, require_one_rate
from lbt_harness.studies.option_files import Values, read_options

PR_THRESHOLDS = tuple(step / 10 for step in range(11))


class Plan(StudyOptions, Scoring):
    """The options of a study, validated. They are declared in `lbt_harness.setup.options`."""

    source: Path | None = None
    lbt: tuple[Lbt, ...] = ()
    weights: dict[str, str] = Field(default_factory=dict)
    """By a tracker's name, its file in the folder `checkpoints`."""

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
        schedules = [lbt for options in map(lbt_options, listed(value)) for lbt in _spread(options)]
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


def _spread(options: dict[str, object]) -> list[Lbt]:
    """`d=1,3,rescue=false` is two schedules, neither with rescue.

    `offline=false,true,delay=0,8` is three, since an offline run takes no delay.
    """
    values = {
        name: [getattr(Lbt.parse({name: text}, "--lbt"), name) for text in _comma_separated(texts)]
        for name, texts in options.items()
    }
    points = [dict(zip(values, point, strict=True)) for point in product(*values.values())]
    if False in values.get("offline", []) and 0 in values.get("delay", []):  # Or some value would have no run.
        points = [point for point in points if not (point["offline"] and point["delay"])]
    return [Lbt.parse(point, "--lbt") for point in points]


def _comma_separated(value: object) -> list[object]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return listed(value)


def read_plan(path: Path) -> Values:
    """The options in a study file."""
    return read_options(path, check=lambda option: Plan.parse(option, "the study"))
