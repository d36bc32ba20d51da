"""The match of each cell with the densest run. It is stored beside the cells, under a digest of both sets of tracks."""

import json
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from lbt_harness.contracts import Table
from lbt_harness.digests import digest
from lbt_harness.digests.code import Code
from lbt_harness.digests.objects import object_digest
from lbt_harness.errors import HarnessError, InputError
from lbt_harness.files import write_text
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.results import to_json, versions
from lbt_harness.studies.agreement.matching import Match, Matching
from lbt_harness.studies.cell import Failure
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.store import Store
from lbt_harness.studies.workers import Workers
from lbt_harness.support.progress import progress_bar

TASKS_AT_ONCE = 32
"""Each holds a run's tracks in memory."""


def cell_of(run: RunRecord, sequence: str) -> str:
    return str(run.config.sequences[sequence].cell)


class Matches:
    def __init__(self, grid: Grid, workers: Workers) -> None:
        self._grid = grid
        self._workers = workers
        self._store = Store(workers.out)
        self._code = [Code.of([Path(__file__).with_name("matching.py")]).digest, versions()]
        self._keys: dict[str, str] = {}
        """By the name of the cell."""
        self._found: dict[str, Match] = {}
        """By key."""

    def __getitem__(self, cell: str) -> Match:
        return self._found[self._keys[cell]]

    def complete(self, densest: RunRecord, runs: list[RunRecord]) -> None:
        """Have the workers compute those that are not stored."""
        if not any(record.tracks for record in densest.config.sequences.values()):
            raise InputError("the densest run found no track, so there is nothing to agree with")
        count = len({cell_of(run, name) for run in runs for name in self._grid.sequences})
        pending = self._pending(densest, runs)
        with progress_bar("Agreement", count, self._workers.resources.progress) as report:
            while tasks := list(islice(pending, TASKS_AT_ONCE)):
                self._workers.start(len(tasks), False)
                with closing(self._workers.run(tasks)) as answers:
                    for task, answer in answers:
                        self._keep(task, answer)
                        report(len(self._found))

    def _pending(self, densest: RunRecord, runs: list[RunRecord]) -> Iterator[Matching]:
        for name, sequence in self._grid.sequences.items():
            reference = self._store.tracks(cell_of(densest, name))
            frames = densest.request.settings.sample(sequence).indices
            common = [self._code, _digest(reference), object_digest(frames)]
            for run in runs:
                cell = cell_of(run, name)
                tracks = self._store.tracks(cell)
                kept = run.request.settings.sample(sequence).indices
                key = digest([common, _digest(tracks), object_digest(kept)])
                is_new = key not in self._keys.values()
                self._keys[cell] = key
                if is_new and not self._load(key):
                    yield Matching(self._grid.source, name, key, reference, frames, tracks, kept)

    def _load(self, key: str) -> bool:
        """False if the match is absent or damaged."""
        try:
            checksum, text = self._path(key).read_text("utf-8").split("\n", 1)
        except (OSError, ValueError):
            return False
        if checksum != digest([key, text]):
            return False
        self._found[key] = Match.from_dict(json.loads(text))
        return True

    def _keep(self, task: Matching, answer: object) -> None:
        if isinstance(answer, Failure):
            raise HarnessError(f"{task.sequence}: its agreement could not be computed: {answer.message}")
        assert isinstance(answer, Match)
        text = to_json(answer.to_dict())
        write_text(self._path(task.key), f"{digest([task.key, text])}\n{text}")
        self._found[task.key] = answer

    def _path(self, key: str) -> Path:
        return self._store.folder / "agreement" / f"{key}.txt"


def _digest(tracks: Table) -> str:
    return object_digest((tracks.frames, tracks.ids, tracks.boxes))
