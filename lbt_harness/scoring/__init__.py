"""`score`: results from any tool against ground truth, by TrackEval."""

import time
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from lbt_harness.choice import Spec
from lbt_harness.contracts import Array, Sequence, Table, Truth
from lbt_harness.errors import InputError, UsageError
from lbt_harness.formats import mot
from lbt_harness.formats.folders import results_file
from lbt_harness.progress import progress_bar
from lbt_harness.registry import Registry
from lbt_harness.results import FORMAT, Result, versions
from lbt_harness.sampling import Sampling
from lbt_harness.sources import open_source

Rows = str | PathLike[str] | Array


def score(
    ground_truth: Rows,
    results: Rows,
    *,
    dataset: Spec | None = None,
    sequence: Iterable[str] = (),
    first_frame: int = 1,
    plugin: Iterable[Path | str] = (),
    progress: bool = False,
    **sampling: Any,
) -> Result:
    """Score a result file, a folder of them, or an array of MOTChallenge rows, against a data set, a file or an array.

    `fps`, `stride`, `phase`, `frames` and `source_fps` choose frames as for `run`; both sides are cut to them.
    `first_frame` is the number of the results' first frame.
    """
    start, chosen = time.perf_counter(), Sampling.parse(sampling, "score")
    if isinstance(ground_truth, str | PathLike):
        names = [sequence] if isinstance(sequence, str) else list(sequence)
        sequences = open_source(Registry(plugin), Path(ground_truth), dataset, names)[1]
    else:
        sequences = [_InMemory(ground_truth)]
    scores, records = {}, {}
    with progress_bar("Scoring", len(sequences), progress) as report:
        for each, rows in _paired(sequences, results):
            if (truth := each.truth()) is None:
                raise InputError(f"{each.name} has no ground truth; it belongs in gt/gt.txt")
            truth.require_objects(each.name)
            table = _read(rows, each, first_frame)
            each.length = max(each.length, int(table.frames.max(initial=0)) + 1)
            sample = chosen.sample(each)
            from lbt_harness.scoring.protocol import score_sequence  # Late, so that bad input is refused at once.

            scores[each.name] = score_sequence(each, truth, table, sample.indices)
            records[each.name] = sample.record() | {"protocol": scores[each.name]["protocol"]}
            report(len(scores))
    from lbt_harness.scoring.pooling import summarise

    config = chosen.model_dump(mode="json") | {"sequences": records, "versions": versions()}
    timing = {
        "frames": sum(record["frames"] for record in records.values()),
        "seconds": {"score": time.perf_counter() - start},
    }
    return Result(format=FORMAT, config=config, **summarise(scores), timing=timing)


class _InMemory(Sequence):
    name = "sequence"

    def __init__(self, rows: Array) -> None:
        extent = mot.Extent(option="rows with 1 added to their frames")
        self.table = mot.truth_from(mot.from_array(rows, "ground truth", extent), extent)
        self.length = int(self.table.frames.max(initial=0)) + 1

    def truth(self) -> Truth:
        return Truth(self.table)


def _paired(sequences: list[Sequence], results: Rows) -> list[tuple[Sequence, Path | Array]]:
    if not isinstance(results, str | PathLike):
        rows: Path | Array = results
    elif not (rows := Path(results)).exists():
        raise UsageError(f"{results} does not exist")
    elif rows.is_dir():
        return [(each, results_file(rows, each.name)) for each in sequences]
    elif len(sequences) > 1:
        sequences = [each for each in sequences if each.name == rows.stem] or sequences
    if len(sequences) > 1:
        raise UsageError(
            f"the ground truth holds {len(sequences)} sequences; give a folder of results, or a --sequence"
        )
    return [(sequences[0], rows)]


def _read(rows: Path | Array, sequence: Sequence, first_frame: int) -> Table:
    length = sequence.length if sequence.length_source else None
    extent = mot.Extent(length, sequence.length_source or "", first_frame, "--first-frame 0")
    return (
        mot.read_results(rows, extent)
        if isinstance(rows, Path)
        else mot.results_from(mot.from_array(rows, "results", extent), extent)
    )
