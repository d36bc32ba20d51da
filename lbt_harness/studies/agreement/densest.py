"""The run that stands in for ground truth: the first tracker and detector, detecting on every frame."""

from lbt_harness.errors import UsageError
from lbt_harness.setup.settings import Lbt, Recipe
from lbt_harness.studies.cell import Run
from lbt_harness.studies.grid import Grid

NEED_TRUTH = ("pr", "reference", "tune")
"""The options of a study that mean nothing without it."""


def lacks_truth(grid: Grid) -> bool:
    """Whether no sequence has ground truth, or `--agreement` sets it aside."""
    if grid.plan.agreement is not None or not grid.labels:
        return True
    if unlabelled := [name for name in grid.sequences if name not in grid.labels]:
        raise UsageError(
            f"some sequences have ground truth, and {unlabelled[0]} has none; choose with --sequence, "
            "or pass --agreement N to do without it"
        )
    if grid.plan.detector_seconds is not None:
        raise UsageError("--detector-seconds is for a study without ground truth; --agreement sets this one's aside")
    return False


def add_densest_run(grid: Grid) -> None:
    """It becomes the first run, so that it is the one to time the detector. No cell of the grid will be scored."""
    for option in NEED_TRUTH:
        if getattr(grid.plan, option):
            raise UsageError(f"--{option} needs ground truth, and this study measures agreement without it")
    grid.truths = {}
    # The controls at d=0 explain a gain in accuracy. Here they would only be settings that cost more than the densest.
    grid.runs = [run for run in grid.runs if run.role == "grid" or run.settings.lbt.d]
    first = _first_run(grid).settings
    undetected = {"lbt": Lbt(), "localizer": None, "phase": 0}
    densest = Run(first.model_copy(update={**undetected, "fps": None, "stride": None}))
    for run in grid.runs:
        same_plugins = (run.settings.tracker, run.settings.detector) == (first.tracker, first.detector)
        if same_plugins and run.settings.threshold == first.threshold and _detects_every_frame(grid, run):
            densest = run
            break
    grid.runs = [densest, *(run for run in grid.runs if run is not densest)]


def _first_run(grid: Grid) -> Run:
    """The first with the baseline, if there is one."""
    baseline = grid.baseline
    if baseline is None:
        return grid.runs[0]
    if baseline.kind == "localizer":
        raise UsageError("--baseline: the densest run has no localizer; name its tracker or its detector")
    for run in grid.runs:
        recipe = Recipe(grid.registry, run.settings)
        choice = recipe.tracker if baseline.kind == "tracker" else recipe.detector(grid.first_sequence)
        if choice.label == baseline.label:
            return run
    return grid.runs[0]


def _detects_every_frame(grid: Grid, run: Run) -> bool:
    strides = {run.settings.sample(sequence).stride for sequence in grid.sequences.values()}
    return run.settings.lbt.is_plain and strides == {1}
