"""The workers of one command, on this machine or on Dask. They start when there is work, and keep what they load."""

import uuid
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cloudpickle

from lbt_harness.errors import UsageError
from lbt_harness.kit.devices import threads
from lbt_harness.studies import pool
from lbt_harness.studies.cell import Job, Source
from lbt_harness.studies.cluster import Cluster, connected
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.messages import Relay
from lbt_harness.studies.pool import AnyTask


@dataclass(frozen=True)
class Resources:
    """How a command runs. None of it changes a result."""

    jobs: int | None
    scheduler: str | None
    progress: bool

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError("--jobs must be at least 1")


class Workers:
    def __init__(self, grids: list[Grid], out: Path, resources: Resources, relay: Relay) -> None:
        """`grids` has one for each source."""
        self.out = out
        self.resources = resources
        self._grids = grids
        self._relay = relay
        plans = [grid.plan for grid in grids]
        sources = tuple(
            Source(plan.source, plan.dataset, plan.sequence, plan.plugin, plan.ground_truth) for plan in plans
        )
        self._job = Job(sources, out.absolute(), Path.cwd(), token=uuid.uuid4().hex)
        self._closing = ExitStack()
        self._local: list[pool.Worker] = []
        self._cluster: Cluster | None = None
        self._truths: dict[tuple[int, str], bytes] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def start(self, most: int | None, runs_networks: bool) -> None:
        """Start up to `most` processes, unless some have been started. They load while this one goes on.

        By default networks get the machine to themselves, since their times are part of a study's result.
        """
        if self._local or self.resources.scheduler:
            return
        jobs = self.resources.jobs
        if jobs is None:
            jobs = 1 if runs_networks else threads()
        self._local = self._closing.enter_context(pool.started(self._job, min(jobs, most or jobs)))

    def run(self, tasks: list[AnyTask], quiet: bool = False) -> Generator[tuple[AnyTask, object], None, None]:
        """Each task with its answer or its `Failure`, as they finish. If `quiet`, their warnings are dropped."""
        for task in tasks:
            if (task.source, task.sequence) not in self._truths:
                truth = self._grids[task.source].truths.get(task.sequence)
                self._truths[task.source, task.sequence] = cloudpickle.dumps(truth)
        with closing(self._replies(tasks)) as replies:
            for task, reply in replies:
                if not quiet:
                    self._relay(reply.warnings)
                yield task, reply.answer

    def _replies(self, tasks: list[AnyTask]) -> pool.Replies[AnyTask]:
        if not self.resources.scheduler:
            return pool.run_here(self._local, tasks, self._truths)
        if self._cluster is None:
            self._cluster = self._closing.enter_context(connected(self._job, self.resources.scheduler))
        return self._cluster.run(tasks, self._truths)
