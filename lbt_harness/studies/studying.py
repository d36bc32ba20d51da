"""`study`: a grid of runs, each cell stored as it finishes, and a report."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from lbt_harness.report.agreement import long_table
from lbt_harness.report.comparisons import comparisons
from lbt_harness.report.pr import pr_metrics
from lbt_harness.report.rows import tidy
from lbt_harness.report.writing import write_report
from lbt_harness.storage.outputs import claimed_folder
from lbt_harness.storage.records.base import Json
from lbt_harness.storage.records.study import FailedCell, StudyRecord
from lbt_harness.storage.results import Result
from lbt_harness.studies.agreement import add_densest_run, lacks_truth, measure_agreement
from lbt_harness.studies.completing import Completed, complete
from lbt_harness.studies.fitted import fitted_defaults
from lbt_harness.studies.folder import require_own_folder
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.messages import Relay, relaying
from lbt_harness.studies.plan import Plan, read_plan, to_toml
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
    if file is None and str(source).lower().endswith(".toml"):
        file = source
        source = None
    resources = Resources(jobs, scheduler, progress)
    plan = _plan(source, file, options)
    plan.require_budget()
    out = Path(out)
    with relaying() as relay:
        grid = Grid(plan)
        if not plan.tune and lacks_truth(grid):
            return _without_truth(grid, out, overwrite, resources, relay)
        with claimed_folder(out):
            require_own_folder(out, grid, overwrite)
            with Workers([grid], out, resources, relay) as workers:
                reported, failures = _to_report(grid, workers)
                completed = complete(reported, workers, preload=("lbt_harness.report.figures",))
            completed = replace(completed, failures=failures + completed.failures)
            result = _reported(reported, out, completed, _reproducing(grid))
    return result


def _without_truth(grid: Grid, out: Path, overwrite: bool, resources: Resources, relay: Relay) -> StudyResult:
    add_densest_run(grid)
    with claimed_folder(out):
        require_own_folder(out, grid, overwrite)
        with Workers([grid], out, resources, relay) as workers:
            completed = complete(grid, workers, preload=("lbt_harness.report.figures",))
            record = measure_agreement(grid, completed, workers)
        result = StudyResult(record)
        result.table = long_table(record.agreement)
        result.cells_run = completed.cells_run
        write_report(out, result, _reproducing(grid))
    return result


def _plan(source: str | PathLike[str] | None, file: str | PathLike[str] | None, options: Json) -> Plan:
    """`source` and `options` override the `file`."""
    values = read_plan(Path(file)) if file else {}
    if "fps" in options or "stride" in options:  # Either replaces both.
        values.pop("fps", None)
        values.pop("stride", None)
    values |= options
    if source:
        values["source"] = source
    return Plan.parse(values, "study")


def _to_report(grid: Grid, workers: Workers) -> tuple[Grid, list[FailedCell]]:
    """The grid itself or, under `--tune`, its held-out part with the tuned settings and what failed in tuning."""
    if not grid.plan.tune:
        return grid, []
    from lbt_harness.studies.tuning.each_run import tuned_grid

    return tuned_grid(grid, grid.plan.tune, workers)


def _reported(grid: Grid, out: Path, completed: Completed, reproducing: str) -> StudyResult:
    """Analyse the runs, and write the report."""
    runs = [run for run in completed.runs if run.request.role == "grid"]
    controls = [run for run in completed.runs if run.request.role != "grid"]
    rows = tidy(runs + controls)
    record = StudyRecord(
        runs=runs,
        controls=controls,
        failures=completed.failures,
        comparisons=comparisons(rows, grid.baseline),
        pr=pr_metrics(runs + controls),
        pr_table=grid.plan.pr,
        baseline=grid.baseline,
        fitted=fitted_defaults(grid),
    )
    result = StudyResult(record)
    result.table = [row.columns() for row in rows]
    result.cells_run = completed.cells_run
    write_report(out, result, reproducing)
    return result


def _reproducing(grid: Grid) -> str:
    """The study as a TOML file."""
    plan = grid.plan
    values: Json = {"source": plan.source.resolve() if plan.source else None, "dataset": grid.dataset.spec()}
    values |= plan.model_dump(exclude_defaults=True, exclude={"source", "dataset", "plugin", "lbt"})
    for kind in ("tracker", "detector", "localizer", "embedder"):
        values[kind] = [grid.registry.choose(kind, spec).spec() for spec in getattr(plan, kind)]
    values["lbt"] = [each.d if each.rescue else each.model_dump() for each in plan.lbt]
    values["ground_truth"] = plan.ground_truth.resolve() if plan.ground_truth else None
    values["plugin"] = [path.resolve() for path in plan.plugin]
    return to_toml({key: value for key, value in values.items() if value is not None and value != []})
