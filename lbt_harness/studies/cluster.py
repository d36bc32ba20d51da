"""Runs cells under Dask's workers, each of which keeps a worker process as this machine would."""

import asyncio
import logging
import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from lbt_harness.errors import HarnessError, UsageError, describe
from lbt_harness.studies.cell import Failure, Job, Reply, Task
from lbt_harness.studies.pool import AnyTask, Replies, Truths, Worker

if TYPE_CHECKING:
    from distributed import Client, Future

POLL_SECONDS = 1
_DASK_THREAD = threading.local()


class Cluster:
    """A connection to a scheduler. Each sequence's ground truth is sent once."""

    def __init__(self, job: Job, client: "Client", address: str) -> None:
        self._job = replace(job, contended=True)  # Nothing is known of what else its machines are doing.
        self._client = client
        self._address = address
        self._truths: dict[tuple[int, str], Future] = {}

    def run(self, tasks: list[AnyTask], truths: Truths) -> Replies[AnyTask]:
        import distributed

        client = self._client
        for sequence in truths.keys() - self._truths.keys():
            self._truths[sequence] = client.submit(bytes, truths[sequence], pure=False)
        waiting = {}
        for task in tasks:
            key = f"{type(task).__name__.lower()}-{uuid.uuid4().hex}"
            truth = self._truths[task.source, task.sequence]
            waiting[client.submit(_on_dask, self._job, task, truth, client.id, key=key)] = task
        for future in distributed.as_completed(waiting, loop=client.loop):
            yield waiting.pop(future), _reply(future, self._address)
            future.release()


@contextmanager
def connected(job: Job, address: str) -> Iterator[Cluster]:
    try:
        import distributed
    except ImportError:
        raise UsageError("--scheduler needs Dask; install it with pip install 'dask[distributed]'") from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HarnessError(f"no Dask scheduler answers at {address}; start one with 'dask scheduler'") from error
    finished = threading.Event()
    with _without_cancellations(), client:
        threading.Thread(target=_report_absence, args=(client, address, finished), daemon=True).start()
        try:
            yield Cluster(job, client, address)
        finally:
            finished.set()


@contextmanager
def _without_cancellations() -> Iterator[None]:
    """A client that is closed while it looks for a lost scheduler logs that as an error, with a traceback."""

    def matters(record: logging.LogRecord) -> bool:
        return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))

    logger = logging.getLogger("distributed.client")
    logger.addFilter(matters)
    try:
        yield
    finally:
        logger.removeFilter(matters)


def _reply(future: "Future", address: str) -> Reply:
    try:
        reply: Reply = future.result()
    except Exception as error:
        if future.status == "error":
            return Reply(Failure(f"Dask gave up on it: {describe(error)}"))
        raise HarnessError(
            f"lost the Dask scheduler at {address}; start it again and repeat the command, which keeps finished cells"
        ) from error
    return reply


def _report_absence(client: "Client", address: str, finished: threading.Event) -> None:
    """Says so each time that the scheduler is left without workers."""
    had_workers: bool | None = None
    with suppress(Exception):  # The scheduler is lost, which the cells' futures report.
        while not finished.is_set():
            has_workers = bool(client.nthreads())
            if had_workers is None and not has_workers:
                logging.getLogger(__name__).warning("Waiting for a worker to join %s.", address)
            elif had_workers and not has_workers:
                logging.getLogger(__name__).warning(
                    "Every Dask worker is lost. Waiting for one to join %s; Ctrl-C keeps the finished cells.", address
                )
            had_workers = has_workers
            finished.wait(POLL_SECONDS)


def _on_dask(job: Job, task: Task, truth: bytes, study_client_id: str) -> Reply:
    import distributed

    worker = getattr(_DASK_THREAD, "worker", None)
    if worker is None or worker.closed or worker.job.token != job.token:
        if worker:
            worker.close()
        client = distributed.get_client()
        worker = Worker(job, thread_count=int(os.environ.get("OMP_NUM_THREADS") or 1))
        _DASK_THREAD.worker = worker
        threading.Thread(target=_close_after, args=(study_client_id, client, worker), daemon=True).start()
    return worker.run(task, truth)


def _close_after(study_client_id: str, client: "Client", worker: Worker) -> None:
    """Dask cannot stop a task that has begun, so the process is ended from here once the study's client is gone."""

    def study_is_connected() -> bool:
        return bool(client.run_on_scheduler(lambda dask_scheduler: study_client_id in dask_scheduler.clients))

    with suppress(Exception):  # The scheduler is lost, and the study with it.
        while not worker.closed and study_is_connected():
            time.sleep(POLL_SECONDS)
    worker.close()
