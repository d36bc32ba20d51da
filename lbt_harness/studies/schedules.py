"""The options of `--lbt` and the localizers that a study runs: those that it was asked for, and their controls."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from lbt_harness.setup.options import Spec
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.settings import Lbt
from lbt_harness.storage.records.study import COAST
from lbt_harness.studies.plan import Plan


@dataclass(frozen=True)
class Schedule:
    """One setting of `--lbt` with one localizer."""

    lbt: Lbt
    localizer: Spec | None
    role: Literal["grid", "control"]


def schedules_of(plan: Plan, localizers: list[Spec | None], registry: Registry) -> list[Schedule]:
    """`localizers` are the plan's, each once. A control that the plan has itself is not repeated."""
    asked = plan.lbt or (Lbt(),)
    schedules = [Schedule(lbt, localizer, "grid") for lbt in asked for localizer in _taken_by(lbt, localizers)]
    if not plan.control:
        return schedules

    looking = [spec for spec in localizers if spec is None or registry.choose("localizer", spec).entry.name != COAST]
    added_coast: list[Spec | None] = [COAST] if looking == localizers else []
    for lbt in asked:
        if not lbt.is_plain and not _rescues_alone(lbt):
            schedules += [Schedule(lbt, localizer, "control") for localizer in added_coast]
    for lbt in _on_every_frame(asked):
        candidates = looking if _rescues_alone(lbt) else localizers + added_coast
        schedules += [Schedule(lbt, localizer, "control") for localizer in _taken_by(lbt, candidates)]
    return schedules


def _taken_by(lbt: Lbt, localizers: list[Spec | None]) -> list[Spec | None]:
    """A plain run takes none."""
    return [None] if lbt.is_plain else localizers


def _rescues_alone(lbt: Lbt) -> bool:
    """Coasting rescues nothing, so the control of such a run is d=0 without rescue."""
    return lbt.d == 0 and lbt.rescue


def _on_every_frame(asked: tuple[Lbt, ...]) -> Iterator[Lbt]:
    """Each schedule at d=0, without rescue and with it, which parts the gain from rescue from that of skipping frames.

    There are none unless the study has d=0 already, since they would have the detector run on the frames that it skips.
    """
    if all(lbt.d for lbt in asked):
        return
    known = set(asked)
    for lbt in asked:
        for rescue in (False, lbt.rescue):
            on_every_frame = lbt.model_copy(update={"d": 0, "rescue": rescue})
            if on_every_frame not in known:
                known.add(on_every_frame)
                yield on_every_frame
