"""Tracks that are kept on disk as they come, so that a run of any length takes the same memory."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile, gettempdir

import numpy as np

from lbt_harness.contracts import Array, Table, Tracks
from lbt_harness.files import reported
from lbt_harness.formats.tidy import NamedTracks


class Spool:
    """A nameless file for each column, in `folder` or else among the system's temporary files."""

    def __init__(self, folder: Path | None) -> None:
        self._empty = _columns(NamedTracks("", Table.of((), Tracks.of()), np.empty(0), {}))
        self._folder = folder or Path(gettempdir())
        with reported(self._folder), ExitStack() as opening:
            self._files = [opening.enter_context(TemporaryFile(dir=self._folder)) for _ in self._empty]
            self._closing = opening.pop_all()
        self._rows = 0
        self.ids: set[int] = set()

    def add(self, tracks: NamedTracks) -> None:
        with reported(self._folder):
            for file, column, empty in zip(self._files, _columns(tracks), self._empty, strict=True):
                file.write(column.astype(empty.dtype).tobytes())
                file.flush()
        self._rows += len(tracks.table)
        self.ids.update(tracks.table.ids.tolist())

    def mapped(self) -> tuple[Table, Array]:
        """The table, and the time of each row. They take memory only as they are read, and outlive the spool."""
        columns = self._empty
        if self._rows:
            columns = [
                np.asarray(np.memmap(file, empty.dtype, "c", shape=(self._rows, *empty.shape[1:])))
                for file, empty in zip(self._files, self._empty, strict=True)
            ]
        frames, ids, boxes, scores, classes, origins, times = columns
        return Table(frames, ids, boxes, scores, classes, origins), times

    def close(self) -> None:
        with reported(self._folder):
            self._closing.close()


def _columns(tracks: NamedTracks) -> list[Array]:
    table = tracks.table
    return [table.frames, table.ids, table.boxes, table.scores, table.classes, table.origins, tracks.times]
