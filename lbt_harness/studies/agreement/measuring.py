"""From a study's unscored runs to each setting's agreement and cost, and the cheapest that agrees enough."""

from collections.abc import Iterable
from dataclasses import replace
from statistics import fmean, stdev

from lbt_harness.report.grouping import grouped
from lbt_harness.setup.settings import Recipe
from lbt_harness.storage.records.agreement import Agreement, Measured, Setting
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.study import Axes
from lbt_harness.studies.agreement.commands import command_for
from lbt_harness.studies.agreement.costs import Costs
from lbt_harness.studies.agreement.matches import Matches, cell_of
from lbt_harness.studies.cell import Run
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.workers import Workers
from lbt_harness.verbs.outcomes import describe_request

DEFAULT_AGREEMENT = 80.0


def measure_agreement(grid: Grid, runs: list[RunRecord], workers: Workers) -> Agreement:
    """`runs` are those of the grid that have a finished cell. The grid's first is the densest."""
    required = grid.plan.agreement or DEFAULT_AGREEMENT
    planned = grouped(grid.runs, lambda run: _axes(grid, run))
    whole = [run for run in runs if len(run.config.sequences) == len(grid.sequences)]
    finished = {
        axes: phases
        for axes, phases in grouped(whole, lambda run: Axes.of(run.request)).items()
        if len(phases) == len(planned[axes])
    }
    costs = Costs(grid, whole)
    by_frames = costs.detector_time == "unknown"

    densest_axes = next(iter(planned))
    settings = []
    if densest_axes in finished:
        densest = finished[densest_axes][0]
        matches = Matches(grid, workers)
        matches.complete(densest, [run for phases in finished.values() for run in phases])
        measure = _Measure(densest, matches, costs)
        whole_cost = _cost(measure([densest], grid.sequences), by_frames)
        for axes, phases in finished.items():
            combined = measure(phases, grid.sequences)
            setting = Setting(
                axes=axes,
                combined=combined,
                cost=_cost(combined, by_frames) / whole_cost,
                command=command_for(grid, planned[axes][0].settings),
                sequences={name: measure(phases, [name]) for name in grid.sequences},
            )
            settings.append(setting)
    return Agreement(
        required=required,
        cost_unit="detected_frames" if by_frames else "seconds",
        detector_time=costs.detector_time,
        densest=settings[0] if settings else None,
        cheapest=_cheapest(settings, required),
        settings=settings,
    )


def _axes(grid: Grid, run: Run) -> Axes:
    recipe = Recipe(grid.registry, run.settings)
    request = describe_request(recipe, grid.dataset, grid.plan.source, grid.first_sequence)
    return Axes.of(replace(request, role=run.role))


def _cost(measured: Measured, by_frames: bool) -> float:
    if by_frames or measured.seconds is None:
        return measured.detected_frames
    return measured.seconds


def _cheapest(settings: list[Setting], required: float) -> Setting | None:
    """Agreement counts as it is shown, to one decimal place. Of equal costs, the highest agreement wins."""
    enough = [setting for setting in settings if round(setting.combined.agreement, 1) >= required]
    return min(enough, key=lambda setting: (setting.cost, -setting.combined.agreement), default=None)


class _Measure:
    def __init__(self, densest: RunRecord, matches: Matches, costs: Costs) -> None:
        self._densest = densest
        self._matches = matches
        self._costs = costs

    def __call__(self, phases: list[RunRecord], sequences: Iterable[str]) -> Measured:
        """Each phase is pooled over the sequences, and then the mean is taken."""
        from lbt_harness.scoring.pooling import figures, pool

        names = list(sequences)
        matches = [[self._matches[cell_of(run, name)] for name in names] for run in phases]
        on_all = [figures(pool(match.all_frames for match in of_phase)) for of_phase in matches]
        on_kept = [figures(pool(match.kept_frames for match in of_phase)) for of_phase in matches]
        agreements = [each.HOTA for each in on_all]

        costs = [self._costs.of(run, name) for run in phases for name in names]
        known = [cost.detect_seconds for cost in costs if cost.detect_seconds is not None]
        detect_seconds = sum(known) / len(phases) if len(known) == len(costs) else None
        other_seconds = sum(cost.other_seconds for cost in costs) / len(phases)
        rates = [rate for name in names if (rate := phases[0].config.sequences[name].sample.fps)]
        return Measured(
            agreement=fmean(agreements),
            agreement_deviation=stdev(agreements) if len(phases) > 1 else None,
            detection_agreement=fmean(each.DetA for each in on_all),
            association_agreement=fmean(each.AssA for each in on_all),
            kept_frames_agreement=fmean(each.HOTA for each in on_kept),
            tracks=sum(run.config.sequences[name].tracks for run in phases for name in names) / len(phases),
            achieved_fps=fmean(rates) if len(rates) == len(names) else None,
            frames=sum(self._densest.timing.sequences[name].frames for name in names),
            detected_frames=sum(cost.detected_frames for cost in costs) / len(phases),
            detect_seconds=detect_seconds,
            other_seconds=other_seconds,
            seconds=None if detect_seconds is None else detect_seconds + other_seconds,
        )
