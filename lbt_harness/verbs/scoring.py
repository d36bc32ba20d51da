"""`score`: results from any tool against ground truth, by TrackEval."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from lbt_harness.contracts import Array, Sequence, Truth
from lbt_harness.errors import UsageError
from lbt_harness.formats import mot
from lbt_harness.scoring.options import ScoreOptions
from lbt_harness.scoring.saved import SavedRun
from lbt_harness.setup.choice import Spec
from lbt_harness.setup.registry import Registry
from lbt_harness.storage.records.base import FORMAT, INLINE, Record
from lbt_harness.storage.records.scores import Summary
from lbt_harness.storage.records.sequence import ScoredSequenceRecord
from lbt_harness.storage.records.timing import ScoreTiming
from lbt_harness.storage.results import Result, versions
from lbt_harness.support.progress import progress_bar
from lbt_harness.verbs.loading import load_results
from lbt_harness.verbs.pairing import Rows, open_ground_truth, pair_with_results


@dataclass(frozen=True, kw_only=True)
class ScoreConfig(Record):
    options: ScoreOptions = field(metadata=INLINE)
    sequences: dict[str, ScoredSequenceRecord]
    versions: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class ScoreRecord(Record):
    """What `score --json` prints."""

    format: int = FORMAT
    config: ScoreConfig
    summary: Summary = field(metadata=INLINE)
    timing: ScoreTiming


def score(
    source: Rows | None = None,
    results: Rows | None = None,
    *,
    ground_truth: Rows | None = None,
    dataset: Spec | None = None,
    sequence: Iterable[str] = (),
    plugin: Iterable[Path | str] = (),
    progress: bool = False,
    **options: Any,
) -> Result[ScoreRecord]:
    """Score a result file, a folder of them, or an array of MOTChallenge rows, against a data set, a file or an array.

    `source` has the ground truth, unless `ground_truth` names labels that lie apart from it; either will do alone.
    `options` are those of `lbt-harness score`, such as `split="val-half"`, `fps=5` or `first_frame=0`. A saved run is
    scored on the sequences and frames that it tracked.
    """
    start = time.perf_counter()
    if source is None:
        source = ground_truth
        ground_truth = None
    if source is None or results is None:
        raise UsageError("score needs ground truth and results")
    chosen = ScoreOptions.parse(options, "score")
    names = [sequence] if isinstance(sequence, str) else list(sequence)
    saved = SavedRun.beside(Path(results)) if isinstance(results, str | PathLike) else None
    if saved:
        chosen = saved.completed(chosen)
    if isinstance(source, str | PathLike) and isinstance(ground_truth, str | PathLike | None):
        labels = None if ground_truth is None else Path(ground_truth)
        sequences = open_ground_truth(Registry(plugin), Path(source), labels, dataset, names, saved)
    elif ground_truth is None and not isinstance(source, str | PathLike):
        sequences = [_InMemory(source)]
    else:
        raise UsageError("an array of ground truth stands alone; leave out the source")

    records = {}
    scores = {}
    paired = pair_with_results(sequences, results)
    with progress_bar("Scoring", len(paired), progress) as report:
        for each, rows in paired:
            records[each.name], scores[each.name] = load_results(each, rows, chosen, saved).score()
            report(len(scores))
    from lbt_harness.scoring.pooling import summarise

    summary = summarise(scores)
    config = ScoreConfig(options=chosen, sequences=records, versions=versions())
    frames = sum(record.sample.frames for record in records.values())
    timing = ScoreTiming(frames, seconds={"score": time.perf_counter() - start})
    return Result(ScoreRecord(config=config, summary=summary, timing=timing))


class _InMemory(Sequence):
    name = "sequence"

    def __init__(self, rows: Array) -> None:
        extent = mot.Extent(option="rows with 1 added to their frames")
        self.table = mot.truth_from(mot.from_array(rows, "ground truth", extent), extent)
        self.length = int(self.table.frames.max(initial=0)) + 1

    def truth(self) -> Truth:
        return Truth(self.table)
