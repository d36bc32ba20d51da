"""What the benchmarks' readers share. They score each class apart, so two classes may use the same ids."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from lbt_harness.contracts import Array, Table, Tracks
from lbt_harness.errors import InputError
from lbt_harness.formats import mot
from lbt_harness.formats.rows import Numbers
from lbt_harness.formats.spellings import names_a_box
from lbt_harness.formats.text import read_numbers, read_text

FIRST_FOREIGN_CLASS = 100


def foreign_classes(words: Iterable[str], known: Collection[str]) -> dict[str, int]:
    """A number for each word that the benchmark has no class for, so that it can be checked and mapped by its name."""
    foreign = sorted(set(words).difference(known))
    return {word: number for number, word in enumerate(foreign, FIRST_FOREIGN_CLASS)}


def plain_rows(path: Path, columns: int) -> Numbers | None:
    """None unless the file is numbers in unnamed columns. Another reader may know it, or will say what is wrong."""
    try:
        numbers = read_numbers(path, columns)
    except InputError:
        return None
    return None if numbers.layout or names_a_box(numbers.header) else numbers


def has_no_ids(path: Path) -> bool:
    """Whether every row has -1 after its frame, as detections do."""
    ids = re.findall(r"^ *\d+[ \t,;]+(-?\d+)", read_text(path), re.MULTILINE)
    return set(ids) == {"-1"}


def classed_table(numbers: Numbers, extent: mot.Extent, **cues: Array) -> Table:
    """From the columns frame, id, left, top, right, bottom, score and class. A negative id is that of no track."""
    if not len(numbers.values):
        return Table.of((), Tracks.of(), **cues)
    values = mot.checked(numbers, extent).values
    frames = values[:, 0] - extent.first_frame
    ids = values[:, 1].clip(min=-1)
    numbers.refuse(ids != np.floor(ids), "id {} is no whole number", 1)
    if ids.max() >= 2**53:
        ids = numbers.ranks(1)
    table = with_unique_ids(Table.of(frames, Tracks.of(ids, values[:, 2:6], values[:, 6], values[:, 7]), **cues))
    row = table.repeated()
    if row is not None:
        row_in_file = np.argsort(frames, kind="stable")[row]
        numbers.refuse(np.arange(len(table)) == row_in_file, "this id stands twice in frame {}")
    return table


def with_unique_ids(table: Table) -> Table:
    """If an id stands twice in some frame, each class gets ids of its own."""
    if table.repeated() is None:
        return table
    _, id_ranks = np.unique(table.ids, return_inverse=True)
    _, class_ranks = np.unique(table.classes, return_inverse=True)
    own_ids = class_ranks * (id_ranks.max() + 1) + id_ranks
    ids = np.where(table.ids < 0, -1, own_ids)
    written = dict(zip(ids.tolist(), table.ids.tolist(), strict=True))
    return replace(table, ids=ids, id_names={new: table.id_names.get(old, str(old)) for new, old in written.items()})
