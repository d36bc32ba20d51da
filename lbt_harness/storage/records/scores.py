"""A sequence's score as TrackEval gives it, and the figures that are reported."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import BeforeValidator

from lbt_harness.storage.records.base import INLINE, OPTIONAL, Json, Record
from lbt_harness.storage.records.sequence import ProtocolRecord

Raw = dict[str, Json]
"""TrackEval's own results, by metric. Its arrays are lists once they have been stored."""


@dataclass(frozen=True)
class ClassEvidence(Record):
    """What the boxes of one class of the results lie on."""

    called: str
    """As the user would write it in a class map."""
    claim: str
    """The class of the ground truth that it is scored as."""
    is_named: bool
    is_stated: bool
    """True if the user has said what it stands for, or there is nothing to say."""
    boxes: int
    matches: dict[str, int]
    """How many of the boxes lie on an object of each class of the ground truth."""


@dataclass(frozen=True)
class ClassScores(Record):
    """One sequence's scores for each class, in a form that lets every class be pooled over every sequence."""

    classes: dict[str, Raw | None]
    """Each class that either side has here, with None where its score is that of all objects."""
    other_classes: Raw
    """What any other class scores here."""
    labelled_classes: list[str]
    """Those with objects to score."""
    known_classes: list[str]
    """Those that the ground truth names, whether it has objects of them or not."""
    mapped_classes: list[str]
    """The targets of `--class-map`."""
    class_evidence: list[ClassEvidence]
    class_groups: dict[str, list[str]] = field(default_factory=dict)
    """The classes that the protocol also reports pooled, by the name of their group."""


@dataclass(frozen=True, kw_only=True)
class SequenceScore(Record):
    """It can be stored, and pooled with those of other sequences."""

    all: Raw
    """For the objects of all classes together."""
    by_class: ClassScores = field(metadata=INLINE)
    removed: dict[str, int]
    """The number of results that each rule of the protocol removed."""
    protocol: ProtocolRecord
    scored_frames: int
    notes: list[str]

    def of_class(self, name: str) -> Raw:
        if name not in self.by_class.classes:
            return self.by_class.other_classes
        return self.by_class.classes[name] or self.all

    def notes_after(self, earlier: list[str]) -> list[str]:
        """The `earlier` notes and then its own, each once."""
        return list(dict.fromkeys(earlier + self.notes))


@dataclass(frozen=True)
class Figures(Record):
    """Rates in percent, and counts."""

    HOTA: float
    DetA: float
    AssA: float
    MOTA: float
    MOTP: float
    IDF1: float
    FP: int
    FN: int
    IDSW: int
    Frag: int
    MT: int
    PT: int
    ML: int
    TP: int
    # Results of release 0.1.0 lack these five.
    DetRe: float | None = field(default=None, metadata=OPTIONAL)
    DetPr: float | None = field(default=None, metadata=OPTIONAL)
    AssRe: float | None = field(default=None, metadata=OPTIONAL)
    AssPr: float | None = field(default=None, metadata=OPTIONAL)
    LocA: float | None = field(default=None, metadata=OPTIONAL)
    removed: dict[str, int] | None = field(default=None, metadata=OPTIONAL)
    """For a single sequence, the number of results that each rule of the protocol removed."""


FiguresIfScored = Annotated[Figures | None, BeforeValidator(lambda figures: figures or None)]


@dataclass(frozen=True)
class Summary(Record):
    """Where there are no figures, the JSON has an empty object."""

    sequences: dict[str, FiguresIfScored]
    combined: FiguresIfScored
    classes: dict[str, Figures]
    """Empty unless the ground truth has several."""
    class_averaged: Figures | None = field(default=None, metadata=OPTIONAL)
    """Each rate is the mean over `classes`, and each count their sum."""
    detection_averaged: Figures | None = field(default=None, metadata=OPTIONAL)
    """The `classes` pooled, so that each weighs as much as it has boxes."""
    class_groups: dict[str, Figures] | None = field(default=None, metadata=OPTIONAL)
    """The same for each group of classes that the benchmark has."""

    def to_dict(self) -> Json:
        result = super().to_dict()
        result["sequences"] = {name: figures or {} for name, figures in result["sequences"].items()}
        result["combined"] = result["combined"] or {}
        return result
