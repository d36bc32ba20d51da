"""Runs those of a grid's cells that are not stored, and gathers all of them into runs."""

from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from lbt_harness.errors import HarnessError
from lbt_harness.files import write_text
from lbt_harness.setup.settings import Recipe
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.study import FailedCell
from lbt_harness.studies.cell import Cell, Failure, Finished
from lbt_harness.studies.gathering import gathered
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.keying import Keys
from lbt_harness.studies.store import CellRecord, Store
from lbt_harness.studies.workers import Workers
from lbt_harness.support.progress import progress_bar


@dataclass(frozen=True)
class Completed:
    runs: list[RunRecord]
    failures: list[FailedCell]
    cells_run: int


def complete(grid: Grid, workers: Workers, preload: tuple[str, ...] = ()) -> Completed:
    """The modules in `preload` are imported while this process waits for the workers."""
    store = Store(workers.out)
    keys = Keys(grid, remote=bool(workers.resources.scheduler))
    cells_by_run = [keys.cells(run) for run in grid.runs]
    distinct = {cell.key: cell for cells in cells_by_run for cell in cells}

    records = {}
    pending = []
    for key, cell in distinct.items():
        if record := keys.stored(cell, store):
            records[key] = record
        else:
            pending.append(cell)

    failures: list[FailedCell] = []
    if pending:
        workers.start(len(pending), grid.may_need_images(pending))
        grid.check(pending)
        store.folder.mkdir(parents=True, exist_ok=True)
        fresh, failures = _stored(grid, pending, workers, store, preload)
        records |= fresh
    return Completed(gathered(grid, cells_by_run, records), failures, cells_run=len(pending))


def _stored(
    grid: Grid, cells: list[Cell], workers: Workers, store: Store, preload: tuple[str, ...]
) -> tuple[dict[str, CellRecord], list[FailedCell]]:
    """Store each cell as it finishes. Returns their records by key, and the failures."""
    records = {}
    failures = []
    with (
        progress_bar("Cells", len(cells), workers.resources.progress) as report,
        closing(workers.run(cells)) as answers,
    ):
        for done, (cell, answer) in enumerate(answers, 1):
            if isinstance(answer, Failure):
                failures.append(_logged(grid, cell, answer, workers.out))
            else:
                assert isinstance(answer, Finished)
                store.put(answer.name, answer.data)
                record = store.record(answer.name)
                if record is None:
                    raise HarnessError(f"a cell that was just written to {store.folder} cannot be read; check the disk")
                records[cell.key] = record
            if done == 1:
                for module in ("lbt_harness.scoring.pooling", *preload):
                    import_module(module)
            report(done, f"{len(failures)} failed" if failures else "")
    return records, sorted(failures, key=lambda failure: failure.log)


def _logged(grid: Grid, cell: Cell, failure: Failure, out: Path) -> FailedCell:
    """Write the traceback, and return the entry for `failures`."""
    log = out / "logs" / f"{cell.key}.log"
    write_text(log, failure.traceback or failure.message)
    settings = cell.run.settings
    return FailedCell(
        tracker=Recipe(grid.registry, settings).tracker.label,
        sequence=cell.sequence,
        fps=settings.fps,
        stride=settings.stride,
        phase=settings.phase,
        lbt=settings.lbt,
        error=failure.message,
        log=str(log),
    )
