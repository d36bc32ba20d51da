"""The `video` data set, and a video file as a sequence."""

from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path

import lbt_harness as lbt
from lbt_datasets.images import ImageSequence, LabelledImages, LabelledOptions, NumberedImages
from lbt_datasets.video.display import Display, read_display
from lbt_datasets.video.reading import counted_frames, stamped_frames
from lbt_datasets.video.timeline import Timeline, read_timeline
from lbt_harness.formats.folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES, children


def videos_in(folder: Path | None) -> list[Path]:
    """Without those that `--render` wrote."""
    return [path for path in children(folder, VIDEO_SUFFIXES) if not path.name.endswith("-tracks.mp4")]


class Video(lbt.Dataset):
    """A video file, a folder of videos, or a folder of images."""

    class Options(LabelledOptions):
        square_pixels: bool = True
        """Stretch a video whose pixels are not square, as a player does. Without it, boxes are in stored pixels."""
        decode_all: bool = False
        """Count a video's frames by decoding all of it, so that frames that are lost to damage are left out."""

    def recognises(self, source: Path) -> bool:
        return source.is_file() or bool(children(source, IMAGE_SUFFIXES | VIDEO_SUFFIXES))

    def sequences(self, source: Path | None) -> list[lbt.Sequence]:
        if source is None:
            raise lbt.UsageError("the video data set needs a SOURCE")
        videos = [source] if source.is_file() else children(source, VIDEO_SUFFIXES)
        if len(children(source, IMAGE_SUFFIXES)) > len(videos):
            return [_ImageFolder(source.resolve().name, source, self.options)]
        return [VideoFile(path, self.options.square_pixels, self.options.decode_all) for path in videos]


class _ImageFolder(ImageSequence):
    def __init__(self, name: str, folder: Path, options: LabelledOptions) -> None:
        super().__init__(name, folder, options)
        self.options = options

    def for_labels(self, labels: lbt.Sequence) -> lbt.Sequence:
        """Labels count frames by the images' numbers, unless they name the images themselves."""
        if isinstance(labels, LabelledImages) and labels.names_images():
            return self
        return NumberedImages(self.name, self.image_folder, labels, self.options, self.reader)


class VideoFile(lbt.Sequence):
    """The pictures that the decoder gives, as a player shows them. The file is not opened until it is asked about."""

    has_images = True

    def __init__(self, path: Path, square_pixels: bool = True, decode_all: bool = False) -> None:
        self.path = path
        self.name = path.stem
        self.length_source = str(path)
        self.square_pixels = square_pixels
        self.decode_all = decode_all

    @cached_property
    def length(self) -> int:  # type: ignore[override]
        return self._timeline.length

    @cached_property
    def fps(self) -> float | None:  # type: ignore[override]
        return self._timeline.fps

    @cached_property
    def size(self) -> tuple[int, int]:  # type: ignore[override]
        return self._display.size

    def times(self) -> lbt.Array | None:
        return self._timeline.times

    def images(self, indices: lbt.Array) -> Iterator[lbt.Array]:
        timeline = self._timeline
        if timeline.index is None:
            frames = counted_frames(self.path, indices, careful=timeline.damaged)
        else:
            frames = stamped_frames(self.path, timeline.index, indices)
        with closing(frames):
            yield from map(self._display.picture, frames)

    def files(self) -> list[Path]:
        return [self.path]

    @cached_property
    def _timeline(self) -> Timeline:
        return read_timeline(self.path, self.decode_all)

    @cached_property
    def _display(self) -> Display:
        return read_display(self.path, self.square_pixels)
