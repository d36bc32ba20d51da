"""One run's scores and events, gathered sequence by sequence."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from lbt_harness.contracts import Array
from lbt_harness.errors import UsageError, suggest
from lbt_harness.inspection.events import Kind
from lbt_harness.inspection.findings import Scored
from lbt_harness.inspection.record import InspectedRun
from lbt_harness.inspection.runs import Run
from lbt_harness.scoring.pooling import figures, pool, summarise
from lbt_harness.storage.records.scores import Figures, SequenceScore
from lbt_harness.storage.records.sequence import ScoredSequenceRecord


@dataclass
class Tally:
    run: Run
    scores: dict[str, SequenceScore] = field(default_factory=dict)
    records: dict[str, ScoredSequenceRecord] = field(default_factory=dict)
    events: Counter[int] = field(default_factory=Counter)
    """By kind."""

    def add(self, sequence: str, scored: Scored, events: Array) -> None:
        self.scores[sequence] = scored.score
        self.records[sequence] = scored.record
        self.events.update(events["kind"].tolist())

    def inspected(self, only_class: str | None) -> InspectedRun:
        summary = summarise(self.scores)
        sequences = {name: each for name, each in summary.sequences.items() if each}
        combined = summary.combined
        if only_class is not None:
            labelled = {name for score in self.scores.values() for name in score.by_class.labelled_classes}
            if only_class not in labelled:
                raise UsageError(f"--only-class: no '{only_class}' is scored here; {suggest(only_class, labelled)}")
            of_class = {name: score.of_class(only_class) for name, score in self.scores.items()}
            sequences = {name: figures(raw) for name, raw in of_class.items()}
            combined = figures(pool(of_class.values()))
        assert combined
        events = {kind.name.lower(): self.events[kind] for kind in Kind}
        scored_frames = {name: score.scored_frames for name, score in self.scores.items()}
        return InspectedRun(self.run.name, sequences, combined, scored_frames, events)

    def notes(self, sequence: str) -> Iterator[str]:
        yield from self.records[sequence].notes
        if saved := self._other_saved_figures(sequence):
            yield (
                f"the run itself counted IDSW {saved.IDSW}, Frag {saved.Frag}, FP {saved.FP} and FN {saved.FN}, "
                "on other labels or rules, or on boxes that were not yet rounded"
            )

    def _other_saved_figures(self, sequence: str) -> Figures | None:
        """Those that the run saved, if they are of as many frames and yet have other counts."""
        record = self.run.record
        saved = record and record.summary.sequences.get(sequence)
        if not record or not saved:
            return None
        if record.config.sequences[sequence].sample.frames != self.records[sequence].sample.frames:
            return None
        now = figures(self.scores[sequence].all)
        is_same = (saved.IDSW, saved.Frag, saved.FP, saved.FN) == (now.IDSW, now.Frag, now.FP, now.FN)
        return None if is_same else saved
