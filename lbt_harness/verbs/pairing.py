"""Which sequences `score` and `inspect` take, and which file has the results of each."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path

from lbt_harness.contracts import Array, Sequence
from lbt_harness.errors import UsageError
from lbt_harness.formats.lookup import boxes_for, file_for, is_for, opened
from lbt_harness.scoring.saved import SavedRun
from lbt_harness.setup.address import without_secrets
from lbt_harness.setup.options import Spec
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sources import open_source
from lbt_harness.storage.run_folder import TIDY_TRACKS

Rows = str | PathLike[str] | Array


def open_ground_truth(
    registry: Registry,
    source: Path,
    ground_truth: Path | None,
    dataset: Spec | None,
    names: Collection[str],
    saved: SavedRun | None,
) -> list[Sequence]:
    """The sequences to score. For a `saved` run they are those that it tracked, with the labels that it was given."""
    if saved and ground_truth is None:
        source, ground_truth, dataset = saved.as_opened(source, dataset)
    _, sequences = open_source(registry, source, dataset, names, ground_truth)
    if saved is None:
        return sequences
    remembered = saved.settings.ground_truth
    if remembered and ground_truth is None and not any(each.truth() for each in sequences):
        _, sequences = open_source(registry, source, dataset or saved.reader, names, remembered)
    tracked = [each for each in sequences if each.name in saved.sequences]
    may_go_by_any_name = saved.is_named_whole and (source.is_file() or source == remembered)
    if not tracked and may_go_by_any_name and len(sequences) == len(saved.sequences) == 1:
        (sequences[0].name,) = saved.sequences
    return sequences if names else tracked or sequences


def pair_with_results(sequences: list[Sequence], results: Rows) -> list[tuple[Sequence, Path | Array]]:
    """Each sequence with its results. An array, or a file that names no sequences, can be for one sequence alone."""
    if not isinstance(results, str | PathLike):
        return [(_only(sequences), results)]
    path = Path(results)
    if not path.exists():
        raise UsageError(f"{without_secrets(str(results))} does not exist")
    if path.is_dir():
        paired = [(each, each.results_file(path) or file_for(path, each.name, "results")) for each in sequences]
        for each, found in paired:
            if found.is_dir():  # This stops unless Ultralytics' folder has the sequence's video.
                boxes_for(path, each, "results", len(sequences))
        return list(paired)
    if held := [each for each in sequences if each.results_file(path)]:
        return [(each, path) for each in held]
    of_that_name = [each for each in sequences if each.name == path.stem]
    if len(sequences) == 1 or of_that_name:
        return [(_only(of_that_name or sequences), path)]
    file = opened(path, sequences[0])
    is_of_a_run = path.name == TIDY_TRACKS and SavedRun.beside(path) is not None
    if len(file.names) > 1 or is_of_a_run:
        return [(each, path) for each in sequences]
    return [(_only([each for each in sequences if is_for(file, each.name)] or sequences), path)]


def _only(sequences: list[Sequence]) -> Sequence:
    if len(sequences) > 1:
        raise UsageError(
            f"the ground truth holds {len(sequences)} sequences; give a folder of results, or a --sequence"
        )
    return sequences[0]
