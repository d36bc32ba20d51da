"""A run of a study, as the command that repeats it."""

import shlex
from collections.abc import Mapping

from lbt_harness.setup.choice import Choice
from lbt_harness.setup.options import Components, Data, Fit, RunOptions, declarations
from lbt_harness.setup.settings import Recipe, Settings
from lbt_harness.studies.grid import Grid

_SPELLED_APART = {*declarations(Components), *declarations(Data), "embedder", "plugin", "frames"}
_LEFT_OUT = {*declarations(Fit), "phase", "cache"}


def command_for(grid: Grid, settings: Settings) -> str | None:
    """None if a plugin has no name, since it was passed from Python. Defaults are spelled out only for plugins."""
    plan = grid.plan
    recipe = Recipe(grid.registry, settings)
    choices: list[Choice] = [recipe.tracker]
    if settings.detector:
        choices.append(recipe.detector(None))
    if recipe.localizer:
        choices.append(recipe.localizer)
    choices += recipe.embedders
    if plan.dataset:
        choices.append(grid.dataset)
    if not all(choice.entry.version for choice in choices):
        return None

    flags: list[tuple[str, object]] = [("plugin", path.resolve()) for path in plan.plugin]
    flags += [(choice.entry.kind, choice.typed) for choice in choices]
    if not settings.lbt.is_plain:
        flags.append(("lbt", settings.lbt.typed))
    if plan.ground_truth:
        flags.append(("ground_truth", plan.ground_truth.resolve()))
    flags += [("sequence", name) for name in plan.sequence]
    if settings.frames:
        flags.append(("frames", ":".join(str(end or "") for end in settings.frames)))
    for name, option in declarations(RunOptions).items():
        value = getattr(settings, name)
        is_plain = name == "threshold" or name not in _SPELLED_APART | _LEFT_OUT
        if is_plain and value != option.default:
            flags.append((name, value))

    words = ["lbt-harness", "run"]
    if plan.source:
        words.append(str(plan.source.resolve()))
    for name, value in flags:
        words.append(f"--{name.replace('_', '-')}")
        if value is not True:
            words.append(_text(value))
    return shlex.join(words)


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{key}={_text(each)}" for key, each in value.items())
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)
