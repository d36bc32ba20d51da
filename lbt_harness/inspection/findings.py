"""All that is found on one sequence, for one run or two."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lbt_harness.contracts import Array, Sequence
from lbt_harness.inspection.differences import box_differences, shared_events
from lbt_harness.inspection.events import find_events
from lbt_harness.inspection.matching import Matching
from lbt_harness.inspection.timelines import Timelines
from lbt_harness.scoring.compared import Compared
from lbt_harness.scoring.fit.classes import Claims, truth_name
from lbt_harness.setup.sampling import NOMINAL_FPS
from lbt_harness.storage.records.scores import SequenceScore
from lbt_harness.storage.records.sequence import ScoredSequenceRecord
from lbt_harness.verbs.loading import Loaded


@dataclass(frozen=True)
class Scored:
    """One run on one sequence: its score, and the matches that the score counts."""

    record: ScoredSequenceRecord
    score: SequenceScore
    matching: Matching
    claims: Claims
    true_id_names: dict[int, str]
    track_id_names: dict[int, str]

    @classmethod
    def of(cls, loaded: Loaded, only_class: str | None) -> Self:
        compared = Compared()
        record, score = loaded.score(compared)
        sample = loaded.sample
        times = sample.times[sample.indices.searchsorted(compared.indices)]
        period = 1 / (sample.fps or NOMINAL_FPS / sample.stride)
        if len(times) > 1:
            period = float(np.median(np.diff(times)))
        parts = compared.parts(only_class)
        matching = Matching.of(parts, loaded.truth.protocol.iou, loaded.table, compared.indices, times, period)
        claims = Claims(loaded.sequence, loaded.class_names, loaded.options.class_map or {})
        return cls(record, score, matching, claims, loaded.truth.table.id_names, loaded.table.id_names)


@dataclass(frozen=True)
class Findings:
    sequence: Sequence
    runs: list[Scored]
    timelines: Timelines
    events: list[Array]
    """For each run."""
    shared: list[Array] | None
    """With two runs, a `Shared` for each event."""
    differences: Array | None
    """With two runs, a `Difference` for each row of the timelines."""

    @classmethod
    def of(cls, sequence: Sequence, runs: list[Scored], long_miss: float) -> Self:
        matchings = [run.matching for run in runs]
        timelines = Timelines.of(matchings)
        events = [find_events(matching, timelines.true_ids, long_miss) for matching in matchings]
        if len(runs) == 1:
            return cls(sequence, runs, timelines, events, shared=None, differences=None)
        shared = [shared_events(timelines, matchings, events, run) for run in (0, 1)]
        return cls(sequence, runs, timelines, events, shared, box_differences(timelines))

    @property
    def matchings(self) -> list[Matching]:
        return [run.matching for run in self.runs]

    def frames(self) -> tuple[Array, Array]:
        """The indices of the frames that some run is scored on, and their times."""
        frames, places = np.unique(np.concatenate([each.frames for each in self.matchings]), return_index=True)
        return frames, np.concatenate([each.times for each in self.matchings])[places]

    def true_ids(self) -> list[str]:
        """For each identity, its id as the labels write it."""
        return _written(self.timelines.true_ids, self.runs[0].true_id_names)

    def track_ids(self, run: int) -> list[str]:
        """For each track, its id as the results write it."""
        return _written(self.runs[run].matching.track_ids, self.runs[run].track_id_names)

    def class_name(self, run: int, number: int, is_true: bool) -> str:
        """That of a true box, or the one that a result claims."""
        if is_true:
            return truth_name(self.sequence, number)
        return self.runs[run].claims.claim(number)


def _written(ids: Array, names: dict[int, str]) -> list[str]:
    return [names.get(number, str(number)) for number in ids.tolist()]
