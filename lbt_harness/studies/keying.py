"""A cell's key, and whether a stored cell still holds. The rule is that of `lbt_harness.setup.keys`."""

from pathlib import Path

from lbt_harness.contracts import Sequence
from lbt_harness.digests import digest, files_digest
from lbt_harness.digests.code import Code
from lbt_harness.digests.objects import object_digest
from lbt_harness.setup import keys
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.keys import Evidence
from lbt_harness.setup.settings import Recipe
from lbt_harness.storage.results import versions
from lbt_harness.studies.cell import Cell, Run, Sources, chosen, sources
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.store import CellRecord, Store
from lbt_harness.studies.watched import Contents

_KEYED_OTHERWISE = {"tracker", "detector", "localizer", "embedder", "dataset", "plugin", "device", "cache"}
_LABELS = {"ground_truth"}
"""They count by their content, wherever they lie."""
_RATES = {"fps", "stride", "phase"}
"""The frames that they keep stand for them, so rates that keep the same frames share their cells."""

Replay = tuple[str | None, Evidence]
"""A replayed detector's fingerprint, and evidence of what it took from the sequence."""


class Keys:
    def __init__(self, grid: Grid, remote: bool) -> None:
        self.grid = grid
        harness = Code.of([Path(__file__).with_name("bench.py")])
        self._base = [harness.digest, versions(), keys.identity(grid.dataset)]
        self._present = keys.Present(grid.registry.entry, grid.plan.device, remote)
        self._contents = {name: Contents(each, grid.dataset, grid.plan.source) for name, each in grid.sequences.items()}
        self._sequences = {name: self._sequence(each) for name, each in grid.sequences.items()}
        self._identities: dict[tuple[int, str], str] = {}
        self._sources: dict[tuple[int, ...], Sources] = {}
        self._replays: dict[tuple[str, str, frozenset[str]], Replay] = {}

    def cells(self, run: Run) -> list[Cell]:
        recipe = Recipe(self.grid.registry, run.settings)
        options = run.settings.model_dump(mode="json", exclude=_KEYED_OTHERWISE | _LABELS | _RATES)
        cells = []
        for name, sequence in self.grid.sequences.items():
            choices = chosen(recipe, sequence)
            sample = run.settings.sample(sequence)
            tracks_more_than_it_scores = run.role == "reference" and sample.stride > 1
            frames = [sample.stride, object_digest(sample.indices), tracks_more_than_it_scores]
            plugins = [self._identity(choice) for choice in choices]
            if preferred := recipe.preferred_embedder(sequence):
                plugins.append(f"if decoded, {preferred}")  # A cell that used it has its code among the evidence.
            # Without the cache, each cell pays for its own detections, and so has other seconds.
            reads_images = any(choice.capabilities(sequence).needs_images for choice in choices)
            cached = run.settings.cache or not reads_images
            replay = self._replay(recipe, sequence)
            key = digest([self._base, self._sequences[name], options, frames, plugins, cached, replay])
            cells.append(Cell(self.grid.source, name, key, run, self._code([*choices, self.grid.dataset])))
        return cells

    def stored(self, cell: Cell, store: Store) -> CellRecord | None:
        """The cell's record, if `store` has one that is whole and still holds."""
        for name in store.names(cell.key):
            record = store.record(name)
            if record is None:
                continue
            taken = record.evidence.sequence
            is_same_data = self._contents[cell.sequence].evidence(set(taken)) == taken
            if is_same_data and self._present.agrees(record.evidence.plugins):
                return record
        return None

    def _sequence(self, sequence: Sequence) -> str:
        """What the sequence says of itself. The first image counts since results are checked against its size."""
        first_path = sequence.image_path(sequence.start) if sequence.has_images else None
        first_image = files_digest([first_path]) if first_path else None
        frames = (sequence.start, sequence.length, bool(sequence.length_source), sequence.fps, sequence.times())
        images = (sequence.video, sequence.size, sequence.has_images, first_image)
        labels = (dict(sequence.class_names), self.grid.truths.get(sequence.name))
        return object_digest((sequence.name, frames, images, labels))

    def _replay(self, recipe: Recipe, sequence: Sequence) -> Replay | None:
        """A replayed detector is built here, since its fingerprint may depend on other sequences' files."""
        choice = recipe.detector(sequence)
        if not choice.entry.plugin.replayed:
            return None
        key = (sequence.name, self._identity(choice), recipe.tracker.capabilities(sequence).wanted)
        if key not in self._replays:
            detector, taken = self.grid.build_detector(recipe, sequence)
            self._replays[key] = (detector.fingerprint, self._contents[sequence.name].evidence(taken))
        return self._replays[key]

    def _identity(self, choice: Choice) -> str:
        key = id(choice.entry), choice.options.model_dump_json()
        if key not in self._identities:
            self._identities[key] = keys.identity(choice)
        return self._identities[key]

    def _code(self, choices: list[Choice]) -> Sources:
        key = tuple(id(choice.entry) for choice in choices)
        if key not in self._sources:
            self._sources[key] = sources(choices)
        return self._sources[key]
