"""Ultralytics' `save_txt`: a folder with a file for each frame that has boxes.

A row is the class and then centre x, centre y, width and height as fractions of the image. A score follows with
`save_conf`, and last an id from `track`. A video's files are `<video>_<frame>.txt`, and an image's has its name.
"""

import re
from pathlib import Path

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.formats.boxes import as_corners
from lbt_harness.formats.class_names import listed_classes
from lbt_harness.formats.delimited import fail
from lbt_harness.formats.folders import child, children
from lbt_harness.formats.layouts import CORNERS
from lbt_harness.formats.rows import Numbers
from lbt_harness.formats.text import read_text

_FIRST_ROW = re.compile(r"\d+(\.0*)?(\s+-?[01]([.,]\d*)?|\s+-?\d[.,]?\d*[eE]-\d+){4}(\s+[-+.,\deE]+)*")
_OF_A_VIDEO = re.compile(r".+_(0|[1-9]\d*)")
_CLASSES = "classes.txt"
_LOOKED_AT = 20
"""So many of a folder's files may be empty, or have a first box on the image's edge, before one shows the format."""


def labels_folder(folder: Path) -> Path | None:
    """`folder` or its `labels`, if that holds such files."""
    for each in (folder, child(folder, "labels")):
        if each and _holds_frames(each):
            return each
    return None


def _holds_frames(folder: Path) -> bool:
    """The second column tells these rows from MOTChallenge's in fractions: it is no whole number."""
    files = (file for file in _frame_files(folder) if file.is_file() and file.stat().st_size)
    for file, _ in zip(files, range(_LOOKED_AT), strict=False):
        row = read_text(file).strip().partition("\n")[0].partition("\r")[0].strip()
        if row and not _FIRST_ROW.fullmatch(row):
            return False
        if row and not float(row.split()[1].replace(",", ".")).is_integer():
            return True
    return False


def _frame_files(folder: Path) -> list[Path]:
    return [file for file in children(folder, [".txt"]) if file.name.lower() != _CLASSES]


def read_folder(folder: Path) -> Numbers:
    rows = []
    files = []
    lines = []
    for file in _frame_files(folder):
        for line, text in enumerate(read_text(file).splitlines(), 1):
            if text.strip(" \t\x1a"):
                rows.append(_row(text, file, line))
                files.append(file.name)
                lines.append(line)
    written = np.array(rows)
    names = np.array(files, object)
    scores, ids = _scores_and_ids(written[:, 5], written[:, 6], names)
    corners = as_corners(written[:, 1:5], "centres")
    stems = {name: name[: -len(".txt")] for name in files}
    images = [stems[name] for name in files]
    are_videos = all(map(_OF_A_VIDEO.fullmatch, stems.values()))
    listed = child(folder, _CLASSES)
    numbers = Numbers(
        folder,
        np.column_stack([np.zeros(len(rows)), np.nan_to_num(ids, nan=-1), corners, scores, written[:, 0]]),
        np.array(lines),
        [],
        files=names,
        layout=CORNERS.without("id") if np.isnan(ids).all() else CORNERS,
        class_names=listed_classes(read_text(listed), listed, first_class=0) if listed else {},
        sequences=np.array([image.rpartition("_")[0] for image in images], object) if are_videos else None,
        images=np.array(images, object),
    )
    numbers.refuse((np.abs(written[:, 1:5]) > 2).any(1), "the box is not in fractions of the image, as the others are")
    numbers.refuse((scores < 0) | (scores > 1), "column 6 is {}, where the other rows have a score from 0 to 1", 6)
    numbers.refuse(written[:, 0] != np.floor(written[:, 0]), "class {} is no whole number", 7)
    return numbers


def _row(text: str, file: Path, line: int) -> list[float]:
    """Seven columns, with NaN for those that the row lacks."""
    fields = text.replace(",", ".").split()
    if not 5 <= len(fields) <= 7:
        fail(file, line, f"{len(fields)} columns, where a box has 5 to 7; masks, poses and turned boxes are not read")
    try:
        row = [float(field) for field in fields]
    except ValueError:
        fail(file, line, f"{text[:60]!r} is not all numbers")
    if not np.isfinite(sum(row)):
        fail(file, line, "a number is NaN or infinite")
    return row + [np.nan] * (7 - len(row))


def _scores_and_ids(sixth: Array, seventh: Array, files: Array) -> tuple[Array, Array]:
    """Without a seventh column, the sixth is an id if it is whole throughout. A missing id is NaN.

    Scores are whole only if all are 0 or 1, and then they give themselves away by standing twice in a frame.
    """
    is_given = ~np.isnan(sixth)
    given = sixth[is_given]
    could_be_ids = np.isnan(seventh).all() and (given == np.floor(given)).all()
    if could_be_ids and given.max(initial=0) <= 1:
        could_be_ids = len(set(zip(files[is_given], given, strict=True))) == len(given)
    if could_be_ids:
        return np.ones(len(sixth)), sixth
    return np.nan_to_num(sixth, nan=1), seventh
