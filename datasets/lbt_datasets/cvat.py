"""CVAT's exports as they are downloaded, each with the video or the images that come with it."""

from pathlib import Path

import lbt_harness as lbt
from lbt_datasets.filmed import FilmedSequence
from lbt_datasets.images import NumberedImages, ZippedImages
from lbt_datasets.mot_options import MotOptions
from lbt_datasets.mot_sequence import MotSequence
from lbt_datasets.video import VideoFile, videos_in
from lbt_harness.formats.archive import Archive
from lbt_harness.formats.box_files import BoxFile
from lbt_harness.formats.cvat import exports_in, is_export
from lbt_harness.formats.folders import IMAGE_SUFFIXES, child, children

_USUAL_NAME = "annotations"


class Cvat(lbt.Dataset):
    """CVAT's exports "CVAT for video 1.1", as XML or zipped, and "MOT 1.1", zipped. Or a folder of them."""

    class Options(MotOptions):
        pass

    def recognises(self, source: Path) -> bool:
        """A folder with more videos than exports is a folder of videos."""
        if source.is_file():
            return is_export(source)
        exports = exports_in(source)
        return bool(exports) and len(exports) >= len(videos_in(source)) and not child(source, "gt", "img1")

    def sequences(self, source: Path | None) -> list[lbt.Sequence]:
        if source is None:
            raise lbt.UsageError("the cvat data set needs a SOURCE")
        exports = [source] if source.is_file() else exports_in(source)
        sequences: list[lbt.Sequence] = []
        for path in exports:
            export = BoxFile(path)
            if export.names:
                sequences += [self._task(name, export.part(name)) for name in export.names]
            else:
                sequences.append(self._export(export, owns_folder=source.is_dir() and len(exports) == 1))
        return sequences

    def _task(self, name: str, labels: BoxFile) -> MotSequence:
        """One of a project's tasks."""
        return self._sequence(name, labels, self._video(labels, Path(name).stem))

    def _export(self, labels: BoxFile, owns_folder: bool) -> MotSequence:
        """A task or a job. If its folder was named, and holds no other export, the footage and det/ there are its."""
        path = labels.path
        folder = path.absolute().parent
        has_usual_name = path.stem.lower() == _USUAL_NAME
        name = folder.resolve().name if has_usual_name else path.stem
        video = self._video(labels, path.stem)
        if video is None and owns_folder and len(videos := videos_in(folder)) == 1:
            video = self.options.video(videos[0])
        if video and has_usual_name:
            name = video.name
        pictures = video or self._images(name, labels, owns_folder)
        folder_with_detections = folder if owns_folder and child(folder, "det") else None
        return self._sequence(name, labels, pictures, folder_with_detections)

    def _images(self, name: str, labels: BoxFile, owns_folder: bool) -> NumberedImages | None:
        """Those in the export's zip, or in the folder that it was unpacked to."""
        path = labels.path
        folder = path.absolute().parent
        bare = self._sequence(name, labels, None)
        if path.suffix.lower() == ".zip":
            zipped = ZippedImages(Archive(path), bare, self.options)
            return zipped if zipped.paths else None
        image_folder = child(folder, "images") if path.stem.lower() == _USUAL_NAME or owns_folder else None
        if owns_folder:
            image_folder = image_folder or folder
        if children(image_folder, IMAGE_SUFFIXES):
            return NumberedImages(name, image_folder, bare, self.options, "cvat")
        return None

    def _video(self, labels: BoxFile, stem: str) -> VideoFile | None:
        """The one beside the export that has this name, or the name that the export states."""
        stated = Path(labels.numbers.video).stem
        videos = videos_in(labels.path.absolute().parent)
        for wanted in (stem, stated):
            if found := next((video for video in videos if video.stem == wanted), None):
                return self.options.video(found)
        return None

    def _sequence(
        self, name: str, labels: BoxFile, pictures: lbt.Sequence | None, folder: Path | None = None
    ) -> MotSequence:
        if pictures is None:
            return MotSequence(name, folder, self.options, labels, reader="cvat")
        return FilmedSequence(name, folder, self.options, labels, pictures, reader="cvat")
