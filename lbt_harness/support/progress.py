"""Progress on standard error: a bar on a terminal, and an occasional line anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lbt_harness.support.clock import CLOCK

SECONDS_A_LINE = 15


@contextmanager
def progress_bar(title: str, total: int | None, shown: bool) -> Iterator[Callable[..., None]]:
    """Yields `report(done, note="")`."""
    if not shown:
        yield lambda done, note="": None
    elif sys.stderr.isatty():
        yield from _bar(title, total)
    else:
        yield _Lines(title, total)


def _bar(title: str, total: int | None) -> Iterator[Callable[..., None]]:
    from rich import progress
    from rich.console import Console

    text = [progress.TextColumn(f"{{task.{name}}}", markup=False) for name in ("description", "fields[note]")]
    columns = text[0], progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn(), text[1]
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda done, note="": bar.update(task, completed=done, note=note)


class _Lines:
    def __init__(self, title: str, total: int | None) -> None:
        self.title = title
        self.total = total
        self.last = CLOCK.now()

    def __call__(self, done: int, note: str = "") -> None:
        if CLOCK.now() - self.last > SECONDS_A_LINE:
            self.last = CLOCK.now()
            count = f"{done}/{self.total}" if self.total else done
            print(f"{self.title}: {count} {note}".rstrip(), file=sys.stderr, flush=True)
