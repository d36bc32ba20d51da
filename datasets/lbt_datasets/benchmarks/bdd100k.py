"""BDD100K tracking: `labels/box_track_20/val/<video>.json` and `images/track/val/<video>/`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

import lbt_harness as lbt
from lbt_datasets.benchmarks.folders import folders_below
from lbt_datasets.benchmarks.sequence import BenchmarkSequence, over_half_inside
from lbt_datasets.images import LabelledOptions
from lbt_datasets.seqinfo import SeqInfo
from lbt_harness.contracts import Comparison
from lbt_harness.files import file_name
from lbt_harness.formats import bdd100k, mot
from lbt_harness.formats.folders import child, children

SUBSETS = ("val", "train", "test")
SIZE = (1280, 720)
REGIONS = (3, 8, 9, bdd100k.CROWD)
"""Other people, trailers, other vehicles and crowds."""
SCORED = tuple(number for number in bdd100k.CATEGORIES if number not in REGIONS)


class Bdd100kProtocol(lbt.Protocol):
    by_class = True
    groups: ClassVar[Mapping[str, tuple[int, ...]]] = {"human": (1, 2), "vehicle": (4, 5, 6, 7), "bike": (10, 11)}

    def removed_results(self, comparison: Comparison) -> dict[str, lbt.Array]:
        labels = comparison.truth.table
        in_region = over_half_inside(comparison.results, labels[np.isin(labels.classes, REGIONS)])
        return {"ignored_regions": comparison.unmatched() & in_region}


PROTOCOL = Bdd100kProtocol("BDD100K", classes=SCORED)


class Bdd100k(lbt.Dataset):
    """BDD100K box tracking: eight classes, at 5 fps."""

    class Options(LabelledOptions):
        subset: Literal["val", "train", "test"] | None = None
        """Which of the download's subsets to take. By default, the first of these that is there."""

    def recognises(self, source: Path) -> bool:
        if _subsets(source):
            return True
        first, *_ = children(source, (".json",)) or [source]
        return bdd100k.is_bdd100k(first)

    def sequences(self, source: Path | None) -> list[lbt.Sequence]:
        if source is None:
            raise lbt.UsageError("the bdd100k data set needs a SOURCE")
        source = source.absolute()
        subsets = _subsets(source)
        if subsets:
            subset = self.options.subset or next(name for name in SUBSETS if name in subsets)
            if subset not in subsets:
                raise lbt.UsageError(f"{source} has no subset '{subset}', only {' and '.join(subsets)}")
            folders = subsets[subset]
            files = [file for folder in folders for file in children(folder, (".json",))]
        else:
            files = [source] if source.is_file() else children(source, (".json",))
            folders = _folders_of_same_subset(source.parent if source.is_file() else source)

        labels = {file.stem: file for file in files}
        images = {each.name: each for folder in folders for each in children(folder) if each.is_dir()}
        reader = _Reader()
        return [
            Bdd100kSequence(name, labels.get(name), images.get(name), self.options, reader) for name in labels or images
        ]


def _subsets(source: Path) -> dict[str, list[Path]]:
    """The folders of labels and of images below `source`, by subset."""
    subsets: dict[str, list[Path]] = {}
    for folder in folders_below(source.absolute(), depth=5):
        holds_labels = folder.parent.name == "box_track_20"
        holds_images = folder.parent.name == "track" and folder.parent.parent.name == "images"
        if folder.name in SUBSETS and (holds_labels or holds_images):
            subsets.setdefault(folder.name, []).append(folder)
    for subset, folders in subsets.items():
        subsets[subset] = list(dict.fromkeys([*folders, *_folders_of_same_subset(folders[0])]))
    return subsets


def _folders_of_same_subset(folder: Path) -> list[Path]:
    """From the folder of a subset's labels or images, both, as they lie in one download."""
    root = folder.parent.parent.parent
    return [root / "labels" / "box_track_20" / folder.name, root / "images" / "track" / folder.name]


class _Reader:
    """Keeps the file of results that was read last, since a submission may hold all videos in one."""

    def __init__(self) -> None:
        self._videos: dict[Path, dict[str, bdd100k.Video] | None] = {}

    def videos(self, file: Path) -> dict[str, bdd100k.Video] | None:
        """None if the file is not in BDD100K's layout."""
        if file not in self._videos:
            self._videos = {file: bdd100k.read_videos(file) if bdd100k.is_bdd100k(file) else None}
        return self._videos[file]


class Bdd100kSequence(BenchmarkSequence):
    reader = "bdd100k"
    fps = 5.0
    first_frame = 0
    class_names = bdd100k.CATEGORIES

    def __init__(
        self, name: str, labels: Path | None, images: Path | None, options: LabelledOptions, reader: _Reader
    ) -> None:
        super().__init__(name, labels, images, {}, options)
        self._reader = reader

    @cached_property
    def _labelled_video(self) -> tuple[lbt.Table, int]:
        """The labels, and the number of frames that their file lists."""
        assert self.labels
        videos = list(bdd100k.read_videos(self.labels).values())
        if len(videos) != 1:
            raise lbt.InputError(f"{self.labels} holds {len(videos)} videos; BDD100K's labels have a file for each")
        return videos[0].truth(), max(videos[0].labels) + 1

    @cached_property
    def info(self) -> SeqInfo:  # type: ignore[override]
        return SeqInfo(length=self._labelled_video[1]) if self.labels else SeqInfo()

    @cached_property
    def length_source(self) -> str | None:  # type: ignore[override]
        return str(self.labels) if self.labels else super().length_source

    @cached_property
    def size(self) -> tuple[int, int]:  # type: ignore[override]
        return super().size or SIZE

    def read_truth(self, file: Path, extent: mot.Extent) -> lbt.Truth:
        return lbt.Truth(self._labelled_video[0], PROTOCOL)

    def results_file(self, path: Path) -> Path | None:
        if path.is_dir():
            name = f"{file_name(self.name)}.json"
            return child(child(path, "data"), name) or child(path, name)
        is_of_another_video = any(path.stem == other.name for other in self.siblings if other is not self)
        if path.suffix.lower() == ".json" and not is_of_another_video:
            return path
        return None

    def results(self, file: Path, first_frame: int | None = None) -> lbt.Table | None:
        video = self._video_in(file)
        if video is None:
            return None
        return self._placed(video.results(), file, first_frame)

    def detections_in(self, file: Path, first_frame: int | None = None) -> lbt.Table | None:
        video = self._video_in(file)
        if video is None:
            return None
        return self._placed(video.detections(), file, first_frame)

    def _video_in(self, file: Path) -> bdd100k.Video | None:
        """By name. A file with one video needs none, if it is named for this sequence or there is no other."""
        videos = self._reader.videos(file)
        if videos is None:
            return None
        if self.name in videos:
            return videos[self.name]
        if len(videos) == 1 and (file.stem == self.name or len(self.siblings) == 1):
            return next(iter(videos.values()))
        raise lbt.InputError(f"{file} has no frames of {self.name}; choose sequences with --sequence")

    def _placed(self, table: lbt.Table, file: Path, first_frame: int | None) -> lbt.Table:
        frames = table.frames - (first_frame or 0)
        if not np.isin(frames, range(self.length)).all():
            raise lbt.InputError(
                f"{file}: its frames have the indices {table.frames[0]} to {table.frames[-1]}, but {self.name} has "
                f"{self.length} by {self.length_source}; for a file that counts from 1, pass --first-frame 1"
            )
        return replace(table, frames=frames)
