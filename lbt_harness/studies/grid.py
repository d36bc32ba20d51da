"""A study's sequences and runs. All is checked before any is run."""

from collections.abc import Hashable, Iterable
from copy import copy
from dataclasses import replace
from functools import cached_property
from pickle import PicklingError
from typing import Self, cast

import cloudpickle

from lbt_harness.contracts import Capabilities, Detector, Sequence, Truth
from lbt_harness.errors import UsageError
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sampling import NOMINAL_FPS
from lbt_harness.setup.settings import Recipe, require_images
from lbt_harness.setup.sources import load_truth, open_source
from lbt_harness.studies.baseline import find_baseline
from lbt_harness.studies.cell import Cell, Run, chosen, may_need_images
from lbt_harness.studies.checkpoints import with_checkpoints
from lbt_harness.studies.combinations import Combinations
from lbt_harness.studies.plan import Plan
from lbt_harness.studies.watched import Watched


class Grid:
    def __init__(self, plan: Plan, source: int = 0) -> None:
        self.registry = Registry(plan.plugin)
        plan = with_checkpoints(plan, self.registry)
        self.plan = plan
        self.source = source
        """Its place among the sources of the command. A study has one."""
        self.dataset, found = open_source(self.registry, plan.source, plan.dataset, plan.sequence, plan.ground_truth)
        self.sequences = {sequence.name: sequence for sequence in found}
        self.runs = list(Combinations(plan, self.registry, found))
        self.baseline = find_baseline(plan, self.registry, self.runs)
        self._shared: dict[Hashable, object] = {}
        self._fitted: set[tuple[str, str]] = set()

    @property
    def first_sequence(self) -> Sequence:
        return next(iter(self.sequences.values()))

    @cached_property
    def labels(self) -> dict[str, Truth]:
        """The ground truth of the sequences that have some."""
        return {name: truth for name, sequence in self.sequences.items() if (truth := load_truth(sequence))}

    @cached_property
    def truths(self) -> dict[str, Truth]:
        """What cells are scored against. A study that measures agreement sets it to nothing."""
        for name in self.sequences:
            if name not in self.labels:
                raise UsageError(f"scoring needs ground truth, and {name} has none")
        return self.labels

    def part(self, names: Iterable[str], **timeline: object) -> Self:
        """The same grid on these sequences alone, and with another `split` or other `frames`. Nothing is read again."""
        part = copy(self)
        part.plan = self.plan.model_copy(update=timeline)
        part.sequences = {name: self.sequences[name] for name in names}
        part.truths = {name: self.truths[name] for name in part.sequences}
        part.runs = list(Combinations(part.plan, self.registry, list(part.sequences.values())))
        part._fitted = set()
        return part

    def with_runs(self, runs: list[Run]) -> Self:
        changed = copy(self)
        changed.runs = runs
        return changed

    def may_need_images(self, cells: list[Cell]) -> bool:
        return any(may_need_images(recipe, sequence) for recipe, sequence in self._recipes(cells))

    def check(self, cells: list[Cell]) -> None:
        """Make sure of images, of a supplier for each cue, and that stored detections fit the ground truth."""
        for recipe, sequence in self._recipes(cells):
            _require_sendable(recipe.detector(sequence))
            _require_images(chosen(recipe, sequence), sequence)
            self._require_cues(recipe, sequence)
            self._require_fit(recipe, sequence)
        self._shared.clear()  # A network that was loaded here would take the workers' memory.

    def _require_cues(self, recipe: Recipe, sequence: Sequence) -> None:
        choice = recipe.detector(sequence)
        try:
            _require_suppliers(recipe, sequence, choice.capabilities(sequence))
        except UsageError:
            if choice.entry.is_built_in:
                raise
            _require_suppliers(recipe, sequence, self.built_capabilities(recipe, sequence))

    def _require_fit(self, recipe: Recipe, sequence: Sequence) -> None:
        choice = recipe.detector(sequence)
        if self.plan.as_is or not choice.entry.plugin.replayed or (sequence.name, choice.label) in self._fitted:
            return
        from lbt_harness.scoring.fit import Subject, require_fit

        self._fitted.add((sequence.name, choice.label))
        detector, _ = self.build_detector(recipe, sequence)
        if detector.stored_boxes is not None and self.truths:
            kept = recipe.settings.sample(sequence).indices
            subject = Subject.detections(detector.stored_boxes, kept, recipe.settings)
            require_fit(sequence, self.truths[sequence.name], subject)

    def built_capabilities(self, recipe: Recipe, sequence: Sequence) -> Capabilities:
        """The detector's. One of another package may set `supplies` in its `__init__`."""
        detector, _ = self.build_detector(recipe, sequence)
        return Capabilities.of(detector, recipe.detector(sequence).options, sequence)

    def build_detector(self, recipe: Recipe, sequence: Sequence) -> tuple[Detector, set[str]]:
        """The detector as a run would build it, and what it took from the sequence."""
        sample = recipe.settings.sample(sequence)
        watched = Watched(sequence, self.truths.get(sequence.name))
        context = recipe.context(sequence, sample.fps or NOMINAL_FPS / sample.stride)
        context = replace(context, sequence=cast(Sequence, watched), shared=self._shared)
        return recipe.detector(sequence).build(context), watched.taken

    def _recipes(self, cells: list[Cell]) -> Iterable[tuple[Recipe, Sequence]]:
        """One for each sequence and combination of plugins."""
        recipes = {}
        for cell in cells:
            sequence = self.sequences[cell.sequence]
            recipe = Recipe(self.registry, cell.run.settings)
            labels = tuple(choice.label for choice in chosen(recipe, sequence))
            recipes[cell.sequence, labels] = recipe, sequence
        return recipes.values()


def _require_sendable(choice: Choice) -> None:
    """A function or class that was passed from Python goes to the workers with all that it holds."""
    if choice.entry.version:
        return
    try:
        cloudpickle.dumps(choice.entry.plugin)
    except (TypeError, PicklingError) as error:
        raise UsageError(
            f"{choice} cannot be sent to the workers ({error}); define it in a module that they can import"
        ) from error


def _require_images(choices: Iterable[Choice], sequence: Sequence) -> None:
    require_images([choice for choice in choices if choice.capabilities(sequence).needs_images], sequence)


def _require_suppliers(recipe: Recipe, sequence: Sequence, detector: Capabilities) -> None:
    _require_images(recipe.suppliers(detector.supplies, sequence), sequence)
