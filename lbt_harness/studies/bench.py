"""Computes one cell. This module, with all that it imports, is the harness's part of a cell's key."""

from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from lbt_harness.contracts import Array, Context, Sequence, Table, Truth
from lbt_harness.digests import digest
from lbt_harness.errors import PluginError
from lbt_harness.pipeline.sequences import track_sequence
from lbt_harness.pipeline.tracked import Tracked
from lbt_harness.scoring.protocol import detector_counts
from lbt_harness.setup import keys
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.settings import Recipe, Settings
from lbt_harness.setup.sources import open_source
from lbt_harness.storage.records.sequence import SampleRecord
from lbt_harness.studies.cell import Cell, Finished, Job, Source, Sources, chosen, sources
from lbt_harness.studies.store import CellEvidence, CellRecord, DetectorCounts, packed
from lbt_harness.studies.watched import FILES, IMAGES, Contents, Watched
from lbt_harness.verbs.outcomes import Outcome, outcome_of

PERIODS = (1, 3, 7, 15, 31)
"""The values of d for which late boxes are counted."""


class Bench:
    """What a worker keeps of one source from cell to cell."""

    def __init__(self, job: Job, source: Source) -> None:
        self.job = job
        self.registry = Registry(source.plugin)
        self.dataset, found = open_source(
            self.registry, source.path, source.dataset, source.sequence, source.ground_truth
        )
        self.contents = {each.name: Contents(each, self.dataset, source.path) for each in found}
        self.lasting = Context()
        """Holds what plugins load once, and the list of those that were built."""

    def run(self, cell: Cell, truth: Truth | None) -> Finished:
        sequence = self.contents[cell.sequence].sequence
        recipe = self.recipe(cell.run.tracked_settings)
        keyed = chosen(recipe, sequence)
        require_same_code(cell.code, [*keyed, self.dataset])

        watched = Watched(sequence, truth)
        self.lasting.built.clear()
        tracked = track_sequence(recipe, cast(Sequence, watched))
        evidence = self._evidence(cell, keyed, watched.taken)
        name = f"{cell.key}-{digest(evidence.to_dict())[:16]}"

        sample = cell.run.settings.sample(sequence)  # A reference is scored on fewer frames than it tracked.
        scored = outcome_of(sequence, truth, tracked, sample.indices)
        outcome = Outcome(
            record=replace(scored.record, sample=SampleRecord.of(sample), cell=name),
            timing=replace(scored.timing, contended=self.job.contended),
            score=scored.score,
        )
        record = CellRecord(
            outcome=outcome,
            evidence=evidence,
            late=late_boxes(truth, sample.indices) if truth else {},
            detector=_detector_counts(truth, tracked) if truth else None,
        )
        return Finished(name, packed(record, tracked.table))

    def _evidence(self, cell: Cell, keyed: list[Choice], taken: set[str]) -> CellEvidence:
        """For the cell that has just been tracked. `taken` is what its plugins took from the sequence."""
        built = self.lasting.built
        plugins = keys.declared(built, cell.run.settings.device, keyed) | keys.observed(built)
        if taken & {IMAGES, FILES} and not self.dataset.entry.is_built_in:
            plugins |= keys.observed([self.dataset], known=self._footage)
        return CellEvidence(plugins=plugins, sequence=self.contents[cell.sequence].evidence(taken))

    def recipe(self, settings: Settings) -> Recipe:
        """With what this worker's plugins have loaded, and the study's own cache."""
        recipe = Recipe(self.registry, settings)
        recipe.shared = self.lasting.shared
        recipe.folder = self.job.out
        recipe.scratch = self.job.out / "cache"
        return recipe

    @cached_property
    def _footage(self) -> set[str]:
        """These count for their own sequences alone."""
        return {f"file {path.absolute()}" for each in self.contents.values() for path in each.footage()}


def require_same_code(code: Sources, choices: list[Choice]) -> None:
    for name, here in sources(choices).items():
        there = code.get(name, set())
        if here - there and there - here:  # Either side may merely have found a file that the other has not.
            raise PluginError(
                f"{name} has changed since the study began, or differs on this worker; repeat the command"
            )


def _detector_counts(truth: Truth, tracked: Tracked) -> DetectorCounts | None:
    if not tracked.passed:
        return None
    detected_indices = np.array([index for index, _ in tracked.passed])
    return DetectorCounts(**detector_counts(truth, Table.stack(tracked.passed), detected_indices))


def late_boxes(truth: Truth, indices: Array) -> dict[int, float]:
    """For each d, the boxes that no localizer could find, since their object entered after the last detection.

    An object waits from 0 to d frames for the next detection, each equally likely, and is missed until then.
    """
    rows = truth.counts(truth.table) & np.isin(truth.table.frames, indices)
    _, first_rows, lengths = np.unique(truth.table.ids[rows], return_index=True, return_counts=True)
    enters_later = truth.table.frames[rows][first_rows] > indices[0]
    late = {}
    for d in PERIODS:
        waits = np.arange(d + 1)
        missed = np.minimum(waits[:, None], lengths[enters_later])
        late[d] = float(missed.mean(axis=0).sum())
    return late
