"""Gives points of the space their objective. Each value is stored as it comes, so a repeated search costs nothing."""

import json
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from lbt_harness.digests import digest
from lbt_harness.digests.code import Code
from lbt_harness.errors import HarnessError, UsageError
from lbt_harness.files import write_text
from lbt_harness.scoring.objective import Tally
from lbt_harness.setup.options import Metric
from lbt_harness.setup.settings import Recipe
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.studies.cell import Failure, sources
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.tuning.conditions import by_rate
from lbt_harness.studies.tuning.dimensions import Interval
from lbt_harness.studies.tuning.space import THRESHOLD, Values, applied
from lbt_harness.studies.tuning.trials import ScoreSurvey, TrialTask
from lbt_harness.studies.workers import Workers

FOLDER = "trials"

Answers = dict[tuple[int, str], list[Tally]]
"""One trial's tallies, by source and sequence."""


@dataclass(frozen=True)
class Trial:
    values: Values
    objective: float | None
    """None if it failed."""
    error: str | None = None


class Evaluation:
    def __init__(self, grids: list[Grid], defaults: list[RunRecord], metric: Metric, workers: Workers) -> None:
        """The runs of the `grids` differ in rate and phase alone, and `defaults` are those runs, completed.

        The names of their cells stand for the data, the plugins' code and every file that those read.
        """
        self._grids = grids
        self._metric = metric
        self._workers = workers
        self._recipe = Recipe(grids[0].registry, grids[0].runs[0].settings)
        self._code = sources([self._recipe.tracker])
        cells = [[record.cell for record in run.config.sequences.values()] for run in defaults]
        rates = [by_rate(run.settings for run in grid.runs) for grid in grids]
        self._key = digest([Code.of([Path(__file__)]).digest, cells, rates, metric])
        self.trials_run = 0

    def threshold_range(self) -> Interval | None:
        """From the detector's scores. None if they are all alike."""
        key = digest([self._key, THRESHOLD])
        bounds = self._stored(key)
        if not isinstance(bounds, list):
            bounds = self._surveyed(key)
            self._store(key, bounds)
        return Interval(*bounds) if bounds else None

    def trials(self, points: list[Values]) -> list[Trial]:
        keys = [digest([self._key, sorted(values.items())]) for values in points]
        outcomes: dict[str, float | str] = {}
        tasks = []
        for key, values in dict(zip(keys, points, strict=True)).items():
            if isinstance(stored := self._stored(key), float):
                outcomes[key] = stored
            elif refusal := self._refusal(values):
                outcomes[key] = refusal
            else:
                tasks += self._tasks(key, values)
                self.trials_run += 1
        if tasks:
            outcomes |= self._performed(tasks)
        return [_trial(values, outcomes[key]) for key, values in zip(keys, points, strict=True)]

    def _refusal(self, values: Values) -> str | None:
        """Why the tracker does not take these options together, if it does not."""
        try:
            Recipe(self._recipe.registry, applied(values, self._recipe.settings, self._recipe.tracker))
        except UsageError as error:
            return str(error)
        return None

    def _tasks(self, key: str, values: Values) -> list[TrialTask]:
        tasks = []
        for grid in self._grids:
            runs = [applied(values, run.settings, self._recipe.tracker) for run in grid.runs]
            recorded_threshold = None if THRESHOLD in values else runs[0].threshold
            for name in grid.sequences:
                task = TrialTask(grid.source, name, key, self._key, runs, recorded_threshold, self._metric, self._code)
                tasks.append(task)
        return tasks

    def _performed(self, tasks: list[TrialTask]) -> dict[str, float | str]:
        """By key, each trial's objective or its error. Errors are not stored, since they may be the machine's."""
        sequence_count = sum(len(grid.sequences) for grid in self._grids)
        answered: dict[str, Answers] = {task.key: {} for task in tasks}
        outcomes: dict[str, float | str] = {}
        with closing(self._workers.run(self._longest_first(tasks), quiet=True)) as answers:
            for task, answer in answers:
                if isinstance(answer, Failure):
                    write_text(self._workers.out / "logs" / f"{task.key}.log", answer.traceback or answer.message)
                    outcomes[task.key] = answer.message
                    continue
                assert isinstance(answer, list)
                answered[task.key][task.source, task.sequence] = answer
                if len(answered[task.key]) == sequence_count:
                    outcomes[task.key] = self._objective(answered[task.key])
                    self._store(task.key, outcomes[task.key])
        return outcomes

    def _longest_first(self, tasks: list[TrialTask]) -> list[TrialTask]:
        """So that no worker is left with a long sequence at the end of a batch, while the others wait."""
        boxes = {(grid.source, name): len(truth.table) for grid in self._grids for name, truth in grid.truths.items()}
        return sorted(tasks, key=lambda task: -boxes[task.source, task.sequence])

    def _objective(self, answers: Answers) -> float:
        """The mean over sources and rates. Sums are taken in one order, whichever answer came first."""
        by_condition = []
        for grid in self._grids:
            by_sequence = [answers[grid.source, name] for name in grid.sequences]
            by_run = [Tally.pooled(tallies).value(self._metric) for tallies in zip(*by_sequence, strict=True)]
            for places in by_rate(run.settings for run in grid.runs):
                by_condition.append(fmean(by_run[place] for place in places))
        return fmean(by_condition)

    def _surveyed(self, key: str) -> list[float]:
        tasks = []
        for grid in self._grids:
            runs = [run.settings for run in grid.runs]
            tasks += [ScoreSurvey(grid.source, name, key, self._key, runs, None) for name in grid.sequences]
        found = []
        with closing(self._workers.run(tasks, quiet=True)) as answers:
            for _, answer in answers:
                if isinstance(answer, Failure):
                    raise HarnessError(answer.message)
                if isinstance(answer, tuple):
                    found.append(answer)
        if not found:
            return []
        lowest, highest = zip(*found, strict=True)
        return [min(lowest), median(highest)]

    def _stored(self, key: str) -> object:
        """None if it is absent or damaged, so that it is computed again."""
        try:
            stored = json.loads(self._path(key).read_bytes())
        except (OSError, ValueError):
            return None
        return stored.get(key) if isinstance(stored, dict) else None

    def _store(self, key: str, value: object) -> None:
        write_text(self._path(key), json.dumps({key: value}))

    def _path(self, key: str) -> Path:
        return self._workers.out / FOLDER / f"{key}.json"


def _trial(values: Values, outcome: float | str) -> Trial:
    if isinstance(outcome, str):
        return Trial(values, None, error=outcome)
    return Trial(values, outcome)
