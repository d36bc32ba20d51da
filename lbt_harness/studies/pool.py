"""Runs cells in worker processes on this machine.

They are plain subprocesses. Pools that are built on `multiprocessing` cannot start within a daemonic process, as Dask's
workers are by default, and leave a cell that holds the interpreter's lock running after its study is killed.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import LifoQueue
from typing import TypeVar

import cloudpickle

from lbt_harness.kit.devices import threads
from lbt_harness.studies.cell import Failure, Job, Reply, Task

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_WORKER = [sys.executable, "-P", "-m", "lbt_harness.studies.worker"]
_WARDEN = [sys.executable, "-I", "-S", str(Path(__file__).with_name("warden.py"))]

_SECONDS_TO_EXIT = 5
_SIGKILL = 9

AnyTask = TypeVar("AnyTask", bound=Task)
Replies = Generator[tuple[AnyTask, Reply], None, None]
Truths = Mapping[tuple[int, str], bytes]
"""Pickled ground truth, by source and sequence."""


class _Process:
    """One worker process, with the warden that ends it."""

    def __init__(self, job: Job, environment: Mapping[str, str]) -> None:
        self.job = job
        self.sequences_sent: set[tuple[int, str]] = set()
        """Those whose ground truth it has."""
        pipe = subprocess.PIPE
        self._worker = subprocess.Popen(
            _WORKER, stdin=pipe, stdout=pipe, cwd=job.cwd, env=environment, start_new_session=True
        )
        self._warden = subprocess.Popen([*_WARDEN, str(self._worker.pid)], stdin=pipe, start_new_session=True)
        self._ending = threading.Lock()

    def run(self, task: Task, truth: bytes) -> Reply:
        assert self._worker.stdin and self._worker.stdout
        sequence = (task.source, task.sequence)
        new_truth = None if sequence in self.sequences_sent else truth
        self.sequences_sent.add(sequence)
        # Pickled twice, so that a request that fails to load fails its cell and leaves the pipe in order.
        request = cloudpickle.dumps((self.job, task, new_truth))
        try:
            pickle.dump(request, self._worker.stdin)
            self._worker.stdin.flush()
            reply: Reply = pickle.load(self._worker.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            return Reply(self._death())
        return reply

    def _death(self) -> Failure:
        with suppress(subprocess.TimeoutExpired):
            self._worker.wait(_SECONDS_TO_EXIT)
        code = self.end()
        if code < 0:  # The system ends a process by SIGKILL when memory runs out.
            return Failure(f"its process died, with signal {-code}", out_of_memory=-code == _SIGKILL)
        return Failure(f"its process died, with exit code {code}")

    def end(self) -> int:
        """Returns the worker's exit code."""
        with self._ending, suppress(OSError), self._worker:
            if self._warden.returncode is None:
                self._warden.communicate()
            self._worker.kill()
        return self._worker.wait()


class Worker:
    """Runs one cell at a time. After a failure it takes a new process, since the old one may be in any state."""

    def __init__(self, job: Job, thread_count: int) -> None:
        self.job = job
        self.closed = False
        self._environment = os.environ | dict.fromkeys(_THREAD_LIMITS, str(thread_count))
        self._environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        self._starting = threading.Lock()
        self._process: _Process | None = _Process(job, self._environment)

    def run(self, task: Task, truth: bytes) -> Reply:
        with self._starting:
            if self.closed:
                return Reply(Failure("the study has ended"))
            if self._process is None:
                self._process = _Process(self.job, self._environment)
            process = self._process
        ran_other_cells = bool(process.sequences_sent)
        reply = process.run(task, truth)
        if isinstance(reply.answer, Failure) and not reply.answer.is_contained:
            process.end()
            self._process = None
            if ran_other_cells and reply.answer.out_of_memory:  # An earlier cell may be what filled it.
                return self.run(task, truth)
        return reply

    def close(self) -> None:
        with self._starting:
            self.closed = True
            process = self._process
            if process:
                process.end()


@contextmanager
def started(job: Job, count: int) -> Iterator[list[Worker]]:
    """Workers that share this machine's cores."""
    job = replace(job, contended=count > 1)
    workers = [Worker(job, thread_count=max(1, threads() // count)) for _ in range(count)]
    try:
        yield workers
    finally:
        for worker in workers:
            worker.close()


def run_here(workers: list[Worker], tasks: list[AnyTask], truths: Truths) -> Replies[AnyTask]:
    idle: LifoQueue[Worker] = LifoQueue()
    for worker in workers:
        idle.put(worker)

    def run(task: AnyTask) -> tuple[AnyTask, Reply]:
        worker = idle.get()
        try:
            return task, worker.run(task, truths[task.source, task.sequence])
        finally:
            idle.put(worker)

    pool = ThreadPoolExecutor(len(workers))
    try:
        for future in as_completed([pool.submit(run, task) for task in tasks]):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
