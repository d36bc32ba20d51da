"""Gives all of a tracker's runs the same cues.

A tracker's own embedder runs only where images are decoded anyway. On stored boxes a localizer that reads pixels would
have it, d=0 and the control would not, and the embedder's gain would pass for the localizer's.
"""

from dataclasses import replace

from lbt_harness.contracts import Sequence
from lbt_harness.report.grouping import grouped
from lbt_harness.setup.settings import Recipe
from lbt_harness.studies.cell import Run
from lbt_harness.studies.grid import Grid


def with_same_cues(grid: Grid, runs: list[Run]) -> list[Run]:
    """Where one run of a tracker gets its own embedder, those that would lack it name it, as `--embedder` does."""
    sequences = list(grid.sequences.values())
    if not all(sequence.has_images for sequence in sequences):  # A run names an embedder for all or none.
        return runs
    recipes = {plugins: Recipe(grid.registry, alike[0].settings) for plugins, alike in grouped(runs, _plugins).items()}
    embedded = {
        recipe.tracker.label for recipe in recipes.values() if any(_has_embedder(recipe, each) for each in sequences)
    }
    lacking = {
        plugins: recipe.tracker.entry.plugin.embedder
        for plugins, recipe in recipes.items()
        if recipe.tracker.label in embedded and any(_lacks_embedder(grid, recipe, each) for each in sequences)
    }
    return [_naming(lacking.get(_plugins(run)), run) for run in runs]


def _plugins(run: Run) -> str:
    """The same for runs that differ in nothing that decides their cues."""
    settings = run.settings
    return repr((settings.tracker, settings.detector, settings.localizer, settings.lbt.is_plain))


def _has_embedder(recipe: Recipe, sequence: Sequence) -> bool:
    detector = recipe.detector(sequence).capabilities(sequence)
    return recipe.own_embedder(detector.supplies, sequence, detector.needs_images) is not None


def _lacks_embedder(grid: Grid, recipe: Recipe, sequence: Sequence) -> bool:
    """Whether it would run if only images were decoded."""
    choice = recipe.detector(sequence)
    detector = choice.capabilities(sequence)
    if detector.needs_images or _has_embedder(recipe, sequence):
        return False
    if not choice.entry.is_built_in:
        detector = grid.built_capabilities(recipe, sequence)
    return recipe.own_embedder(detector.supplies, sequence, is_decoded=True) is not None


def _naming(embedder: str | None, run: Run) -> Run:
    if embedder is None:
        return run
    return replace(run, settings=run.settings.model_copy(update={"embedder": (*run.settings.embedder, embedder)}))
