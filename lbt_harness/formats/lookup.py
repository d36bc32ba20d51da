"""Finding one sequence's boxes in what the user named: a file, a file of several sequences, or a folder."""

from pathlib import Path
from weakref import WeakKeyDictionary

from lbt_harness.contracts import Sequence
from lbt_harness.errors import InputError, UsageError, first_few
from lbt_harness.files import file_name
from lbt_harness.formats import ultralytics
from lbt_harness.formats.box_files import FORMATS, SUFFIXES, BoxFile
from lbt_harness.formats.folders import TABLE_SUFFIXES, child, children, no_file, sequence_file

_last_opened: WeakKeyDictionary[Sequence, BoxFile] = WeakKeyDictionary()
"""The file that was last opened for a source, by its first sequence, so that it is parsed once for all sequences."""


def file_for(path: Path, name: str, what: str) -> Path:
    """In a folder, the file or the Ultralytics folder for the sequence `name`. `what` they hold is for the message."""
    if not path.is_dir():
        return path
    if found := sequence_file(path, name, SUFFIXES):
        return found
    for folder in (child(path, name), path):
        if folder and (found := ultralytics.labels_folder(folder)):
            return found
    if not children(path, TABLE_SUFFIXES) and not child(path, "data"):
        raise InputError(f"{path} has no {what} for {name}, such as {name}.txt; {FORMATS}")
    raise no_file(path, name, what)


def opened(path: Path, sequence: Sequence) -> BoxFile:
    """A file, or an Ultralytics folder, that is read for this sequence's source."""
    first = sequence.siblings[0] if sequence.siblings else sequence
    if first not in _last_opened or _last_opened[first].path != path:
        _last_opened[first] = BoxFile(path)
    return _last_opened[first]


def is_for(file: BoxFile, name: str) -> bool:
    """Whether it names that sequence: in its rows or, if they name none, by its own name."""
    return file.holds(name) or (len(file.names) < 2 and file.path.stem in (name, file_name(name)))


def boxes_for(path: Path, sequence: Sequence, what: str, chosen: int) -> BoxFile:
    """The boxes of `sequence`, which is one of so many that are `chosen`.

    A file of one sequence need not name it, unless several are chosen. It must not name another of the source's.
    """
    file = opened(file_for(path, sequence.name, what), sequence)
    if file.holds(sequence.name):
        return file.part(sequence.name)
    is_in_own_folder = path.is_dir() and file.path.is_relative_to(path / sequence.name)
    is_its_own = chosen < 2 or is_for(file, sequence.name) or is_in_own_folder
    is_of_another = any(file.holds(other.name) for other in sequence.siblings)
    if len(file.names) < 2 and is_its_own and not is_of_another:
        return file
    if file.names:
        raise InputError(
            f"{file.path} has {what} for {first_few(file.names)}, and none for {sequence.name}; "
            "choose sequences with --sequence, or name them alike"
        )
    raise UsageError(
        f"the source holds {chosen} sequences, and {path} has {what} for one; give a folder, or a --sequence"
    )
