"""The search for one tracker's best setting.

Trials are proposed in batches of a fixed size, and their values go back to the sampler in the order of proposal. So the
search is the same with any number of workers, and a repeated one retraces its stored trials.
"""

import logging
from dataclasses import dataclass

from lbt_harness.errors import HarnessError, UsageError
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.options import Tuning
from lbt_harness.storage.records.tuning import SearchRecord
from lbt_harness.studies.tuning import samplers
from lbt_harness.studies.tuning.dimensions import Dimension
from lbt_harness.studies.tuning.evaluation import Evaluation, Trial
from lbt_harness.studies.tuning.space import THRESHOLD, Space
from lbt_harness.support.progress import progress_bar


@dataclass(frozen=True)
class Searched:
    trials: list[Trial]
    record: SearchRecord

    @property
    def best(self) -> Trial:
        return self.trials[self.record.best_trial]


def with_threshold(space: Space, evaluation: Evaluation) -> list[Dimension]:
    """The dimensions of `space`, and the threshold if it is open and the detector's scores differ."""
    interval = evaluation.threshold_range() if space.is_threshold_open else None
    if interval is None:
        return space.dimensions
    return [*space.dimensions, Dimension(THRESHOLD, interval, start=None, start_position=0)]


def search(
    tracker: Choice, dimensions: list[Dimension], evaluation: Evaluation, count: int, options: Tuning, progress: bool
) -> Searched:
    """Trial 0 has every dimension at its start."""
    name = options.sampler or samplers.suited(dimensions)
    batch = options.batch or samplers.BATCHES[name]
    if name == "cmaes" and (batch < samplers.SMALLEST_POPULATION or len(dimensions) < 2):
        raise UsageError(f"CMA-ES needs two options or more, and a --batch from {samplers.SMALLEST_POPULATION}")

    with progress_bar(f"Trials of {tracker.label}", count, progress) as report:
        trials = evaluation.trials([{each.name: each.start for each in dimensions}])
        sampler = samplers.started(name, dimensions, _value(trials[0]), options.seed, batch)
        while dimensions and len(trials) < count:
            proposed = sampler.ask(min(batch, count - len(trials)))
            finished = evaluation.trials([_values(dimensions, positions) for positions in proposed])
            sampler.tell([_value(trial) for trial in finished])
            trials += finished
            report(len(trials), f"best {options.metric} {max(map(_value, trials)):.1f}")

    record = SearchRecord(
        metric=options.metric,
        sampler=name,
        seed=options.seed,
        batch=batch,
        space=list(map(str, dimensions)),
        trials=len(trials),
        failed=_count_failures(tracker, trials),
        best_trial=max(range(len(trials)), key=lambda number: _value(trials[number])),
    )
    return Searched(trials, record)


def _values(dimensions: list[Dimension], positions: samplers.Positions) -> dict[str, object]:
    return {each.name: each.range.value(position) for each, position in zip(dimensions, positions, strict=True)}


def _value(trial: Trial) -> float:
    return samplers.FAILED if trial.objective is None else trial.objective


def _count_failures(tracker: Choice, trials: list[Trial]) -> int:
    """Warns of any, and stops if there is no setting to choose."""
    errors = [trial.error for trial in trials if trial.error]
    if len(errors) == len(trials):
        raise HarnessError(f"the trials of {tracker.label} failed: {errors[0]}")
    if errors:
        logging.getLogger(__name__).warning(
            "%d of %d trials of %s failed, the first with: %s", len(errors), len(trials), tracker.label, errors[0]
        )
    return len(errors)
