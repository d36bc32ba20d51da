"""A sequence's ground truth, and the protocol by which its data set scores results against it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from lbt_harness.contracts.arrays import Array, Table
from lbt_harness.contracts.regions import mostly_inside
from lbt_harness.errors import InputError


@dataclass(frozen=True)
class Protocol:
    """The rules by which a data set is scored. These four fields are recorded with every score.

    Before scoring, results are matched to the `candidates` in each frame. Then the `removed_results` go, and so does
    the ground truth that is `ignored` or does not count. As they stand, those methods give MOTChallenge's rule for
    `distractors` and UA-DETRAC's for `Truth.ignored_regions`. A data set with other rules overrides them.
    """

    name: str = "plain"
    iou: float = 0.5
    """The overlap that CLEAR and Identity count as a match."""
    classes: tuple[int, ...] | None = None
    """The ground-truth classes that are scored. None scores all."""
    distractors: tuple[int, ...] = ()
    """Results that match ground truth of these classes are removed before scoring."""

    by_class: ClassVar[bool] = False
    """Whether the rules are applied anew for the score of each of the `classes`, to that class's results alone.

    The score of all objects is then that of the classes pooled, and results of other classes are passed over.
    """
    groups: ClassVar[Mapping[str, tuple[int, ...]]] = {}
    """Under rules by class, sets of classes that are also reported pooled, by name."""

    def __post_init__(self) -> None:
        if self.by_class and not self.classes:
            raise ValueError(f"the protocol {self.name} applies its rules by class, so it must list its classes")

    def counts(self, rows: Table) -> Array:
        """The mask of the ground truth that a tracker is asked to find."""
        wanted = rows.scores != 0
        if self.classes is not None:
            wanted &= np.isin(rows.classes, self.classes)
        return wanted

    def candidates(self, rows: Table, for_class: int | None) -> Array:
        """The mask of the ground truth that results are matched to. `for_class` is None for the score of all classes.

        It must hold what counts for that score, and whatever else can take a result out of it.
        """
        if for_class is not None:
            return np.isin(rows.classes, (for_class, *self.distractors))
        if self.distractors:
            return np.ones(len(rows), bool)
        return self.counts(rows)

    def ignored(self, comparison: "Comparison") -> Array:
        """The mask of `comparison.objects` that are left out for where they lie, though they count."""
        return mostly_inside(comparison.objects.boxes, comparison.truth.ignored_regions)

    def removed_results(self, comparison: "Comparison") -> dict[str, Array]:
        """For each rule, the mask of `comparison.results` that it removes. Its name is its key in `removed`."""
        is_distractor = np.isin(comparison.objects.classes, self.distractors)
        return {
            "distractors": comparison.matched_to(is_distractor),
            "ignored_regions": mostly_inside(comparison.results.boxes, comparison.truth.ignored_regions),
        }


@dataclass(frozen=True)
class Truth:
    table: Table
    """Every labelled box. A score of 0 marks a box that is to be ignored.

    What else a protocol needs goes here too: regions that change by frame as rows of a class that is not scored, and
    attributes such as occlusion as cues.
    """
    protocol: Protocol = Protocol()
    ignored_regions: Array = field(default_factory=lambda: np.empty((0, 4)))
    """Boxes that hold for every frame."""
    frames: range | None = None
    """The indices of the frames that were labelled, if the labels state them. No others are scored."""

    def counts(self, rows: Table) -> Array:
        """The mask of the rows that a tracker is asked to find."""
        return self.protocol.counts(rows)

    def scored(self) -> Table:
        return self.table[self.counts(self.table)]

    def require_objects(self, name: str) -> None:
        """Under rules by class, a sequence may have none: its false positives still count for each class."""
        if not self.protocol.by_class and not self.counts(self.table).any():
            raise InputError(
                f"{name}: no ground truth is left to score; it is all flagged 0 in column 7, or of unscored classes"
            )


@dataclass(frozen=True)
class Comparison:
    """What a protocol's rules look at: results beside ground truth, matched one to one at IoU 0.5 in each frame."""

    truth: Truth
    for_class: int | None
    """The class that is being scored, or None for all classes together."""
    objects: Table
    """The protocol's candidates, on the frames that are scored."""
    results: Table
    matched_to: Callable[[Array], Array]
    """From a mask of `objects` to the mask of the `results` that are matched to them."""

    def unmatched(self) -> Array:
        """The mask of the `results` that are matched to nothing."""
        return ~self.matched_to(np.ones(len(self.objects), bool))
