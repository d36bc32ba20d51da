"""Gathers saved runs into one zip."""

import logging
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from lbt_harness.contracts import Array
from lbt_harness.errors import HarnessError, InputError, UsageError, first_few
from lbt_harness.exporting import benchmarks, detrac, motchallenge
from lbt_harness.exporting.notes import mixed_trackers, shortfalls
from lbt_harness.exporting.saved import SavedFolder, SavedRun, SavedSequence, read_folder
from lbt_harness.files import atomic, file_name
from lbt_harness.formats.mot import plain_text
from lbt_harness.report.grouping import AXES, Position, varying
from lbt_harness.report.wording import without_own_detector
from lbt_harness.storage.outputs import claimed_file, require_no_inputs
from lbt_harness.storage.records.study import Axes

Places = dict[str, dict[str, SavedSequence]]
"""The sequences in each folder of the zip, by name."""

FORMATS = ("motchallenge", "detrac", *benchmarks.FORMATS)
_READ = ("run.json", "results.json", "data/*.txt", "cells/*")


def export(
    folder: str | PathLike[str],
    *others: str | PathLike[str],
    out: str | PathLike[str],
    format: str | None = None,
    private: bool = False,
    source: str | PathLike[str] | None = None,
    anyway: bool = False,
    overwrite: bool = False,
) -> None:
    """Write the tracks in `folder`, and in the `others`, as one zip. Each of a study's runs gets a folder in it.

    `format` is by default that of the benchmark that was tracked, and otherwise `motchallenge`.
    `private` says that the detections are not the benchmark's own. `source` is where UA-DETRAC's labels lie, if they
    have moved since the run. `anyway` packs what a server would refuse. Whatever the zip lacks is logged as a warning.
    """
    out = Path(out)
    if format is not None and format not in FORMATS:
        raise UsageError(f"there is no format '{format}'; choose one of {', '.join(FORMATS)}")
    folders = [read_folder(Path(each)) for each in (folder, *others)]
    format = format or _default_format(folders)
    read = (path for each in folders for pattern in _READ for path in each.path.glob(pattern))
    require_no_inputs([out], read)
    places = _places(folders, by_threshold=format == "detrac")
    notes = [note for each in folders for note in shortfalls(each)]
    notes += mixed_trackers(folders)
    with (
        claimed_file(out, overwrite),
        atomic(out) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        if format == "detrac":
            regions, remarks = _ignored_regions(folders, Path(source) if source else None, anyway)
            _write_detrac(archive, places, regions)
        elif format in benchmarks.FORMATS:
            remarks = _write_benchmark(archive, places, format, anyway)
        else:
            remarks = _write_motchallenge(archive, places, private, anyway)
    for note in dict.fromkeys(notes + remarks):
        logging.getLogger(__name__).warning("%s", note)


def _default_format(folders: list[SavedFolder]) -> str:
    readers = {sequence.reader for folder in folders for run in folder.runs for sequence in run.sequences}
    formats = {reader if reader in benchmarks.FORMATS else "motchallenge" for reader in readers}
    if len(formats) > 1:
        raise UsageError(f"the folders take the formats {' and '.join(sorted(formats))}; choose one with --format")
    return formats.pop()


def _places(folders: list[SavedFolder], by_threshold: bool) -> Places:
    places: Places = defaultdict(dict)
    for folder in folders:
        for run, place in _placed(folder.runs, by_threshold):
            for sequence in run.sequences:
                if earlier := places[place].get(sequence.name):
                    raise UsageError(f"{earlier.folder} and {folder.path} both hold {sequence.name}; export them apart")
                places[place][sequence.name] = sequence
    return places


def _placed(runs: list[SavedRun], by_threshold: bool) -> Iterator[tuple[SavedRun, str]]:
    """A folder named for what tells each run from the others. UA-DETRAC has one more for each threshold."""
    positions: list[Position] = []
    repeats: Counter[tuple[Axes, int]] = Counter()
    for run in runs:
        repeats[run.axes, run.phase] += 1  # A grid may name the same run twice.
        positions.append({**run.axes.by_name(), "phase": run.phase, "repeat": repeats[run.axes, run.phase]})
    axes = varying(positions, (*AXES, "phase", "repeat"))
    if by_threshold and "threshold" in axes:
        axes.remove("threshold")
    for run, position in zip(runs, positions, strict=True):
        place = ""
        if axes:
            parts = [f"{axis}={position[axis]}" for axis in without_own_detector(position, axes)]
            place += file_name(",".join(parts)) + "/"
        if by_threshold:
            place += file_name(str(run.axes.threshold or 0.0)) + "/"
        yield run, place


def _write_motchallenge(archive: zipfile.ZipFile, places: Places, private: bool, anyway: bool) -> list[str]:
    notes = []
    for place, sequences in places.items():
        files, remarks = motchallenge.lay_out(sequences, private=private, anyway=anyway)
        notes += remarks
        for path, sequence in sorted(files.items()):
            archive.writestr(place + path, plain_text(sequence.tracks()))
    return notes


def _write_benchmark(archive: zipfile.ZipFile, places: Places, name: str, anyway: bool) -> list[str]:
    format = benchmarks.FORMATS[name]
    notes: list[str] = []
    left_out = []
    for place, sequences in places.items():
        notes += benchmarks.shortfalls(name, sequences, anyway)
        for sequence in sequences.values():
            table, classes = format.tracks(sequence)
            left_out += classes
            archive.writestr(place + file_name(sequence.name) + format.suffix, format.text(table, sequence))
    if left_out:
        notes.append(f"Tracks of classes that {format.benchmark} lacks are left out: {first_few(left_out)}.")
    return notes


def _ignored_regions(
    folders: list[SavedFolder], source: Path | None, anyway: bool
) -> tuple[dict[str, Array], list[str]]:
    regions: dict[str, Array] = {}
    notes = []
    for folder in folders:
        try:
            regions |= detrac.ignored_regions(folder, source)
        except HarnessError as error:
            cause = f"{folder.path}: boxes in UA-DETRAC's ignored regions cannot be dropped, since {error}"
            if not anyway:
                raise InputError(f"{cause}; name the data set with --source, or pass --anyway") from error
            notes.append(f"{cause}. A scorer will count them as false.")
    return regions, notes


def _write_detrac(archive: zipfile.ZipFile, places: Places, regions: dict[str, Array]) -> None:
    for place, sequences in places.items():
        for name, sequence in sequences.items():
            for suffix, text in detrac.files(sequence, regions.get(name)):
                archive.writestr(f"{place}{file_name(name)}{suffix}", text)
