"""MOTChallenge folders: MOT15, MOT16, MOT17, MOT20, DanceTrack, and users' own. Also bare files of boxes."""

from collections.abc import Iterator
from pathlib import Path

import lbt_harness as lbt
from lbt_datasets.filmed import FilmedSequence
from lbt_datasets.mot_options import MotOptions
from lbt_datasets.mot_sequence import DETECTION_SUFFIXES, MotSequence, truth_file
from lbt_datasets.seqinfo import read_seqinfo
from lbt_datasets.video import videos_in
from lbt_harness.formats import ultralytics
from lbt_harness.formats.box_files import BoxFile
from lbt_harness.formats.folders import IMAGE_SUFFIXES, TABLE_SUFFIXES, child, children


class MotChallenge(lbt.Dataset):
    """MOTChallenge folders, from the root, a split or one sequence, with images or a video; or bare files of boxes."""

    class Options(MotOptions):
        pass

    def recognises(self, source: Path) -> bool:
        if source.is_file():
            return source.suffix.lower() in DETECTION_SUFFIXES or _is_labelled_video(source)
        files = children(_labels_if_alone(source)) or [source]
        return all(file.suffix.lower() in TABLE_SUFFIXES for file in files) or any(_sequence_folders(source))

    def sequences(self, source: Path | None) -> list[lbt.Sequence]:
        if source is None:
            raise lbt.UsageError("the motchallenge data set needs a SOURCE")
        if source.name in ("", ".."):
            source = source.resolve()
        source = _labels_if_alone(source)
        if _is_labelled_video(source):
            return [self._filmed(source.stem, source.absolute().parent, None, source)]
        if source.is_file() and (folder := _folder_of(source)):
            return [self._in_folder(folder, BoxFile(source))]
        if source.is_file() or ultralytics.labels_folder(source) == source:
            return self._in_file(BoxFile(source))
        if folders := list(_sequence_folders(source)):
            return [self._in_folder(folder, None) for folder in folders]
        return [MotSequence(file.stem, None, self.options, BoxFile(file)) for file in children(source, TABLE_SUFFIXES)]

    def _in_folder(self, folder: Path, labels: BoxFile | None) -> MotSequence:
        if video := _video_of(folder):
            return self._filmed(folder.name, folder, labels, video)
        return MotSequence(folder.name, folder, self.options, labels)

    def _filmed(self, name: str, folder: Path, labels: BoxFile | None, video: Path) -> MotSequence:
        return FilmedSequence(name, folder, self.options, labels, self.options.video(video))

    def _in_file(self, file: BoxFile) -> list[lbt.Sequence]:
        if file.names:
            return [MotSequence(name, None, self.options, file.part(name)) for name in file.names]
        return [MotSequence(file.path.stem, None, self.options, file)]


def _labels_if_alone(source: Path) -> Path:
    """The `labels` of an Ultralytics run that saved nothing else, and otherwise `source`."""
    if len(children(source)) == 1:
        return ultralytics.labels_folder(source) or source
    return source


def _folder_of(labels: Path) -> Path | None:
    """The sequence's folder, for a file such as `gt/gt.txt`. None for a bare file."""
    parent = labels.absolute().parent
    if parent.name.lower() == "gt" and labels.stem.lower().startswith("gt"):
        return parent.parent
    return None


def _sequence_folders(folder: Path, depth: int = 3) -> Iterator[Path]:
    if child(folder, "seqinfo.ini", "img1") or _has_boxes(folder):
        yield folder
    elif depth:
        for each in children(folder):
            if each.is_dir():
                yield from _sequence_folders(each, depth - 1)


def _has_boxes(folder: Path) -> bool:
    truth_folder = child(folder, "gt")
    has_labels = children(truth_folder, TABLE_SUFFIXES) or truth_file(truth_folder)
    return bool(has_labels or children(child(folder, "det"), DETECTION_SUFFIXES))


def _video_of(folder: Path) -> Path | None:
    """In a sequence's folder without images: its one video, or the one of several that has the folder's name."""
    videos = videos_in(folder)
    if len(videos) > 1:
        videos = [video for video in videos if video.stem == folder.name]
    if len(videos) != 1:
        return None
    image_folder = child(folder, read_seqinfo(child(folder, "seqinfo.ini")).image_folder)
    return None if children(image_folder, IMAGE_SUFFIXES) else videos[0]


def _is_labelled_video(source: Path) -> bool:
    folder = source.absolute().parent
    return source.is_file() and _has_boxes(folder) and _video_of(folder) == source.absolute()
