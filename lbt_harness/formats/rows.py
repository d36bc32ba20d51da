"""The one table that every reader of boxes fills, before its rows are checked."""

from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Self

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.errors import InputError
from lbt_harness.formats.delimited import parse_words
from lbt_harness.formats.layouts import RowLayout


@dataclass(frozen=True)
class Numbers:
    """A table of numbers, with what is needed to name the line of any row, and what else its file states."""

    path: Path
    values: Array
    lines: Array
    """The line of the file that each row came from."""
    header: list[str]
    separator: str | None = None
    """None is any white space."""
    places: list[int] | None = None
    """Where each column of `values` stands in the file, if that is not its own place."""
    rows: list[str] = field(default_factory=list, repr=False)
    """Each row as it is written, if the table came from delimited text."""
    header_line: int = 1
    unit: str = "line"
    """What `lines` count."""
    files: Array | None = None
    """The name of each row's file, if `path` is a folder."""

    layout: RowLayout | None = None
    """What the columns are, if the format leaves no doubt."""
    class_names: dict[int, str] = field(default_factory=dict)
    sequences: Array | None = None
    """The name of each row's sequence."""
    images: Array | None = None
    """The name of each row's image, without its suffix, if that stands in place of a frame number."""
    size: tuple[int, int] | None = None
    """Width and height of the images."""
    video: str = ""
    """The name of the video's file."""
    covered: range | None = None
    """The indices of the frames that the file speaks for."""
    notes: tuple[str, ...] = ()

    def take(self, indices: Array) -> Self:
        """Some of the rows."""
        return replace(
            self,
            values=self.values[indices],
            lines=self.lines[indices],
            rows=[self.rows[index] for index in indices.tolist()] if self.rows else [],
            files=_taken(self.files, indices),
            sequences=_taken(self.sequences, indices),
            images=_taken(self.images, indices),
        )

    def by_sequence(self) -> dict[str, Self]:
        """The rows of each sequence. If the file names none, all are under the empty name."""
        if self.sequences is None or not len(self.sequences):
            return {"": self}
        indices: dict[str, list[int]] = {}
        for index, name in enumerate(self.sequences.tolist()):
            indices.setdefault(name, []).append(index)
        return {name: self.take(np.array(rows)) for name, rows in indices.items()}

    def ranks(self, column: int) -> Array:
        """For integers too long for a float: their order, from the digits in the file. Negative ones are -1."""
        exact = self.values[:, column]
        if self.rows:
            place = self.places[column] if self.places else column
            words = parse_words(self.rows, self.separator, place)
            exact = np.array([Decimal(word.replace(",", ".")) for word in words])
        order = {value: rank for rank, value in enumerate(sorted(set(exact)))}
        return np.where(exact < 0, -1, [order[value] for value in exact])

    def refuse(self, wrong: Array | np.bool_, cause: str, column: int = 0) -> None:
        """Stop at the first row in the mask `wrong`. `{}` in `cause` stands for its value in `column`."""
        if not wrong.any():
            return
        row = wrong.argmax()
        file = self.path if self.files is None else self.path / self.files[row]
        cause = cause.replace("{}", f"{self.values[row, column]:.15g}")
        raise InputError(f"{file}, {self.unit} {self.lines[row]}: {cause}")


def _taken(column: Array | None, indices: Array) -> Array | None:
    return None if column is None else column[indices]
