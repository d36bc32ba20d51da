"""Runs cells in worker processes: on this machine, or under Dask's workers."""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import LifoQueue
from typing import Any

import cloudpickle

from lbt_harness.contracts import Truth
from lbt_harness.errors import HarnessError, UsageError
from lbt_harness.kit.devices import threads
from lbt_harness.studies.grid import Cell

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


@dataclass(frozen=True)
class Job:
    """What all the cells of a study share."""

    source: Path | None
    dataset: Any
    sequence: tuple[str, ...]
    plugin: tuple[Path, ...]
    out: Path
    cwd: Path
    contended: bool = False
    token: str = ""
    """Tells one study from the next, on workers that outlive it."""


@dataclass(frozen=True)
class Failure:
    message: str
    traceback: str = ""


Finished = Generator[tuple[Cell, bytes | Failure], None, None]


class Worker:
    """One process, started anew if a cell kills it."""

    def __init__(self, job: Job, thread_count: int) -> None:
        self.job, self.closed = job, False
        self.environment = (
            os.environ
            | dict.fromkeys(_THREAD_LIMITS, str(thread_count))
            | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        )
        self._start()

    def run(self, cell: Cell, truth: Truth) -> bytes | Failure:
        assert self.process.stdin and self.process.stdout
        message = cloudpickle.dumps((self.job, cell, None if cell.sequence in self.told else truth))
        self.told.add(cell.sequence)
        try:
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()
            answer: bytes | Failure = pickle.load(self.process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            code = self._stop()
            if not self.closed:
                self._start()
            return Failure(f"its process died, with {f'signal {-code}' if code < 0 else f'exit code {code}'}")
        return answer

    def close(self) -> None:
        self.closed = True
        self._stop()

    def _start(self) -> None:
        command = [sys.executable, "-P", "-m", "lbt_harness.studies.worker"]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=self.job.cwd, env=self.environment
        )
        self.told: set[str] = set()

    def _stop(self) -> int:
        with suppress(OSError), self.process:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(0 if self.closed else 5)
            self.process.kill()
        return self.process.wait()


@contextmanager
def started(job: Job, count: int) -> Iterator[list[Worker]]:
    """Workers that share this machine's cores."""
    workers = [Worker(replace(job, contended=count > 1), max(1, threads() // count)) for _ in range(count)]
    try:
        yield workers
    finally:
        for worker in workers:
            worker.close()


def run_here(workers: list[Worker], cells: list[Cell], truths: Mapping[str, Truth]) -> Finished:
    idle: LifoQueue[Worker] = LifoQueue()
    for worker in workers:
        idle.put(worker)

    def run(cell: Cell) -> tuple[Cell, bytes | Failure]:
        worker = idle.get()
        try:
            return cell, worker.run(cell, truths[cell.sequence])
        finally:
            idle.put(worker)

    pool = ThreadPoolExecutor(len(workers))
    try:
        yield from (future.result() for future in as_completed([pool.submit(run, cell) for cell in cells]))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def run_on_dask(job: Job, cells: list[Cell], truths: Mapping[str, Truth], address: str) -> Finished:
    try:
        import distributed
    except ImportError:
        raise UsageError("--scheduler needs Dask; install it with pip install 'dask[distributed]'") from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HarnessError(f"no Dask scheduler answers at {address}; start one with 'dask scheduler'") from error
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("Waiting for a worker to join %s.", address)
        job = replace(job, contended=True)  # Nothing is known of what else its machines are doing.
        placed = {name: client.submit(bytes, pickle.dumps(truth), pure=False) for name, truth in truths.items()}
        waiting = {
            client.submit(_on_dask, job, cell, placed[cell.sequence], key=f"cell-{cell.key}-{job.token}"): cell
            for cell in cells
        }
        for future in distributed.as_completed(waiting, loop=client.loop):
            cell = waiting.pop(future)
            yield (
                cell,
                future.result()
                if future.status == "finished"
                else Failure(f"Dask gave up on it: {future.exception()}"),
            )
            future.release()


_DASK_THREAD = threading.local()


def _on_dask(job: Job, cell: Cell, truth: bytes) -> bytes | Failure:
    worker = getattr(_DASK_THREAD, "worker", None)
    if worker is None or worker.job.token != job.token:
        if worker:
            worker.close()
        worker = _DASK_THREAD.worker = Worker(job, int(os.environ.get("OMP_NUM_THREADS") or 1))
    return worker.run(cell, pickle.loads(truth))
