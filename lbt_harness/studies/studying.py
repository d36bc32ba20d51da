"""`study`: a grid of runs, each cell stored as it finishes, and a report."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from lbt_harness.report.comparisons import comparisons
from lbt_harness.report.contents import long_table
from lbt_harness.report.pr import pr_metrics
from lbt_harness.report.rows import tidy
from lbt_harness.report.writing import write_report
from lbt_harness.setup.settings import Lbt
from lbt_harness.storage.outputs import claimed_folder
from lbt_harness.storage.records.agreement import AgreementStudy
from lbt_harness.storage.records.base import Json
from lbt_harness.storage.records.study import FailedCell, StudyRecord
from lbt_harness.storage.results import Result
from lbt_harness.studies.agreement import add_densest_run, lacks_truth, measure_agreement
from lbt_harness.studies.completing import complete
from lbt_harness.studies.cues import with_same_cues
from lbt_harness.studies.fitted import fitted_defaults
from lbt_harness.studies.folder import require_own_folder
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.messages import relaying
from lbt_harness.studies.option_files import overridden, source_and_file, to_toml
from lbt_harness.studies.plan import Plan, read_plan
from lbt_harness.studies.workers import Resources, Workers


class StudyResult(Result[StudyRecord]):
    """The content of `results.json`. `table` is `results.csv` as a list of rows, which `pandas.DataFrame` takes."""

    table: list[Json]
    cells_run: int


def study(
    source: str | PathLike[str] | None = None,
    *,
    out: str | PathLike[str],
    file: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **options: Any,
) -> StudyResult:
    """Run a grid, given as the options of `lbt-harness study`, as a TOML `file`, or both. Only new cells are run.

    A cell that fails is listed under `failures`, and the rest finish.
    """
    resources = Resources(jobs, scheduler, progress)
    plan = _plan(*source_and_file(source, file), options)
    plan.require_budget()
    out = Path(out)
    with relaying() as relay:
        grid = Grid(plan)
        measures_agreement = lacks_truth(grid)
        if measures_agreement:
            add_densest_run(grid)
        with claimed_folder(out):
            require_own_folder(out, grid, overwrite)
            with Workers([grid], out, resources, relay) as workers:
                result = _studied(grid, workers, measures_agreement)
            write_report(out, result, _reproducing(grid))
    return result


def _plan(source: Path | None, file: Path | None, options: Json) -> Plan:
    """`source` and `options` override the `file`."""
    values = overridden(read_plan(file) if file else {}, options)
    if source:
        values["source"] = source
    return Plan.parse(values, "study")


def _studied(grid: Grid, workers: Workers, measures_agreement: bool) -> StudyResult:
    grid, tuning_failures = _to_report(grid, workers)
    completed = complete(grid, workers, preload=("lbt_harness.report.figures",))
    record = StudyRecord(
        runs=[run for run in completed.runs if run.request.role == "grid"],
        controls=[run for run in completed.runs if run.request.role != "grid"],
        failures=tuning_failures + completed.failures,
        baseline=grid.baseline,
    )
    if measures_agreement:
        record = AgreementStudy(**vars(record), agreement=measure_agreement(grid, completed.runs, workers))
    else:
        record = replace(
            record,
            comparisons=comparisons(tidy(record.all_runs), grid.baseline),
            pr=pr_metrics(record.all_runs),
            pr_table=grid.plan.pr,
            fitted=fitted_defaults(grid),
        )
    result = StudyResult(record)
    result.table = long_table(record)
    result.cells_run = completed.cells_run
    return result


def _to_report(grid: Grid, workers: Workers) -> tuple[Grid, list[FailedCell]]:
    """The whole grid or, under `--tune`, its held-out part with the tuned settings and what failed in tuning."""
    if not grid.plan.tune:
        return grid.with_runs(with_same_cues(grid, grid.runs)), []
    from lbt_harness.studies.tuning.each_run import tuned_grid

    return tuned_grid(grid, grid.plan.tune, workers)


def _reproducing(grid: Grid) -> str:
    """The study as a TOML file."""
    plan = grid.plan
    values: Json = {"source": plan.source.resolve() if plan.source else None, "dataset": grid.dataset.spec()}
    values |= plan.model_dump(exclude_defaults=True, exclude={"source", "dataset", "plugin", "lbt"})
    for kind in ("tracker", "detector", "localizer", "embedder"):
        values[kind] = [grid.registry.choose(kind, spec).spec() for spec in getattr(plan, kind)]
    values["lbt"] = [each.d if each == Lbt(d=each.d) else each.stated for each in plan.lbt]
    values["ground_truth"] = plan.ground_truth.resolve() if plan.ground_truth else None
    values["plugin"] = [path.resolve() for path in plan.plugin]
    return to_toml({key: value for key, value in values.items() if value is not None and value != []})
