"""UA-DETRAC in its native layout: an XML file a sequence, `*_Det_*.txt` detections, and `MVI_*/img00001.jpg`."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

import lbt_harness as lbt
from lbt_datasets.detrac_xml import read_annotations
from lbt_datasets.images import LabelledImages, LabelledOptions
from lbt_datasets.stored import detected_frames
from lbt_harness.errors import suggest
from lbt_harness.formats import mot
from lbt_harness.formats.folders import children
from lbt_harness.formats.rows import Numbers

PROTOCOL = lbt.Protocol("UA-DETRAC", iou=0.7)
"""With the ignored regions of each sequence, which remove results and ground truth alike."""
SIZE = (960, 540)
_DETECTIONS = re.compile(r"(?P<sequence>.+)_Det_(?P<detector>.+)\.txt", re.IGNORECASE)
_SEQUENCE = re.compile(r"(MVI_\d+)(_v\d)?(\.xml)?", re.IGNORECASE)


class Detrac(lbt.Dataset):
    """UA-DETRAC: vehicles of any type, ignored regions, and matches at IoU 0.7."""

    class Options(LabelledOptions):
        pass

    def recognises(self, source: Path) -> bool:
        return any(
            path.suffix.lower() == ".xml" and (path == source or _SEQUENCE.fullmatch(path.name))
            for path in _walk(source)
        )

    def sequences(self, source: Path | None) -> list[lbt.Sequence]:
        if source is None:
            raise lbt.UsageError("the detrac data set needs a SOURCE")
        paths = list(_walk(source))
        folders = {path.name.upper(): path for path in paths if path.is_dir()}
        stored = _stored_detections(paths)
        return [
            DetracSequence(name, xml, folders.get(name.upper()), stored.get(name.upper(), {}), self.options)
            for name, xml in sorted(_annotation_files(paths).items())
        ]


def _stored_detections(paths: list[Path]) -> dict[str, dict[str, Path]]:
    """By sequence, in upper case, and then by detector."""
    stored: dict[str, dict[str, Path]] = {}
    for path in paths:
        if found := _DETECTIONS.fullmatch(path.name):
            by_detector = stored.setdefault(found["sequence"].upper(), {})
            by_detector[found["detector"]] = path
    return stored


def _annotation_files(paths: list[Path]) -> dict[str, Path]:
    """By sequence. The shortest name comes last, so that the plain file wins over `_v3`."""
    files = [path for path in paths if path.suffix.lower() == ".xml"]
    files.sort(key=lambda path: len(path.name), reverse=True)
    return {re.sub(r"_v\d$", "", path.stem): path for path in files}


def _walk(path: Path, depth: int = 4) -> Iterator[Path]:
    yield path
    holds_images = _SEQUENCE.fullmatch(path.name) or path.name == "img1"
    if depth and path.is_dir() and not holds_images:
        for each in children(path):
            yield from _walk(each, depth - 1)


class DetracSequence(LabelledImages):
    reader = "detrac"
    fps = 25.0
    class_names = {1: "vehicle"}  # noqa: RUF012

    def __init__(
        self, name: str, xml: Path, images: Path | None, stored: dict[str, Path], options: LabelledOptions
    ) -> None:
        super().__init__(name, images, options)
        self.xml = xml
        self.stored = stored
        self.detector = "public" if stored else None
        self.length_source = f"the images in {images}" if self.paths else None
        self._detections: dict[Path, lbt.Table] = {}

    @cached_property
    def extent(self) -> mot.Extent:
        return mot.Extent(
            self.stated_length, self.length_source or "", option="a file with 1 added to its frames", size=self.size
        )

    @cached_property
    def size(self) -> tuple[int, int]:  # type: ignore[override]
        return super().size or SIZE

    def labelled_frames(self) -> lbt.Array:
        frame_numbers = read_annotations(self.xml).rows[:, 0]
        return (frame_numbers - 1).astype(np.int64)

    @cached_property
    def length(self) -> int:  # type: ignore[override]
        """The XML leaves out empty frames, so without images the detections may reach further."""
        if self.extent.length:
            return self.extent.length
        last = detected_frames(self.stored.values(), lambda file: self.detections(file.name)).max(initial=0)
        return int(self._truth.table.frames.max(initial=last)) + 1

    def truth(self) -> lbt.Truth:
        return self._truth

    @cached_property
    def _truth(self) -> lbt.Truth:
        annotations = read_annotations(self.xml)
        numbers = mot.checked(Numbers(self.xml, annotations.rows, annotations.lines, []), self.extent)
        return lbt.Truth(mot.truth_from(numbers, self.extent), PROTOCOL, annotations.ignored_regions)

    def detections(self, name: str | None = None) -> lbt.Table:
        if not self.stored:
            return super().detections(name)
        files = [
            file
            for key, file in self.stored.items()
            if name is None or name.lower() in (key.lower(), file.name.lower())
        ]
        if len(files) != 1:
            raise lbt.UsageError(
                f"{self.name}: name its detections with --detector public:file=NAME; {suggest(name or '', self.stored)}"
            )
        (file,) = files
        if file not in self._detections:
            self._detections[file] = mot.read_detections(file, self.extent, classes=False)
        return self._detections[file]

    def files(self) -> list[Path]:
        return [self.xml, *(file for file in self.stored.values() if file.is_file()), *self.paths]
