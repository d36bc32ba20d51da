"""The search space of one tracker: its options, and the run's score threshold."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pydantic import ValidationError

from lbt_harness.contracts import Options
from lbt_harness.errors import UsageError, suggest
from lbt_harness.setup.choice import Choice, parse_spec
from lbt_harness.setup.settings import Recipe, Settings
from lbt_harness.studies.tuning.dimensions import Choices, Dimension, Interval, Range
from lbt_harness.studies.tuning.ranges import declared_ranges, typed_range

THRESHOLD = "threshold"
_OWN = "tracker."
"""Stands before the name of a tracker's own option called `threshold`."""

Values = dict[str, object]
"""A point of the space, by the names of its dimensions."""


class _Threshold(Options):
    threshold: float | None = None


@dataclass(frozen=True)
class Space:
    dimensions: list[Dimension]
    is_threshold_open: bool
    """Whether the threshold is still to be added, with a range that follows from the detector's scores."""


def space_of(recipe: Recipe, search: Iterable[str], fixed: Collection[str]) -> Space:
    """An option that the user has set stays as it is, unless `search` names it. Other trackers' names are skipped."""
    tracker = recipe.tracker
    given = parse_spec(recipe.settings.tracker)[1] if recipe.settings.tracker else {}
    defaults = tracker.options.model_dump(mode="json")
    fixed = [_name(each) for each in fixed]

    dimensions = {}
    for option, declared in declared_ranges(type(tracker.options), str(tracker)).items():
        name = _dimension_name(option)
        if option not in given and name not in fixed:
            dimensions[name] = Dimension(name, declared, defaults[option], declared.position(defaults[option]))
    for text in search:
        name = _name(text)
        if name == THRESHOLD:
            dimensions[name] = _typed(text, _Threshold(threshold=recipe.settings.threshold))
        elif name in _names(tracker):
            dimensions[name] = _typed(text, tracker.options)
    is_settled = recipe.settings.threshold is not None or THRESHOLD in (*fixed, *dimensions)
    return Space(list(dimensions.values()), is_threshold_open=not is_settled)


def require_known(search: Collection[str], fixed: Collection[str], trackers: list[Choice]) -> None:
    """Each name must be an option of one of the `trackers`, and stand once."""
    known = {THRESHOLD}.union(*map(_names, trackers))
    seen = set()
    for flag, texts in (("--search", search), ("--fix", fixed)):
        for name in map(_name, texts):
            if name not in known:
                raise UsageError(f"{flag}: the tracker has no option '{name}'; {suggest(name, known)}")
            if name in seen:
                raise UsageError(f"{flag}: '{name}' is named twice; give it one range, or fix it")
            seen.add(name)


def applied(values: Values, settings: Settings, tracker: Choice) -> Settings:
    """The `settings`, whose tracker is `tracker`, at this point of the space."""
    named, options = parse_spec(settings.tracker or tracker.entry.name)
    options |= {name.removeprefix(_OWN): value for name, value in values.items() if name != THRESHOLD}
    threshold = values.get(THRESHOLD, settings.threshold)
    return settings.model_copy(update={"tracker": {**options, "name": named}, "threshold": threshold})


def _typed(text: str, options: Options) -> Dimension:
    """The search starts from the value in `options`, or from the nearest one in the range."""
    name = _name(text)
    option = name.removeprefix(_OWN)
    try:
        typed = _checked(typed_range(text.partition("=")[2], type(options).model_fields[option]), option, options)
    except UsageError as error:
        raise UsageError(f"--search {text}: {error}") from None
    start = options.model_dump(mode="json")[option]
    if start is None and name == THRESHOLD and isinstance(typed, Interval):
        start = typed.low
    if not typed.holds(start):
        start = typed.value(typed.position(start))
    return Dimension(name, typed, start, typed.position(start))


def _checked(typed: Range, option: str, options: Options) -> Range:
    """Refuses values that the option cannot take, and gives choices their types."""
    if isinstance(typed, Choices):
        return Choices(tuple(_validated(value, option, options) for value in typed.values))
    _validated(typed.low, option, options)
    _validated(typed.high, option, options)
    return typed


def _validated(value: object, option: str, options: Options) -> object:
    try:
        changed = type(options).model_validate(dict(options) | {option: value})
    except ValidationError as error:
        for fault in error.errors():
            if fault["loc"][:1] == (option,):
                raise UsageError(f"{value}: {fault['msg']}") from None
        return value  # It conflicts with another option's default, which a trial may change too.
    return changed.model_dump(mode="json")[option]


def _name(text: str) -> str:
    return text.partition("=")[0].strip().replace("-", "_")


def _names(tracker: Choice) -> set[str]:
    return set(map(_dimension_name, type(tracker.options).model_fields))


def _dimension_name(option: str) -> str:
    return _OWN + option if option == THRESHOLD else option
