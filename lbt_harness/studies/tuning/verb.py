"""`tune`: search on some frames, then run the default and the best setting on the others."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

from lbt_harness.errors import HarnessError, UsageError
from lbt_harness.setup.settings import Recipe
from lbt_harness.storage.outputs import claimed_folder
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.tuning import Training, TuneRecord, Validation
from lbt_harness.storage.results import Result, versions
from lbt_harness.studies.cell import chosen
from lbt_harness.studies.completing import complete
from lbt_harness.studies.fitted import fitted_defaults
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.messages import relaying
from lbt_harness.studies.option_files import source_and_file
from lbt_harness.studies.tuning import conditions
from lbt_harness.studies.tuning.evaluation import Evaluation
from lbt_harness.studies.tuning.folder import require_own_folder, save
from lbt_harness.studies.tuning.holdout import Division, divided
from lbt_harness.studies.tuning.request import SearchOptions, tune_request
from lbt_harness.studies.tuning.search import search, with_threshold
from lbt_harness.studies.tuning.space import Space, Values, applied, require_known, space_of
from lbt_harness.studies.workers import Resources, Workers


class TuneResult(Result[TuneRecord]):
    """The content of `tune.json`."""

    trials_run: int
    """How many trials were computed, and not found stored."""


def tune(
    source: str | PathLike[str] | None = None,
    *,
    out: str | PathLike[str],
    file: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **options: Any,
) -> TuneResult:
    """Choose a tracker's options and the score threshold, and report the default and the choice on held-out frames.

    `options` are those of `lbt-harness tune`, such as `tracker="sort", trials=100`, and override a TOML `file`. Several
    sources go in `sources`, a list of mappings, each with its `source` and its own options. Only new trials are run.
    """
    resources = Resources(jobs, scheduler, progress)
    request = tune_request(*source_and_file(source, file), options)
    out = Path(out)
    with relaying() as relay:
        grids = [Grid(plan, place) for place, plan in enumerate(request.plans)]
        recipe = Recipe(grids[0].registry, grids[0].runs[0].settings)
        require_known(request.options.search, request.options.fix, [recipe.tracker])
        space = space_of(recipe, request.options.search, request.options.fix)
        with claimed_folder(out):
            require_own_folder(out, grids, recipe.tracker, overwrite)
            with Workers(grids, out, resources, relay) as workers:
                workers.start(None, runs_networks=any(map(_runs_networks, grids)))
                return _tuned(recipe, space, divided(grids, request.options.hold_out), request.options, workers)


def _runs_networks(grid: Grid) -> bool:
    """A cue that the tracker needs may come from a network too."""
    sequence = grid.first_sequence
    choices = chosen(Recipe(grid.registry, grid.runs[0].settings), sequence)
    return any(each.entry.code.uses_device or each.capabilities(sequence).needs - {"images"} for each in choices)


def _tuned(recipe: Recipe, space: Space, division: Division, options: SearchOptions, workers: Workers) -> TuneResult:
    # The defaults run first on both sides, as any run does, so that data that do not fit stop the command early.
    training = _completed(division.training, workers)
    default = _completed(division.held_out, workers)

    evaluation = Evaluation(division.training, [run for runs in training for run in runs], options.metric, workers)
    dimensions = with_threshold(space, evaluation)
    if not dimensions:
        raise UsageError(f"{recipe.tracker} leaves nothing to search; give a range, as in --search NAME=LOW:HIGH")
    searched = search(recipe.tracker, dimensions, evaluation, options.trials, options, workers.resources.progress)
    if options.trials > 1 and all(trial.error for trial in searched.trials[1:]):
        raise HarnessError(f"every trial but the first failed: {searched.trials[1].error}")
    best = searched.best
    assert best.objective is not None

    tuned = _completed([_at(best.values, grid) for grid in division.held_out], workers)
    held_out = [conditions.compared(*pair) for pair in zip(default, tuned, strict=True)]
    winner = Recipe(recipe.registry, applied(best.values, recipe.settings, recipe.tracker))
    record = TuneRecord(
        tracker=winner.tracker.typed,
        threshold=winner.settings.threshold,
        options=winner.tracker.options.model_dump(mode="json"),
        remarks=training[0][0].remarks,
        validation=Validation(
            default=conditions.averaged([each.default for each in held_out]),
            tuned=conditions.averaged([each.tuned for each in held_out]),
            conditions=held_out,
            fitted=[each for grid in division.held_out for each in fitted_defaults(grid)],
        ),
        training=Training(
            default=fmean(getattr(conditions.combined(runs), options.metric) for runs in training),
            tuned=best.objective,
            conditions=[conditions.described(runs) for runs in training],
        ),
        search=searched.record,
        versions=versions(),
    )
    save(workers.out, record, searched)
    result = TuneResult(record)
    result.trials_run = evaluation.trials_run
    return result


def _completed(grids: list[Grid], workers: Workers) -> list[list[RunRecord]]:
    """For each condition, the runs of its phases."""
    by_condition = []
    for grid in grids:
        completed = complete(grid, workers)
        if completed.failures:
            failure = completed.failures[0]
            raise HarnessError(f"{failure.error} (the traceback is in {failure.log})")
        by_condition += conditions.conditions(completed.runs)
    return by_condition


def _at(values: Values, grid: Grid) -> Grid:
    tracker = Recipe(grid.registry, grid.runs[0].settings).tracker
    return grid.with_runs([replace(run, settings=applied(values, run.settings, tracker)) for run in grid.runs])
