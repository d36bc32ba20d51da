"""From what the user pointed at to a list of sequences."""

from collections import Counter
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

from lbt_harness.contracts import Context, Dataset, Sequence, Truth
from lbt_harness.errors import InputError, PluginError, UsageError, blame, suggest
from lbt_harness.formats import ultralytics
from lbt_harness.formats.box_files import FORMATS
from lbt_harness.formats.folders import child
from lbt_harness.setup.address import without_secrets
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.labelled import with_labels
from lbt_harness.setup.options import Spec
from lbt_harness.setup.registry import Registry


def open_source(
    registry: Registry,
    source: Path | None,
    dataset: Spec | None,
    names: Collection[str] = (),
    ground_truth: Path | None = None,
) -> tuple[Choice[Dataset], list[Sequence]]:
    """The data set plugin that was named or else reads `source`, and the sequences: all, or those that `names` match.

    The labels in `ground_truth` take the place of the source's own. Without a source, they are the source.
    """
    for path in (source, ground_truth):
        if path is not None:
            _require_exists(registry, path)
    choice: Choice[Dataset] | None = registry.choose("dataset", dataset) if dataset else None
    if ground_truth is not None:
        return _open_with_labels(registry, source, choice, names, ground_truth)
    if choice is None:
        choice = _recognise(registry, source) if source else registry.choose("dataset", None)
    return choice, _selected(_sequences(registry, choice, source), names, source)


def _open_with_labels(
    registry: Registry, source: Path | None, named: Choice[Dataset] | None, names: Collection[str], ground_truth: Path
) -> tuple[Choice[Dataset], list[Sequence]]:
    """The reader that is `named` gives its options to the labels if it is theirs, and otherwise reads the source."""
    if not child(ground_truth, "gt"):  # The folder of an Ultralytics run also holds the footage, with boxes drawn in.
        ground_truth = ultralytics.labels_folder(ground_truth) or ground_truth
    labels_reader = _recognise(registry, ground_truth)
    reader = named
    if named and named.entry.name == labels_reader.entry.name:
        labels_reader = named
        reader = None
    labels = _sequences(registry, labels_reader, ground_truth)
    is_their_own_source = source.samefile(ground_truth) if source else reader is None
    if is_their_own_source:
        return labels_reader, _selected(labels, names, ground_truth)
    if reader is None:
        assert source
        reader = _recognise(registry, source)
    if reader.entry.name == labels_reader.entry.name:
        reader = labels_reader
    sequences = _selected(_sequences(registry, reader, source), names, source)
    return named or reader, _selected(_as_siblings(with_labels(sequences, labels, ground_truth)), (), source)


def _sequences(registry: Registry, choice: Choice[Dataset], source: Path | None) -> list[Sequence]:
    with blame(f"{choice} failed to read {source}"):
        sequences = choice.build(Context(registry=registry)).sequences(source)
    if not sequences:
        raise InputError(f"{choice} finds no sequence in {source}")
    return _as_siblings(sequences)


def _as_siblings(sequences: list[Sequence]) -> list[Sequence]:
    siblings = tuple(sequences)
    for sequence in sequences:
        sequence.siblings = siblings
        sequence.chosen = len(siblings)
    return sequences


def _require_exists(registry: Registry, source: Path) -> None:
    if source.exists():
        return
    if without_secrets(str(source)) != str(source):
        shown = without_secrets(str(source))
        raise UsageError(f"{shown} is no file; only 'run --live' reads a URL, such as rtsp://HOST/PATH")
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
        sequence.chosen = len(sequences)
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
        f"or img1/, and --dataset names another reader; {FORMATS}"
    )


def load_truth(sequence: Sequence) -> Truth | None:
    if truth := sequence.truth():
        truth.require_objects(sequence.name)
    return truth
