"""A live run's files, which grow by whole frames and can be read at any time."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from lbt_harness.files import reported
from lbt_harness.formats.mot import results_text
from lbt_harness.formats.tidy import NamedTracks, csv_chunks, csv_lines
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.run_folder import TIDY_TRACKS, RunFolder, tracks_name


class LiveFolder:
    """An earlier run is removed only when the first frame has come."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self.out = folder.out
        self._names: list[str] = []
        self._files: dict[str, BinaryIO] = {}

    def add(self, tracks: NamedTracks) -> None:
        if TIDY_TRACKS not in self._files:
            self._append(TIDY_TRACKS, b"".join(csv_chunks([])))
        self._append(tracks_name(tracks.sequence), results_text(tracks.table).encode())
        self._append(TIDY_TRACKS, b"".join(csv_lines(tracks)))

    def new(self, name: str) -> Path:
        """The path for a file of the run. It does not exist, so nothing is written through a link."""
        path = self.out / name
        with reported(path):
            if not self._names:
                for earlier in ("run.json", *self._folder.earlier_files):
                    (self.out / earlier).unlink(missing_ok=True)
            path.parent.mkdir(exist_ok=True)
            path.unlink(missing_ok=True)
        self._names.append(name)
        return path

    def save(self, run: RunRecord) -> RunRecord:
        """Returns the run with its `files`."""
        return self._folder.save_record(replace(run, files=["run.json", *self._names]))

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def _append(self, name: str, text: bytes) -> None:
        """On a full disk, a file is left without the part of a frame that fitted."""
        with reported(self.out / name):
            if name not in self._files:
                self._files[name] = self.new(name).open("xb", buffering=0)
            file = self._files[name]
            size = file.tell()
            try:
                while text:
                    text = text[file.write(text) :]
            except OSError:
                file.truncate(size)
                raise
