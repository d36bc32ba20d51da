"""The plugin that `--baseline` names."""

from contextlib import suppress

from lbt_harness.errors import UsageError, suggest
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.registry import Registry
from lbt_harness.storage.records.study import Baseline
from lbt_harness.studies.cell import Run
from lbt_harness.studies.plan import Plan


def find_baseline(plan: Plan, registry: Registry, runs: list[Run]) -> Baseline | None:
    """By its label, or else as it was typed, or else by a name that no other has."""
    wanted = plan.baseline
    if wanted is None:
        return None
    choices = _choices(plan, registry, runs)
    found = (
        [choice for choice in choices if choice.label == wanted]
        or [choice for choice in choices if _is_typed_as(choice, wanted, registry)]
        or [choice for choice in choices if choice.entry.name == wanted]
    )
    if not found:
        remedy = suggest(wanted, {choice.label for choice in choices})
        raise UsageError(f"--baseline: no tracker, localizer or detector of this study is '{wanted}'; {remedy}")
    first = found[0]
    namesakes = [choice.label for choice in found if choice.entry.kind == first.entry.kind]
    if len(namesakes) > 1:
        raise UsageError(f"--baseline: '{wanted}' may be any of {' and '.join(namesakes)}; give its whole label")
    return Baseline(first.entry.kind, first.label)


def _choices(plan: Plan, registry: Registry, runs: list[Run]) -> list[Choice]:
    """The study's trackers, localizers and named detectors, in that order, each once."""
    localizers = []
    for run in runs:
        if not run.settings.lbt.is_plain and run.settings.localizer not in localizers:
            localizers.append(run.settings.localizer)
    choices: list[Choice] = [registry.choose("tracker", spec) for spec in plan.tracker or [None]]
    choices += [registry.choose("localizer", spec) for spec in localizers]
    choices += [registry.choose("detector", spec) for spec in plan.detector]
    return list({(choice.entry.kind, choice.label): choice for choice in choices}.values())


def _is_typed_as(choice: Choice, spec: str, registry: Registry) -> bool:
    """A label spells options in its own way, and leaves out those that have their defaults."""
    with suppress(UsageError):
        if spec.partition(":")[0] == choice.entry.name:
            return registry.choose(choice.entry.kind, spec).options == choice.options
    return False
