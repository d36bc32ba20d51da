"""Results and detections in a data set's own layout, such as KITTI's, which its sequences read themselves."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lbt_harness.contracts import Sequence, Table
from lbt_harness.formats.boxes import BoxForm, to_pixels
from lbt_harness.formats.folders import sequence_file


def own_file(path: Path, sequence: Sequence) -> Path | None:
    """The file in `path`, a folder or a file, that would hold this sequence's boxes in its data set's layout."""
    if found := sequence.results_file(path):
        return found
    if path.is_dir():
        return sequence_file(path, sequence.name, (".txt",))
    if sequence.chosen < 2 or path.stem == sequence.name:
        return path
    return None


def as_stated(table: Table, form: BoxForm, file: Path) -> Table:
    """With what the user has said of its boxes."""
    if not form.layout and not form.scale:
        return table
    columns = np.hstack([table.boxes[:, :2], table.boxes[:, 2:] - table.boxes[:, :2]])
    boxes, _ = to_pixels(columns, replace(form, layout=form.layout or "sizes"), size=None, source=file)
    return replace(table, boxes=boxes)
