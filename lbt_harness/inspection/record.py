"""What `inspect --json` prints, and what the page's tables are made from."""

from collections import defaultdict
from dataclasses import dataclass

from lbt_harness.storage.records.base import FORMAT, Record
from lbt_harness.storage.records.scores import Figures


@dataclass(frozen=True)
class InspectedRun(Record):
    name: str
    sequences: dict[str, Figures]
    combined: Figures
    scored_frames: dict[str, int]
    """By sequence."""
    events: dict[str, int]
    """How many rows of each kind it has in `events.csv`."""


@dataclass(frozen=True, kw_only=True)
class InspectRecord(Record):
    format: int = FORMAT
    page: str
    events: str
    """The path of `events.csv`."""
    only_class: str | None
    long_miss: float
    runs: list[InspectedRun]
    notes: list[str]


def worded(notes: dict[str, list[str]]) -> list[str]:
    """From each sequence's notes to sentences: each note once, after the sequences that it holds for."""
    holders = defaultdict(list)
    for name, own in notes.items():
        for note in own:
            holders[note].append(name)
    sentences = []
    for note, names in holders.items():
        subject = "all sequences" if len(names) == len(notes) > 1 else ", ".join(names)
        sentences.append(f"{subject}: {note}")
    return sentences
