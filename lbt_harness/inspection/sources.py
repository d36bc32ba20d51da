"""The labels and images of each sequence: where the run found them, unless the user names other places."""

from dataclasses import dataclass
from pathlib import Path

from lbt_harness.contracts import Sequence
from lbt_harness.errors import InputError, UsageError
from lbt_harness.inspection.options import InspectOptions
from lbt_harness.inspection.runs import Entry, Run
from lbt_harness.setup.options import Spec
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sources import matching, open_source
from lbt_harness.storage.records.run import Request
from lbt_harness.verbs.pairing import open_ground_truth


@dataclass(frozen=True)
class Scene:
    """One sequence, with an entry for each run."""

    name: str
    entries: list[Entry]

    @property
    def footage(self) -> Sequence | None:
        return next((entry.sequence for entry in self.entries if entry.sequence.has_images), None)

    def files(self) -> list[Path]:
        results = [entry.rows for entry in self.entries if isinstance(entry.rows, Path)]
        return [*results, *(file for entry in self.entries for file in entry.sequence.files())]


def open_scenes(runs: list[Run], options: InspectOptions) -> tuple[list[Scene], list[str]]:
    """The labelled sequences that all the runs have, and notes on those that are left out."""
    registry = Registry(options.plugin)
    entries = []
    for run, other in zip(runs, reversed(runs), strict=True):
        sequences = _open(registry, _lender(run, other), options)
        entries.append({entry.sequence.name: entry for entry in run.entries(sequences)})
    names = [name for name in entries[0] if name in entries[-1]]
    if not names:
        listed = " and ".join(f"{run.name} has {', '.join(own)}" for run, own in zip(runs, entries, strict=True))
        raise UsageError(f"the runs have no sequence in common: {listed}")

    labelled = [name for name in names if entries[0][name].is_labelled()]
    if not labelled:
        raise InputError(f"{names[0]} has no labels, so nothing tells where a run fails; pass --ground-truth PATH")
    notes = []
    if unlabelled := [name for name in names if name not in labelled]:
        notes.append(f"left out, since they have no labels: {', '.join(unlabelled)}")
    if unshared := sorted(entries[0].keys() ^ entries[-1].keys()):
        notes.append(f"left out, since only one run has them: {', '.join(unshared)}")
    return [Scene(name, [own[name] for own in entries]) for name in labelled], notes


def _lender(run: Run, other: Run) -> Run:
    """The run whose source is used. Results from another tool, or a run whose source has gone, take the other's."""
    for each in (run, other):
        if each.record and not _is_gone(each.record.request.source):
            return each
    return run if run.record else other


def _is_gone(path: Path | str | None) -> bool:
    return path is not None and not Path(path).exists()


def _open(registry: Registry, run: Run, options: InspectOptions) -> list[Sequence]:
    saved = run.saved
    if run.record is None or saved is None:
        if not options.source and not options.ground_truth:
            raise UsageError(f"{run.path} is no saved run or study, so name its labels with --ground-truth PATH")
        return open_source(registry, options.source, options.dataset, options.sequence, options.ground_truth)[1]

    request = run.record.request
    names = [name for pattern in options.sequence for name in matching(pattern, saved.sequences)]
    if not names and request.settings.sequence:
        names = list(saved.sequences)
    labels = options.ground_truth or request.settings.ground_truth
    if not options.ground_truth and _is_gone(labels):
        raise InputError(f"the labels of {run.path} are no longer at {labels}; pass --ground-truth PATH")

    reader = options.dataset or saved.reader
    if options.source:
        source = options.source
    elif request.source is None:  # The data set generates its sequences.
        generated = open_source(registry, None, reader, names, labels)[1]
        return [each for each in generated if each.name in saved.sequences]
    elif not _is_gone(request.source):
        source = Path(request.source)
    elif labels:
        source = labels
        reader = options.dataset or _reader_of_labels(registry, labels, request, saved.reader)
    else:
        raise InputError(
            f"the source of {run.path} is no longer at {request.source}; "
            "pass --source PATH if it has moved, or --ground-truth PATH for its labels alone"
        )
    return open_ground_truth(registry, source, labels, reader, names, saved)


def _reader_of_labels(registry: Registry, labels: Path, request: Request, reader: Spec | None) -> Spec | None:
    """The run's `reader` with its options, such as the protocol, if these labels are of its kind."""
    recognised, _ = open_source(registry, labels, None)
    return reader if recognised.entry.name == request.dataset.name else None
