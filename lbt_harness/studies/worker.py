"""The process that runs cells. It is apart from the study's own, so that a cell that crashes costs only itself."""

import logging
import os
import pickle
import signal
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from queue import SimpleQueue
from typing import Any

import numpy as np

from lbt_harness.contracts import Array, Sequence, Table, Truth
from lbt_harness.errors import PluginError, describe
from lbt_harness.pipeline.sequences import track_sequence
from lbt_harness.registry import Registry
from lbt_harness.running import outcome
from lbt_harness.scoring.protocol import detector_counts
from lbt_harness.settings import Recipe
from lbt_harness.sources import open_source
from lbt_harness.studies.grid import Cell
from lbt_harness.studies.pool import Failure, Job
from lbt_harness.studies.store import packed

PERIODS = (1, 3, 7, 15, 31)


@dataclass
class Bench:
    """What a worker keeps from cell to cell."""

    job: Job
    registry: Registry
    sequences: dict[str, Sequence]
    shared: dict[Any, Any]

    @classmethod
    def open(cls, job: Job) -> "Bench":
        registry = Registry(job.plugin)
        return cls(
            job,
            registry,
            {each.name: each for each in open_source(registry, job.source, job.dataset, job.sequence)[1]},
            {},
        )

    def run(self, cell: Cell, truth: Truth) -> bytes:
        sequence, settings, reference = self.sequences[cell.sequence], cell.run.settings, cell.run.role == "reference"
        sequence.truth = lambda: truth  # type: ignore[method-assign]
        recipe = Recipe(
            self.registry,
            settings.model_copy(update={"fps": None, "stride": None, "phase": 0}) if reference else settings,
        )
        recipe.shared, recipe.folder, recipe.scratch = self.shared, self.job.out, self.job.out / "cache"
        if cell.code != [choice.entry.code for choice in recipe.choices(sequence) if choice.entry.version]:
            raise PluginError("this worker has other plugin code than the study began with; repeat the command")
        tracked, sample = track_sequence(recipe, sequence), settings.sample(sequence)
        result = outcome(sequence, truth, tracked, sample.indices)
        result["timing"]["contended"] = self.job.contended
        result["record"] |= sample.record() | {"cell": cell.key}
        result["late"] = late_boxes(truth, sample.indices)
        if tracked.passed:
            result["detector"] = detector_counts(
                truth, Table.stack(tracked.passed), np.array([index for index, _ in tracked.passed])
            )
        return packed(result, tracked.table)


def late_boxes(truth: Truth, indices: Array) -> dict[str, float]:
    """For each d, the boxes that no localizer could find, since their object entered after the last detection."""
    rows = truth.counts(truth.table) & np.isin(truth.table.frames, indices)
    _, first, lengths = np.unique(truth.table.ids[rows], return_index=True, return_counts=True)
    lengths = lengths[truth.table.frames[rows][first] > indices[0]]
    return {str(d): float(np.minimum(np.arange(d + 1)[:, None], lengths).mean(0).sum()) for d in PERIODS}


class _SaysOnce(logging.Handler):
    """Most messages hold for many cells."""

    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


@cache
def _say(message: str) -> None:
    print(message, file=sys.stderr)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the study's to handle.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    logging.getLogger("lbt_harness").addHandler(_SaysOnce())
    inbox: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    bench, truths = None, dict[str, Truth]()
    while True:
        message = inbox.get()
        answer: bytes | Failure
        try:
            job, cell, truth = pickle.loads(message)
            truth = truths.setdefault(cell.sequence, truth)
            bench = bench or Bench.open(job)
            answer = bench.run(cell, truth)
        except Exception as error:
            answer = Failure(describe(error), traceback.format_exc())
        pickle.dump(answer, answers)
        answers.flush()


def _listen(requests: Any, inbox: "SimpleQueue[bytes]") -> None:
    """Ends the process, even in the middle of a cell, as soon as the study is gone."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)


if __name__ == "__main__":
    with suppress(BrokenPipeError):  # The study was killed.
        main()
    os._exit(0)
