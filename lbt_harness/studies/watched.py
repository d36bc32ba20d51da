"""A sequence that notes what plugins take from it, so that a cell depends on that and on no other file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lbt_harness.contracts import Array, Sequence, Table, Truth
from lbt_harness.digests import files_digest
from lbt_harness.digests.objects import object_digest
from lbt_harness.errors import HarnessError, blame
from lbt_harness.formats.folders import TABLE_SUFFIXES
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.keys import Evidence

IMAGES = "images"
FILES = "files"
_DETECTIONS = "detections "
_DESCRIPTION = {*Sequence.__annotations__, "half", "times"}
"""What a sequence says of itself is in every key."""


class Watched:
    """Stands in for `sequence`. Its ground truth is given, so that it is read once in a study."""

    def __init__(self, sequence: Sequence, truth: Truth | None) -> None:
        self.__sequence = sequence
        self.__truth = truth
        self.taken: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        if name not in _DESCRIPTION:  # Nothing is known of where the rest comes from.
            self.taken.add(FILES)
        return getattr(self.__sequence, name)

    def __eq__(self, other: object) -> bool:
        if type(other) is Watched:
            other = other.__sequence
        return self.__sequence == other

    def __hash__(self) -> int:
        return hash(self.__sequence)

    @property
    def siblings(self) -> tuple["Sequence | Watched", ...]:
        return tuple(self if each is self.__sequence else each for each in self.__sequence.siblings)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """A plugin may ask whether the sequence is of its own data set's class."""
        return type(self.__sequence)

    def truth(self) -> Truth | None:
        return self.__truth

    def detections(self, name: str | None = None) -> Table:
        self.taken.add(_DETECTIONS + (name or ""))
        return self.__sequence.detections(name)

    def images(self, indices: Array) -> Iterator[Array]:
        self.taken.add(IMAGES)
        return self.__sequence.images(indices)

    def image_path(self, index: int) -> Path | None:
        self.taken.add(IMAGES)
        return self.__sequence.image_path(index)


class Contents:
    """Digests of what can be taken from one sequence, each worked out once."""

    def __init__(self, sequence: Sequence, dataset: Choice, source: Path | None) -> None:
        self.sequence = sequence
        self._built_in = dataset.entry.is_built_in
        self._source = source
        self._found: Evidence = {}

    def evidence(self, subjects: set[str]) -> Evidence:
        for subject in subjects - self._found.keys():
            self._found[subject] = self._digest(subject)
        return {subject: self._found[subject] for subject in subjects}

    def footage(self) -> list[Path]:
        """The files that the images come from. Of another package's data set, that may be any of its files."""
        sequence = self.sequence
        frame_paths = map(sequence.image_path, range(sequence.start, sequence.length))
        images = [path for path in frame_paths if path]
        if self._built_in:
            return images or [file for file in sequence.files() if file.suffix.lower() not in TABLE_SUFFIXES]
        files = [*images, *sequence.files()]
        if not files and self._source:
            return [self._source]
        return files

    def _digest(self, subject: str) -> str:
        try:
            with blame(self.sequence.name):
                if subject == FILES:
                    return files_digest(self.sequence.files())
                if subject == IMAGES:
                    return files_digest(self.footage())
                name = subject.removeprefix(_DETECTIONS)
                return object_digest(self.sequence.detections(name or None))
        except HarnessError:  # Whoever needs it will say why.
            return "unreadable"
