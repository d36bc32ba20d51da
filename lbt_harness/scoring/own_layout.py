"""Results in a data set's own layout, such as KITTI's, which its sequences read themselves."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lbt_harness.contracts import Sequence, Table
from lbt_harness.formats.boxes import BoxForm, to_pixels
from lbt_harness.scoring.options import ScoreOptions


def read_own_layout(file: Path, sequence: Sequence, options: ScoreOptions) -> Table | None:
    """With what `options` state of its frames and boxes. None if `file` has another layout."""
    table = sequence.results(file, options.first_frame)
    if table is None or not (options.boxes or options.scale):
        return table
    columns = np.hstack([table.boxes[:, :2], table.boxes[:, 2:] - table.boxes[:, :2]])
    boxes, _ = to_pixels(columns, BoxForm(options.boxes or "sizes", options.scale), size=None, source=file)
    return replace(table, boxes=boxes)
