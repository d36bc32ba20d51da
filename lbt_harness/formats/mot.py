"""MOTChallenge text files: frame, id, left, top, width, height, then a score or flag and up to three more columns.

Each reader parses the file (`text`), chooses its layout (`layouts`, `headers`), checks the rows, and builds a table.
"""

import logging
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from lbt_harness.contracts import NO_CLASS, Array, Table, Tracks
from lbt_harness.errors import InputError
from lbt_harness.formats import layouts
from lbt_harness.formats.boxes import BoxForm, are_fractions, require_inside, to_pixels
from lbt_harness.formats.checks import Extent, checked
from lbt_harness.formats.headers import declared_layout
from lbt_harness.formats.layouts import RowLayout
from lbt_harness.formats.rows import Numbers
from lbt_harness.formats.text import read_numbers


def read_detections(path: Path, extent: Extent, classes: bool = True) -> Table:
    """Columns after the tenth come as the cue `extra`, and others from an .npz file of the same name."""
    numbers = read_numbers(path, 5)  # Under a header, the frame and the box are enough.
    return detections_from(checked(numbers, extent, extra=True), extent, classes)


def detections_from(numbers: Numbers, extent: Extent, classes: bool = True) -> Table:
    path = numbers.path
    values = numbers.values
    layout = _layout(numbers, layouts.of_detections(values), None if classes else False)
    cues = {}
    if layout.extra(values).size:
        cues["extra"] = layout.extra(values)
    cues |= _arrays(path.with_suffix(".npz"), len(values))
    table = _table(numbers, layout, extent, np.full(len(values), -1), cues)
    require_pixels(table, extent.boxes, path)
    require_inside(table.boxes, extent.boxes, extent.size, path)
    return table


def require_pixels(table: Table, form: BoxForm, path: Path) -> None:
    if are_fractions(table.boxes):
        raise InputError(
            f"{path}: its boxes are fractions of an image whose size is not known; "
            f"give imWidth and imHeight in seqinfo.ini, or {form.advice('scale', 'WIDTH,HEIGHT')}"
        )


def has_ids(numbers: Numbers) -> bool:
    """Whether the rows can be tracks. Detections have no ids, or -1 for all."""
    if not len(numbers.values):
        return True
    ids = declared_layout(numbers, layouts.PLAIN_RESULTS).optional(numbers.values, "id")
    return ids is not None and bool((ids >= 0).any())


def _arrays(path: Path, rows: int) -> dict[str, Array]:
    try:
        arrays = dict(np.load(path)) if path.is_file() else {}
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} cannot be read as arrays from numpy.savez: {error}") from error
    for name, array in arrays.items():
        if array.ndim != 2 or len(array) != rows:
            raise InputError(
                f"{path}: '{name}' has the shape {array.shape}, and needs a row for each of {rows} detections"
            )
    return arrays


def read_truth(path: Path, extent: Extent, classes: bool | None = None) -> Table:
    """Column 8 is a class if `classes` says so. By default it is one unless the rows end in world coordinates."""
    return truth_from(checked(read_numbers(path, 6), extent), extent, classes)


def truth_from(numbers: Numbers, extent: Extent, classes: bool | None = None) -> Table:
    layout = _layout(numbers, layouts.of_truth(numbers.values, classes), classes)
    place = layout.place("id")
    numbers.refuse(numbers.values[:, place] < 0, "id {} is negative; ground truth needs an id for each object", place)
    table = _table(numbers, layout, extent, _ids(numbers, layout), {})
    _require_unique_ids(numbers, layout, table)
    require_inside(table.boxes, extent.boxes, extent.size, numbers.path)
    return table


def read_results(path: Path, extent: Extent) -> Table:
    return results_from(checked(read_numbers(path, 6), extent), extent)


def results_from(numbers: Numbers, extent: Extent) -> Table:
    layout = _layout(numbers, layouts.of_results(numbers.values), classes=None)
    table = _table(numbers, layout, extent, _ids(numbers, layout), {})
    _require_unique_ids(numbers, layout, table)
    unconfirmed = table.ids < 0
    if not unconfirmed.any():
        return table
    logging.getLogger(__name__).warning("%s: dropped %d rows with a negative id.", numbers.path, unconfirmed.sum())
    return table[~unconfirmed]


def from_array(rows: Array, name: str, extent: Extent) -> Numbers:
    """Rows in memory, checked as a file's are."""
    try:
        values = np.array(rows, np.float64, ndmin=2) if len(rows) else np.empty((0, 6))
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be a path, or rows of numbers: frame, id, left, top, width, height; "
            "save a table with names as CSV, with its header"
        ) from None
    if values.ndim != 2 or values.shape[1] < 6:
        raise InputError(
            f"{name} must have the columns frame, id, left, top, width, height; its shape is {values.shape}"
        )
    return checked(Numbers(Path(name), values, np.arange(len(values)) + 1, []), extent)


def _layout(numbers: Numbers, default: RowLayout, classes: bool | None) -> RowLayout:
    """The header's layout or `default`. Its class column counts if `classes` says so, or else if it holds classes."""
    layout = declared_layout(numbers, default)
    column = layout.optional(numbers.values, "class")
    if column is None:
        return layout
    if classes is None:
        classes = layouts.are_classes(column)
    elif classes:
        numbers.refuse(~(np.abs(column) < 2**53), "class {} is no class number", layout.place("class"))
    return layout if classes else layout.without("class")


def _ids(numbers: Numbers, layout: RowLayout) -> Array:
    place = layout.place("id")
    ids = numbers.values[:, place]
    numbers.refuse(ids != np.floor(ids), "id {} is no whole number", place)
    if ids.max(initial=0) >= 2**53:  # From here on, a float cannot tell neighbouring integers apart.
        return numbers.ranks(place)
    return ids.clip(min=-1)


def _table(numbers: Numbers, layout: RowLayout, extent: Extent, ids: Array, cues: dict[str, Array]) -> Table:
    values = numbers.values
    form = extent.boxes
    if "right" in layout or "bottom" in layout:
        form = replace(form, layout="sizes")  # The layout has made sizes of the corners already.
    boxes, notes = to_pixels(layout.boxes(values), form, extent.size, numbers.path)
    classes = layout.optional(values, "class")
    if classes is not None:
        classes = classes.clip(min=NO_CLASS)
    tracks = Tracks.of(ids, boxes, layout.optional(values, "score"), classes, layout.optional(values, "origin"))
    table = Table.of(values[:, layout.place("frame")] - extent.first_frame, tracks, **cues)
    class_names = {} if classes is None else numbers.class_names
    return replace(table, notes=(*numbers.notes, *notes), class_names=class_names)


def _require_unique_ids(numbers: Numbers, layout: RowLayout, table: Table) -> None:
    row = table.repeated()
    if row is None:
        return
    place = layout.place("frame")
    row_in_file = np.argsort(numbers.values[:, place], kind="stable")[row]  # The table is sorted by frame.
    numbers.refuse(np.arange(len(table)) == row_in_file, f"id {table.ids[row]} stands twice in frame {{}}", place)


def as_written(table: Table) -> Table:
    """Rounded as a result file is, so that a run and its files score alike."""
    corner = table.boxes[:, :2].round(2)
    size = (table.boxes[:, 2:] - table.boxes[:, :2]).round(2)
    return replace(table, boxes=np.hstack([corner, corner + size]), scores=table.scores.round(4))


def results_text(table: Table) -> str:
    """In the layout `HARNESS_RESULTS`, with the class in column 9 and the origin in column 10."""
    return _text(table, "%.2f", -1, table.classes, table.origins)


def plain_text(table: Table) -> str:
    """With -1 in the last three columns, as the benchmark publishes detections and asks for results."""
    return _text(table, "%.10g", -1, -1, -1)


def _text(table: Table, coordinate: str, *last_three: Array | int) -> str:
    """`coordinate` is the format of each number of the box."""
    left, top, right, bottom = table.boxes.T
    columns = [table.frames + 1, table.ids, left, top, right - left, bottom - top, table.scores, *last_three]
    rows = zip(*(column.tolist() for column in np.broadcast_arrays(*columns)), strict=True)
    template = f"%d,%d,{coordinate},{coordinate},{coordinate},{coordinate},%.10g,%d,%d,%d\n"
    return "".join([template % row for row in rows])
