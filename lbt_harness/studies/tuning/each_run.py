"""`study --tune N`: each run of a grid gets its own search, and is then run on the held-out frames alone."""

from dataclasses import replace

from lbt_harness.errors import UsageError
from lbt_harness.setup.settings import Recipe
from lbt_harness.storage.records.run import Tuned
from lbt_harness.storage.records.study import FailedCell
from lbt_harness.studies.cell import Run, may_need_images
from lbt_harness.studies.completing import complete
from lbt_harness.studies.cues import with_same_cues
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.tuning.evaluation import Evaluation
from lbt_harness.studies.tuning.holdout import divided
from lbt_harness.studies.tuning.search import Searched, search, with_threshold
from lbt_harness.studies.tuning.space import THRESHOLD, Space, applied, require_known, space_of
from lbt_harness.studies.workers import Workers


def tuned_grid(grid: Grid, trials: int, workers: Workers) -> tuple[Grid, list[FailedCell]]:
    """The held-out part of `grid`, with the settings that were chosen on the rest, and what failed on the way."""
    division = divided([grid], grid.plan.hold_out)
    (training,) = division.training
    (held_out,) = division.held_out
    phases: dict[str, list[Run]] = {}
    for run in with_same_cues(grid, training.runs):
        if run.role == "reference":
            phases[_place(run)] = [Run(run.tracked_settings)]
        else:
            phases.setdefault(_place(run), []).append(run)

    recipes = {place: Recipe(grid.registry, runs[0].settings) for place, runs in phases.items()}
    require_known(grid.plan.search, grid.plan.fix, [recipe.tracker for recipe in recipes.values()])
    spaces = {place: space_of(recipe, grid.plan.search, grid.plan.fix) for place, recipe in recipes.items()}
    for place, space in spaces.items():
        if recipes[place].settings.threshold is not None and THRESHOLD in (each.name for each in space.dimensions):
            raise UsageError("--search: --threshold or --pr makes the threshold an axis of this study; drop one")
    workers.start(None, runs_networks=any(may_need_images(each, grid.first_sequence) for each in recipes.values()))

    found: dict[str, Searched] = {}
    failures = []
    for place, runs in phases.items():
        outcome = _searched(training.with_runs(runs), spaces[place], trials, workers)
        if isinstance(outcome, Searched):
            found[place] = outcome
        else:
            failures += outcome
    untuned = with_same_cues(grid, held_out.runs)
    runs = [_tuned(run, found[_place(run)], training) for run in untuned if _place(run) in found]
    return held_out.with_runs(runs), failures


def _place(run: Run) -> str:
    """Runs at one place share a search: the phases of a rate, or the references, which track at the full rate."""
    return repr(run.tracked_settings.model_copy(update={"phase": 0, "split": None, "frames": None}))


def _searched(grid: Grid, space: Space, trials: int, workers: Workers) -> Searched | list[FailedCell]:
    """The runs of `grid` are the phases of one place."""
    default = complete(grid, workers)
    if default.failures:
        return default.failures
    evaluation = Evaluation([grid], default.runs, grid.plan.metric, workers)
    tracker = Recipe(grid.registry, grid.runs[0].settings).tracker
    dimensions = with_threshold(space, evaluation)
    return search(tracker, dimensions, evaluation, trials, grid.plan, workers.resources.progress)


def _tuned(run: Run, searched: Searched, training: Grid) -> Run:
    tracker = Recipe(training.registry, run.settings).tracker
    settings = applied(searched.best.values, run.settings, tracker)
    tuned = Tuned(
        label=tracker.label,
        given_threshold=run.settings.threshold,
        tracker=Recipe(training.registry, settings).tracker.typed,
        threshold=settings.threshold,
        trials=searched.record.trials,
        metric=searched.record.metric,
        sequences=list(training.sequences),
        split=training.plan.split,
        frames=training.plan.frames,
    )
    return replace(run, settings=settings, tuned=tuned)
