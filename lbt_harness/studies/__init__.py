"""`study`: a grid of runs, each cell stored as it finishes, and a report."""

import uuid
from collections import Counter
from contextlib import closing
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from lbt_harness.errors import UsageError
from lbt_harness.files import write_text
from lbt_harness.kit.devices import threads
from lbt_harness.progress import progress_bar
from lbt_harness.report import DOCUMENTS, analysis, write_report
from lbt_harness.results import FORMAT, Result, require_writable
from lbt_harness.running import assemble, describe_request
from lbt_harness.settings import Recipe
from lbt_harness.studies import pool
from lbt_harness.studies.grid import Cell, Grid
from lbt_harness.studies.plan import Plan, read_plan, to_toml
from lbt_harness.studies.store import Store

__all__ = ["StudyResult", "study"]


class StudyResult(dict[str, Any]):
    """The content of `results.json`. `table` is `results.csv` as a list of rows, which `pandas.DataFrame` takes."""

    table: list[dict[str, Any]]
    cells_run: int


def study(
    source: str | PathLike[str] | None = None,
    *,
    out: str | PathLike[str],
    file: str | PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **options: Any,
) -> StudyResult:
    """Run a grid, given as the options of `lbt-harness study`, as a TOML `file`, or both. Only new cells are run.

    A cell that fails is listed under `failures`, and the rest finish.
    """
    if file is None and str(source).lower().endswith(".toml"):
        source, file = None, source
    if jobs is not None and jobs < 1:
        raise UsageError("--jobs must be at least 1")
    filed = read_plan(Path(file)) if file else {}
    filed = {
        key: value
        for key, value in filed.items()
        if not (key in ("fps", "stride") and {"fps", "stride"} & options.keys())
    }
    grid, out = Grid(Plan.parse(filed | options | ({"source": source} if source else {}), "study")), Path(out)
    store = Store(out)
    if not store.folder.is_dir() and any((out / name).exists() for name in ("run.json", "figures", *DOCUMENTS)):
        raise UsageError(f"{out} holds other results; choose another --out")
    require_writable(out)
    cells = [grid.cells(run) for run in grid.runs]
    pending = list({cell.key: cell for each in cells for cell in each if store.outcome(cell.key) is None}.values())
    failures = _run(grid, pending, store, jobs, scheduler, progress) if pending else []

    result = StudyResult(_gathered(grid, cells, store), failures=failures)
    runs = [*result["runs"], *result["controls"]]
    result.table, result.cells_run = analysis.tidy(runs), len(pending)
    means = analysis.over_phases(result.table)
    result |= {"comparisons": analysis.comparisons(means), "pr": analysis.pr_metrics(runs)}
    write_report(out, result, result.table, means, _reproducing(grid))
    return result


def _run(
    grid: Grid, cells: list[Cell], store: Store, jobs: int | None, scheduler: str | None, progress: bool
) -> list[dict[str, Any]]:
    plan, out = grid.plan, store.folder.parent.absolute()
    job = pool.Job(plan.source, plan.dataset, plan.sequence, plan.plugin, out, Path.cwd(), token=uuid.uuid4().hex)
    # Where networks run, their times are part of the result, so by default they get the machine to themselves.
    count = 0 if scheduler else min(len(cells), jobs or (1 if grid.may_need_images(cells) else threads()))
    with pool.started(job, count) as workers:  # They load while the grid is checked.
        grid.check(cells)
        store.folder.mkdir(parents=True, exist_ok=True)
        finished = (
            pool.run_on_dask(job, cells, grid.truths, scheduler)
            if scheduler
            else pool.run_here(workers, cells, grid.truths)
        )
        return _stored(grid, finished, len(cells), store, progress)


def _stored(grid: Grid, finished: pool.Finished, count: int, store: Store, progress: bool) -> list[dict[str, Any]]:
    """Store each cell as it finishes. Returns the failures."""
    out, failures = store.folder.parent, []
    with closing(finished), progress_bar("Cells", count, progress) as report:
        for done, (cell, answer) in enumerate(finished, 1):
            if isinstance(answer, pool.Failure):
                log, tracker = out / "logs" / f"{cell.key}.log", Recipe(grid.registry, cell.run.settings).tracker.label
                write_text(log, answer.traceback or answer.message)
                sampling = cell.run.settings.model_dump(mode="json", include={"fps", "stride", "lbt", "phase"})
                failures.append(
                    {
                        "tracker": tracker,
                        "sequence": cell.sequence,
                        **sampling,
                        "error": answer.message,
                        "log": str(log),
                    }
                )
            else:
                store.put(cell.key, answer)
            if done == 1:  # This process has only to wait from here on, so it loads what the report needs.
                import_module("lbt_harness.report.figures"), import_module("lbt_harness.scoring.pooling")
            report(done, f"{len(failures)} failed" if failures else "")
    return sorted(failures, key=lambda failure: failure["log"])


def _gathered(grid: Grid, cells: list[list[Cell]], store: Store) -> dict[str, Any]:
    runs: list[Result] = []
    for run, own in zip(grid.runs, cells, strict=True):
        if not (outcomes := {cell.sequence: found for cell in own if (found := store.outcome(cell.key))}):
            continue
        request = describe_request(
            Recipe(grid.registry, run.settings), grid.dataset, grid.plan.source, grid.sequences[own[0].sequence]
        )
        result = assemble(request | {"role": run.role}, outcomes)
        if len(outcomes) < len(own):  # A figure pooled over fewer sequences would mislead.
            result |= {"combined": {}, "classes": {}}
        else:
            boxes, late = result["combined"]["TP"] + result["combined"]["FN"], _total(outcomes, "late")
            result["late_share"] = {d: 100 * count / boxes for d, count in late.items()}
        if run.settings.threshold is not None:
            counts = _total(outcomes, "detector")
            precision = counts["matched"] / counts["detections"] if counts["detections"] else 1
            result["detector"] = {
                "precision": 100 * precision,
                "recall": 100 * counts["matched"] / max(counts["objects"], 1),
            }
        runs.append(result)
    grid_runs, controls = ([run for run in runs if (run["config"]["role"] == "grid") == own] for own in (True, False))
    return {"format": FORMAT, "runs": grid_runs, "controls": controls}


def _total(outcomes: dict[str, dict[str, Any]], key: str) -> Counter[str]:
    total: Counter[str] = Counter()
    for each in outcomes.values():
        total.update(each[key])
    return total


def _reproducing(grid: Grid) -> str:
    """The study as a TOML file."""
    plan, choose = grid.plan, grid.registry.choose
    values = plan.model_dump(exclude_defaults=True, exclude={"source", "plugin", "lbt"})
    values |= {
        kind: [choose(kind, spec).spec() for spec in getattr(plan, kind)]
        for kind in ("tracker", "detector", "localizer", "embedder")
    }
    values |= {
        "lbt": [each.d if each.rescue else each.model_dump() for each in plan.lbt],
        "plugin": [path.resolve() for path in plan.plugin],
    }
    head = {"source": plan.source and plan.source.resolve(), "dataset": grid.dataset.spec()}
    return to_toml({key: value for key, value in (head | values | head).items() if value is not None and value != []})
