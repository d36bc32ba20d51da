"""From what the user pointed at to a list of sequences."""

from collections import Counter
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

from lbt_harness.contracts import Context, Dataset, Sequence, Truth
from lbt_harness.errors import InputError, PluginError, UsageError, blame, suggest
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.options import Spec
from lbt_harness.setup.registry import Registry


def open_source(
    registry: Registry, source: Path | None, dataset: Spec | None, names: Collection[str] = ()
) -> tuple[Choice[Dataset], list[Sequence]]:
    """The data set plugin that reads `source`, and its sequences: all, or those that `names` match."""
    if source is not None:
        _require_exists(registry, source)
    if dataset or source is None:
        choice: Choice[Dataset] = registry.choose("dataset", dataset)
    else:
        choice = _recognise(registry, source)
    with blame(f"{choice} failed to read {source}"):
        sequences = choice.build(Context(registry=registry)).sequences(source)
    if not sequences:
        raise InputError(f"{choice} finds no sequence in {source}")
    siblings = tuple(sequences)
    for sequence in sequences:
        sequence.siblings = siblings
    return choice, _selected(sequences, names, source)


def _require_exists(registry: Registry, source: Path) -> None:
    if source.exists():
        return
    if any(entry.name == str(source) for entry in registry.entries("dataset")):
        raise UsageError(f"{source} does not exist; for the data set of that name, write --dataset {source}")
    raise UsageError(f"{source} does not exist")


def matching(pattern: str, names: Collection[str]) -> list[str]:
    """The names that a glob matches. A name that looks like a glob, such as `cam[1]`, stands for itself."""
    if pattern in names:
        return [pattern]
    matches = [name for name in names if fnmatchcase(name, pattern)]
    if not matches:
        raise UsageError(f"no sequence is called '{pattern}'; {suggest(pattern, names)}")
    return matches


def _selected(sequences: list[Sequence], names: Collection[str], source: Path | None) -> list[Sequence]:
    counts = Counter(sequence.name for sequence in sequences)
    if names:
        chosen = {name for pattern in names for name in matching(pattern, counts)}
        sequences = [sequence for sequence in sequences if sequence.name in chosen]
    for sequence in sequences:
        if counts[sequence.name] > 1:
            raise InputError(f"{source} holds several sequences called '{sequence.name}'; name one of its subfolders")
    return sequences


def _recognise(registry: Registry, source: Path) -> Choice[Dataset]:
    """Third parties are asked first, since they know their own layouts best."""
    for entry in sorted(registry.entries("dataset"), key=lambda entry: entry.is_built_in):
        try:
            choice = registry.choose("dataset", entry.name)
        except (PluginError, UsageError):  # It is broken or needs options, and says so when it is named.
            continue
        with blame(f"{choice} failed to read {source}"):
            if choice.build(Context(registry=registry)).recognises(source):
                return choice
    raise InputError(
        f"{source} is no known data set, video or folder of images; a sequence's folder holds det/det.txt, gt/gt.txt "
        "or img1/, and --dataset names another reader"
    )


def load_truth(sequence: Sequence) -> Truth | None:
    if truth := sequence.truth():
        truth.require_objects(sequence.name)
    return truth
