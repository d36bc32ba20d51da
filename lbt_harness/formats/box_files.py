"""A file or folder of boxes in any format that is read, as ground truth, detections or results."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from string import digits
from unicodedata import normalize

import numpy as np

from lbt_harness.contracts import Array, Sequence, Table
from lbt_harness.errors import InputError, first_few
from lbt_harness.formats import coco, cvat, mot, ultralytics
from lbt_harness.formats.folders import TABLE_SUFFIXES, children
from lbt_harness.formats.rows import Numbers
from lbt_harness.formats.text import NoTable, read_numbers

SUFFIXES = (*TABLE_SUFFIXES, ".json", ".xml", ".zip")
FORMATS = (
    "boxes are read from MOTChallenge text, CSV with a header or class names (tracks.csv, supervision's CSVSink), "
    "CVAT's XML for video and its zips, COCO results JSON, and a folder from Ultralytics' save_txt"
)


class BoxFile:
    """It is read once, when first asked about. It may hold several sequences, each under its name."""

    def __init__(self, path: Path, parts: dict[str, Numbers] | None = None) -> None:
        self.path = path
        if parts is not None:
            self._parts = parts

    @property
    def names(self) -> list[str]:
        """Those of the sequences that it names."""
        return [name for name in self._parts if name]

    def holds(self, name: str) -> bool:
        return _plain(name) in self._by_plain_name

    def part(self, name: str) -> "BoxFile":
        """The rows of one sequence. There are none if the file does not name it."""
        no_rows = Numbers(self.path, np.empty((0, 6)), np.empty(0, np.int64), [])
        return BoxFile(self.path, {name: self._by_plain_name.get(_plain(name), no_rows)})

    @property
    def numbers(self) -> Numbers:
        """The rows of its one sequence."""
        if len(self._parts) > 1:
            raise InputError(f"{self.path} holds several sequences, where one is expected: {first_few(self.names)}")
        return next(iter(self._parts.values()))

    @property
    def has_ids(self) -> bool:
        return mot.has_ids(self.numbers)

    def names_images_of(self, footage: Sequence | None) -> bool:
        """Whether its rows name images of `footage`, in place of frame numbers."""
        images = self.numbers.images
        return images is not None and not image_indices(footage).keys().isdisjoint(images)

    def files(self) -> list[Path]:
        return children(self.path) or [self.path]

    def truth(self, extent: mot.Extent, footage: Sequence | None = None, classes: bool | None = None) -> Table:
        """`footage` has the images that the rows may name. `classes` is whether column 8 is a class, if known."""
        numbers = self._placed(extent, footage)
        return mot.truth_from(mot.checked(numbers, extent), extent, classes)

    def results(self, extent: mot.Extent, footage: Sequence | None = None) -> Table:
        numbers = self._placed(extent, footage)
        return mot.results_from(mot.checked(numbers, extent), extent)

    def detections(self, extent: mot.Extent, footage: Sequence | None = None, classes: bool = True) -> Table:
        numbers = self._placed(extent, footage)
        return mot.detections_from(mot.checked(numbers, extent, extra=True), extent, classes)

    def _placed(self, extent: mot.Extent, footage: Sequence | None) -> Numbers:
        """With a frame number for each row that names its image."""
        numbers = self.numbers
        if numbers.images is None or numbers.layout is None or not len(numbers.values):
            return numbers
        values = numbers.values.copy()
        frames = _frames_of_images(numbers, numbers.images, image_indices(footage), extent.first_frame)
        values[:, numbers.layout.place("frame")] = frames
        return replace(numbers, values=values)

    @cached_property
    def _by_plain_name(self) -> dict[str, Numbers]:
        return {_plain(name): numbers for name, numbers in self._parts.items()}

    @cached_property
    def _parts(self) -> dict[str, Numbers]:
        path = self.path
        if path.is_dir():
            folder = ultralytics.labels_folder(path)
            if folder is None:
                raise unknown_format(path)
            return ultralytics.read_folder(folder).by_sequence()
        return _READERS.get(path.suffix.lower(), _read_text)(path)


def _plain(name: str) -> str:
    """A table loses the spaces around a name, and its apostrophes, which spreadsheets put before text."""
    return normalize("NFC", name).replace("'", "").strip()


def _read_text(path: Path) -> dict[str, Numbers]:
    try:
        numbers = read_numbers(path, 5)  # Under a header, the frame and the box are enough.
    except NoTable as error:
        raise InputError(f"{error}; {FORMATS}") from None
    if not (numbers.values >= 2**53).any():  # The rows' text is kept only to tell such ids apart.
        numbers = replace(numbers, rows=[])
    return numbers.by_sequence()


def _read_json(path: Path) -> dict[str, Numbers]:
    numbers = coco.read_coco(path)
    if numbers is None:
        raise unknown_format(path)
    return numbers.by_sequence()


def _read_cvat(path: Path) -> dict[str, Numbers]:
    if not cvat.is_export(path):
        raise unknown_format(path)
    return cvat.read_export(path)


_READERS = {".json": _read_json, ".xml": _read_cvat, ".zip": _read_cvat}


def unknown_format(path: Path) -> InputError:
    return InputError(f"{path} is in no known format; {FORMATS}")


def image_indices(footage: Sequence | None) -> dict[str, int]:
    """Each frame's index by the name of its image. Empty for a video."""
    if footage is None or not footage.has_images or footage.image_name(footage.start) is None:
        return {}
    names = {index: footage.image_name(index) for index in range(footage.start, footage.length)}
    return {name: index for index, name in names.items() if name}


def _frames_of_images(numbers: Numbers, images: Array, indices: Mapping[str, int], first_frame: int) -> list[float]:
    """By the footage's images if the rows name those, and otherwise by the number that ends each name."""
    names = dict.fromkeys(images.tolist())
    by_image = any(name in indices for name in names)
    if by_image:
        for name in names:
            if name not in indices:
                numbers.refuse(images == name, f"the source has no image called '{name}'")
        return [indices[name] + first_frame for name in images.tolist()]

    first = images[0]
    frames = {}
    for name in names:
        prefix = name.rstrip(digits)
        if prefix == name:
            numbers.refuse(images == name, f"'{name}' is no image of the source, and ends in no frame number")
        if prefix != first.rstrip(digits):
            numbers.refuse(images == name, f"'{name}' and '{first}' are no frames of one sequence; give their images")
        frames[name] = float(name.removeprefix(prefix))
    return [frames[name] for name in images.tolist()]
