"""The step that the benchmarks' readers share: from checked rows to a table whose ids are unique within each class."""

from dataclasses import replace

import numpy as np

from lbt_harness.contracts import Array, Table, Tracks
from lbt_harness.formats import mot
from lbt_harness.formats.text import Numbers


def classed_table(numbers: Numbers, extent: mot.Extent, **cues: Array) -> Table:
    """From the columns frame, id, left, top, right, bottom, score and class. A row with a negative id is of no track.

    Benchmarks score each class apart, so two classes may use the same ids. The tracks are then numbered anew.
    """
    if not len(numbers.values):
        return Table.of((), Tracks.of(), **cues)
    values = mot.checked(numbers, extent).values
    frames = values[:, 0] - extent.first_frame
    ids = values[:, 1].clip(min=-1)
    classes = values[:, 7]
    numbers.refuse(ids != np.floor(ids), "id {} is no whole number", 1)
    if ids.max() >= 2**53:
        ids = numbers.ranks(1)
    table = Table.of(frames, Tracks.of(ids, values[:, 2:6], values[:, 6], classes), **cues)
    if table.repeated() is None:
        return table

    _, id_ranks = np.unique(table.ids, return_inverse=True)
    _, class_ranks = np.unique(table.classes, return_inverse=True)
    own_ids = class_ranks * (id_ranks.max() + 1) + id_ranks
    renumbered = replace(table, ids=np.where(table.ids < 0, -1, own_ids))
    row = renumbered.repeated()
    if row is not None:
        row_in_file = np.argsort(frames, kind="stable")[row]
        numbers.refuse(np.arange(len(table)) == row_in_file, "this id stands twice in frame {}")
    return renumbered
