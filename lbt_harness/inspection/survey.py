"""Goes through the sequences, and keeps of each only what the page and `events.csv` need."""

from pathlib import Path

import numpy as np

from lbt_harness.contracts import Table
from lbt_harness.errors import UsageError
from lbt_harness.inspection import table
from lbt_harness.inspection.budget import Chapter, urgency
from lbt_harness.inspection.findings import Findings, Scored
from lbt_harness.inspection.options import InspectOptions
from lbt_harness.inspection.packing import packed
from lbt_harness.inspection.record import InspectRecord, worded
from lbt_harness.inspection.runs import Run
from lbt_harness.inspection.sources import Scene
from lbt_harness.inspection.tally import Tally


class Survey:
    def __init__(self, runs: list[Run], options: InspectOptions, notes: list[str]) -> None:
        self.options = options
        self.chapters: list[Chapter] = []
        self._tallies = [Tally(run) for run in runs]
        self._notes = notes
        self._texts = [table.header_text()]

    def add(self, scene: Scene) -> None:
        loaded = [entry.load(self.options) for entry in scene.entries]
        if not _are_same(loaded[0].truth.scored(), loaded[-1].truth.scored()):
            raise UsageError(
                f"{scene.name}: the two runs were scored against different labels or classes; "
                "pass --ground-truth PATH, or --dataset, to hold both against the same"
            )
        scored = [Scored.of(each, self.options.only_class) for each in loaded]
        findings = Findings.of(loaded[0].sequence, scored, self.options.long_miss)
        for tally, own, events in zip(self._tallies, scored, findings.events, strict=True):
            tally.add(scene.name, own, events)
        self._texts.append(table.events_text(findings, [tally.run.name for tally in self._tallies]))

        frames, _ = findings.frames()
        mistakes = sum(int(events["boxes"].sum()) for events in findings.events)
        self.chapters.append(
            Chapter(scene.name, mistakes, packed(findings), frames, urgency(frames, findings.events), scene.footage)
        )

    def events_csv(self) -> bytes:
        return "".join(self._texts).encode("utf-8", "replace")

    def record(self, page: Path, events: Path) -> InspectRecord:
        return InspectRecord(
            page=str(page),
            events=str(events),
            only_class=self.options.only_class,
            long_miss=self.options.long_miss,
            runs=[tally.inspected(self.options.only_class) for tally in self._tallies],
            notes=[*self._notes, *self._remarks(), *self._score_notes()],
        )

    def _remarks(self) -> list[str]:
        runs = [tally.run for tally in self._tallies]
        return [f"{run.name}: {remark}" for run in runs if run.record for remark in run.record.remarks]

    def _score_notes(self) -> list[str]:
        """A note names its run only if the other run lacks it."""
        names = [chapter.name for chapter in self.chapters]
        by_run = [worded({name: list(tally.notes(name)) for name in names}) for tally in self._tallies]
        common = [note for note in by_run[0] if note in by_run[-1]]
        notes = list(common)
        for tally, own in zip(self._tallies, by_run, strict=True):
            notes += [f"{tally.run.name} on {note}" for note in own if note not in common]
        return notes


def _are_same(first: Table, second: Table) -> bool:
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in ("frames", "ids", "boxes"))
