"""Which defaults were fitted on a study's own sequences."""

from fnmatch import fnmatchcase

from lbt_harness.pipeline.between import fusion
from lbt_harness.setup.settings import Recipe
from lbt_harness.storage.records.study import Fitted
from lbt_harness.studies.cell import chosen
from lbt_harness.studies.grid import Grid


def fitted_defaults(grid: Grid) -> list[Fitted]:
    globs_by_name: dict[str, tuple[str, ...]] = {}
    for run in grid.runs:
        for choice in chosen(Recipe(grid.registry, run.settings), grid.first_sequence):
            globs_by_name[choice.entry.name] = choice.entry.plugin.fitted_on
        if not run.settings.lbt.is_plain:
            globs_by_name["LBT's fusion"] = fusion.FITTED_ON

    found = []
    for name, globs in globs_by_name.items():
        if sequences := [sequence for sequence in grid.sequences if _matches(sequence, globs)]:
            found.append(Fitted(name, sequences))
    return found


def _matches(sequence: str, globs: tuple[str, ...] | str) -> bool:
    if isinstance(globs, str):
        globs = (globs,)
    return any(fnmatchcase(sequence.lower(), glob.lower()) for glob in globs)
