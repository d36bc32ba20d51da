"""What a sequence's figures were computed from, for a caller that goes on to show the single matches."""

from dataclasses import dataclass, field

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.scoring.pairs import Pairs


@dataclass
class Compared:
    """`score_sequence` fills it in, with the boxes that the protocol leaves."""

    indices: Array = field(default_factory=lambda: np.empty(0, np.int64))
    """The frames that are scored."""
    all: list[Pairs] = field(default_factory=list)
    """The score of all objects is that of these, pooled."""
    classes: dict[str, Pairs] = field(default_factory=dict)
    other_classes: list[Pairs] = field(default_factory=list)
    """The score of any other class is that of these, pooled."""

    def parts(self, class_name: str | None) -> list[Pairs]:
        """Those of one class's score or, with None, of the score of all objects."""
        if class_name is None:
            return self.all
        if class_name in self.classes:
            return [self.classes[class_name]]
        return self.other_classes
