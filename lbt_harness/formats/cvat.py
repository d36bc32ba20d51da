"""CVAT's exports: "CVAT for video 1.1" as XML or in its zip, and the zip of "MOT 1.1"."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from lbt_harness import limits
from lbt_harness.contracts import Array
from lbt_harness.errors import InputError
from lbt_harness.formats.archive import Archive
from lbt_harness.formats.class_names import listed_classes
from lbt_harness.formats.cvat_xml import Export, Task
from lbt_harness.formats.folders import children
from lbt_harness.formats.layouts import CORNERS
from lbt_harness.formats.rows import Numbers
from lbt_harness.formats.text import decoded, numbers_in, read_text
from lbt_harness.formats.xml_stream import XML_BYTES

MOST_BOXES = 10_000_000
"""Of a task, once the frames between its key frames are filled."""

_FRAME = 0
_ID = 1
_BOX = slice(2, 6)
_OUTSIDE = 8
_LINE = 9


def is_export(path: Path) -> bool:
    """Whether it is XML whose root is <annotations>, or a zip that holds such a file or gt/gt.txt."""
    if path.suffix.lower() == ".zip" and path.is_file():
        return _labels_in(Archive(path)) is not None
    if path.suffix.lower() != ".xml" or not path.is_file():
        return False
    with path.open("rb") as file:
        return re.search(r"<annotations[\s>]", decoded(file.read(4096)), re.IGNORECASE) is not None


def exports_in(folder: Path | None) -> list[Path]:
    exports = []
    for file in children(folder, (".xml", ".zip")):
        with suppress(InputError):  # Some other archive, perhaps still being downloaded.
            if is_export(file):
                exports.append(file)
    return exports


def read_export(path: Path) -> dict[str, Numbers]:
    """By the name of the task in a project's export, and otherwise under the empty name."""
    if path.suffix.lower() != ".zip":
        return _by_task(Export(path, read_text(path, XML_BYTES)))
    archive = Archive(path)
    member = _labels_in(archive)
    if member is None:
        raise InputError(f"{path} holds no annotations.xml or gt/gt.txt, as CVAT's exports do")
    if member.suffix.lower() == ".xml":
        return _by_task(Export(member, decoded(archive.read(member, XML_BYTES))))
    numbers = numbers_in(decoded(archive.read(member)), member, 6)
    if listed := archive.find("gt/labels.txt"):
        numbers = replace(numbers, class_names=listed_classes(decoded(archive.read(listed)), listed))
    return {"": numbers}


def _labels_in(archive: Archive) -> Path | None:
    return archive.find("annotations.xml") or archive.find("gt/gt.txt")


def _by_task(export: Export) -> dict[str, Numbers]:
    if len(export.tasks) == 1:
        return {"": _numbers(export, export.tasks[0], offset=0)}
    uses = Counter(task.fields.get("name") for task in export.tasks)
    offsets: Counter[str] = Counter()  # A project numbers its frames on from task to task, within each subset.
    found = {}
    for task in export.tasks:
        name = task.fields.get("name", "")
        if not name or uses[name] > 1:
            name = f"{name or 'task'}-{task.fields.get('id')}"
        subset = task.fields.get("subset", "")
        found[name] = _numbers(export, task, offsets[subset])
        offsets[subset] += task.counts.get("start_frame", 0) + task.step * task.counts.get("size", 0)
    return found


def _numbers(export: Export, task: Task, offset: int) -> Numbers:
    shapes = np.array(task.shapes, np.float64).reshape(-1, _LINE + 1)
    shapes = shapes[np.lexsort((shapes[:, _FRAME], shapes[:, _ID]))]
    shapes[:, _FRAME] -= offset
    written = Numbers(export.path, shapes, shapes[:, _LINE].astype(np.int64), [])
    frames = task.frames or range(limits.FRAMES)
    is_beyond = (shapes[:, _FRAME] < frames.start) | (shapes[:, _FRAME] >= frames.stop)
    cause = f"frame {{}} is not among the frames {frames.start} to {frames[-1]} that the file states"
    written.refuse(is_beyond & (shapes[:, _OUTSIDE] == 0), cause)

    rows = _interpolated(shapes, frames, export.path)
    rows[:, _FRAME] += 1
    return Numbers(
        export.path,
        rows[:, :_OUTSIDE],
        rows[:, _LINE].astype(np.int64),
        [],
        layout=CORNERS,
        class_names={number: name for name, number in export.classes.items()},
        size=task.size,
        video=task.fields.get("source", ""),
        covered=task.frames,
        notes=tuple(f"tracks of the shape '{tag}' give no box, and are left out" for tag in sorted(export.passed_over)),
    )


def _interpolated(shapes: Array, frames: range, path: Path) -> Array:
    """Each shape that is in view, and then a box on every frame until its track's next shape, moving evenly to that.

    `shapes` are sorted by id and frame. An export from CVAT itself has these boxes already.
    """
    following = np.roll(shapes, -1, axis=0)
    goes_on = following[:, _ID] == shapes[:, _ID]
    goes_on[-1:] = False
    gaps = np.where(goes_on, following[:, _FRAME] - shapes[:, _FRAME], 1).clip(min=1)
    frames_left = frames.stop - shapes[:, _FRAME]
    counts = np.ceil(np.minimum(gaps, frames_left) / frames.step)
    counts[shapes[:, _OUTSIDE] == 1] = 0
    limits.require(counts.sum(), MOST_BOXES, "boxes", path)

    key = np.arange(len(shapes)).repeat(counts.astype(np.int64))
    elapsed = (np.arange(len(key)) - key.searchsorted(key)) * frames.step
    rows = shapes[key]
    rows[:, _FRAME] += elapsed
    rows[:, _BOX] += (elapsed / gaps[key])[:, None] * (following[key, _BOX] - rows[:, _BOX])
    return rows
