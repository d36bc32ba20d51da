"""Propose trials a batch at a time, as positions from 0 to 1. With one seed, equal values get equal proposals."""

from typing import Protocol

import numpy as np

from lbt_harness.studies.tuning.dimensions import Choices, Dimension

Positions = list[float]

MOST_TPE_DIMENSIONS = 10
"""In more, a few hundred trials cannot cover the space, and are better spent near the defaults."""
BATCHES = {"tpe": 4, "random": 16, "cmaes": 16}
"""How many trials are proposed before any of them is known. For CMA-ES, that is its population."""
SMALLEST_POPULATION = 4
FIRST_STEP = 0.15
"""CMA-ES's initial standard deviation, as a share of each range."""
FAILED = -1e9
"""The value of a trial that failed, which steers the search away from it."""


class Sampler(Protocol):
    def ask(self, count: int) -> list[Positions]: ...

    def tell(self, values: list[float]) -> None:
        """The objective of each trial of the last batch, in order."""


def suited(dimensions: list[Dimension]) -> str:
    return "tpe" if len(dimensions) <= MOST_TPE_DIMENSIONS else "cmaes"


def started(name: str, dimensions: list[Dimension], first_value: float, seed: int, batch: int) -> Sampler:
    """`first_value` is the objective where each dimension has its `start`."""
    if name == "cmaes":
        return _CmaEs(dimensions, seed, batch)
    return _Optuna(name, dimensions, first_value, seed)


def _start(dimensions: list[Dimension]) -> Positions:
    return [each.start_position for each in dimensions]


class _Optuna:
    def __init__(self, name: str, dimensions: list[Dimension], first_value: float, seed: int) -> None:
        import optuna

        self._distributions: dict[str, optuna.distributions.BaseDistribution] = {}
        for each in dimensions:
            if isinstance(each.range, Choices):
                positions = [each.range.position(value) for value in each.range.values]
                self._distributions[each.name] = optuna.distributions.CategoricalDistribution(positions)
            else:
                self._distributions[each.name] = optuna.distributions.FloatDistribution(0, 1)

        kind = optuna.samplers.TPESampler if name == "tpe" else optuna.samplers.RandomSampler
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # It would announce the study.
        self._study = optuna.create_study(direction="maximize", sampler=kind(seed=seed))
        optuna.logging.set_verbosity(verbosity)

        start = dict(zip(self._distributions, _start(dimensions), strict=True))
        self._study.add_trial(optuna.create_trial(params=start, distributions=self._distributions, value=first_value))
        self._asked: list[optuna.Trial] = []

    def ask(self, count: int) -> list[Positions]:
        self._asked = [self._study.ask(self._distributions) for _ in range(count)]
        return [[trial.params[name] for name in self._distributions] for trial in self._asked]

    def tell(self, values: list[float]) -> None:
        for trial, value in zip(self._asked, values, strict=True):
            self._study.tell(trial, value)


class _CmaEs:
    """The library behind Optuna's `CmaEsSampler`, used directly, since that is losing its option for a start."""

    def __init__(self, dimensions: list[Dimension], seed: int, population: int) -> None:
        from cmaes import CMA

        bounds = np.tile([0.0, 1.0], (len(dimensions), 1))
        start = np.array(_start(dimensions), float)
        # A draw past a bound is clipped, and not drawn again, so that the ends of a range can be reached.
        self._optimizer = CMA(start, FIRST_STEP, bounds, n_max_resampling=0, seed=seed, population_size=population)
        self._asked: list[np.ndarray] = []

    def ask(self, count: int) -> list[Positions]:
        self._asked = [self._optimizer.ask() for _ in range(count)]
        return [point.tolist() for point in self._asked]

    def tell(self, values: list[float]) -> None:
        if len(values) == self._optimizer.population_size:  # The last batch may be short.
            self._optimizer.tell([(point, -value) for point, value in zip(self._asked, values, strict=True)])
