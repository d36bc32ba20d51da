"""Which class of the ground truth each result claims. Classes meet by name, and otherwise by number."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lbt_harness.contracts import NO_CLASS, Array, Sequence
from lbt_harness.formats.synonyms import among
from lbt_harness.storage.records.scores import ClassEvidence

NONE = "none"
"""What a class map gives, in place of a class, for a box of no class in particular."""
DROP = "drop"
"""The same for a box that is not scored."""


def truth_name(sequence: Sequence, number: int) -> str:
    """Labels without a class, in a data set of one class, are of that class."""
    if number == NO_CLASS and len(sequence.class_names) == 1:
        (number,) = sequence.class_names
    return sequence.class_names.get(number, str(number)).lower()


@dataclass(frozen=True)
class Claims:
    """What the class numbers of one sequence's results stand for."""

    sequence: Sequence
    names: Mapping[int, str]
    """The detector's own names, if it has any."""
    class_map: Mapping[str, str]

    def called(self, number: int) -> str:
        """As the user would write it in a class map."""
        return self.names.get(number, str(number)).lower()

    def mapped(self, number: int) -> str | None:
        target = self.class_map.get(self.called(number), self.class_map.get(str(number)))
        return self._resolved(target) if target else target

    def claim(self, number: int) -> str:
        """The name of a class, `NONE` or `DROP`."""
        if target := self.mapped(number):
            return target
        if number == NO_CLASS:
            return NONE
        if number in self.names:  # A name says nothing of ground truth that has only numbers.
            true_names = [name.lower() for name in self.sequence.class_names.values()]
            return among(self.called(number), true_names) if true_names else NONE
        name = truth_name(self.sequence, number)
        is_given_to_another = name in self.targets()
        return f"unmapped {number}" if is_given_to_another else name

    def targets(self) -> set[str]:
        return {self._resolved(target) for target in self.class_map.values()} - {NONE, DROP}

    def claiming(self, classes: Array, name: str) -> Array:
        """The mask of the `classes` that claim `name`."""
        return np.isin(classes, [number for number in np.unique(classes).tolist() if self.claim(number) == name])

    def unreachable(self, wanted: list[str], classes: Array) -> list[str]:
        """A note for the `wanted` classes that no result can claim."""
        numbers = {*self.names, *np.unique(classes).tolist()}
        claims = {self.claim(number) for number in numbers}
        missing = ", ".join(f"'{name}'" for name in wanted if name not in claims)
        is_one_unnamed_class = len(wanted) == 1 and wanted[0].lstrip("-").isdecimal()
        if self.names and is_one_unnamed_class:
            return []
        if self.names and not self.sequence.class_names and not self.class_map and len(wanted) > 1:
            return ["the ground truth does not name its classes, so each box counts for the class that it matches"]
        if not missing or not claims or NONE in claims:
            return []
        if self.names:
            return [f"the detector cannot produce the class {missing}"]
        if len(wanted) > 1:
            return [f"no result has the class {missing}"]
        return []

    def _resolved(self, target: str) -> str:
        return truth_name(self.sequence, int(target)) if target.isdecimal() else target

    def evidence(self, classes: Array, matched_classes: Array, true_classes: Array) -> list[ClassEvidence]:
        """From the class of every result, and the two classes of each result that lies on an object."""
        matches = Counter(zip(matched_classes.tolist(), true_classes.tolist(), strict=True))
        numbers, counts = np.unique(classes, return_counts=True)
        found = []
        for number, boxes in zip(numbers.tolist(), counts.tolist(), strict=True):
            own = {
                truth_name(self.sequence, true): count for (given, true), count in matches.items() if given == number
            }
            is_named = number in self.names
            is_stated = number == NO_CLASS or self.mapped(number) is not None
            found.append(ClassEvidence(self.called(number), self.claim(number), is_named, is_stated, boxes, own))
        return found
