"""`stored`: results that another tool wrote, as a column of a study."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import DirectoryPath

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.contracts import NO_CLASS
from lbt_harness.formats import mot
from lbt_harness.formats.class_names import renumbered
from lbt_harness.formats.lookup import boxes_for
from lbt_harness.formats.own_layout import own_file

FROM_ONE = "files with 1 added to their frames"


class Stored(lbt.Tracker):
    """Reads finished results from a folder with a file for each sequence, or from Ultralytics' labels."""

    detector = "none"
    offline = True  # Nothing is known of how they were made.
    reports_online = False

    class Options(lbt.Options):
        folder: DirectoryPath
        """Holds <sequence>.txt for all frames, and perhaps stride-K/ with results for a copy thinned K times."""

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        return lbt.Tracks.of()

    def finish(self, results: lbt.Table, frames: Array) -> lbt.Table:
        sequence = self.context.sequence
        assert sequence
        stride = int(frames[1] - frames[0]) if len(frames) > 1 else 1
        thinned = self.options.folder / f"stride-{stride}"
        if thinned.is_dir():
            self.stored_boxes = _read_thinned(thinned, sequence, frames, stride)
        else:
            self.stored_boxes = self._read_whole(sequence, frames)
            if stride > 1:
                self._require_full_rate(self.stored_boxes, sequence, frames, thinned)
        return self.stored_boxes[np.isin(self.stored_boxes.frames, frames)]

    def _read_whole(self, sequence: lbt.Sequence, frames: Array) -> lbt.Table:
        table = _read(self.options.folder, sequence, mot.Extent.of(sequence, FROM_ONE))
        half = sequence.half("val-half")
        run_is_in_second_half = frames[0] >= half.start
        if len(table) and run_is_in_second_half and table.frames[-1] < len(half):
            notes = (*table.notes, "they are numbered within the second half")
            return replace(table, frames=table.frames + half.start, notes=notes)
        return table

    def _require_full_rate(self, table: lbt.Table, sequence: lbt.Sequence, frames: Array, thinned: Path) -> None:
        """Results that end within the count of kept frames, far short of the sequence, are those of a thinned copy."""
        if len(table) and table.frames[-1] < len(frames) < sequence.length / 1.5:
            raise lbt.InputError(
                f"{self.options.folder}: {sequence.name} ends at frame {table.frames[-1] + 1}; "
                f"put a thinned copy's results in {thinned}"
            )
        if not np.isin(table.frames, frames).all():
            self.context.notes["remark"] = (
                "stored results were made at the full rate, and are only scored on the kept frames"
            )


def _read(folder: Path, sequence: lbt.Sequence, extent: mot.Extent) -> lbt.Table:
    """Classes that the file names get the ground truth's numbers, or none if that has no names."""
    path = own_file(folder, sequence)
    if path and (own := sequence.results(path)) is not None:
        return own
    file = boxes_for(folder, sequence, "results", sequence.chosen)
    table = file.results(extent, sequence)
    if file.path.is_dir():
        mot.require_pixels(table, extent.boxes, file.path)
    if table.class_names and not sequence.class_names:
        return replace(table, classes=np.full(len(table), NO_CLASS))
    return renumbered(table, sequence.class_names)


def _read_thinned(folder: Path, sequence: lbt.Sequence, frames: Array, stride: int) -> lbt.Table:
    if frames[0] != sequence.start:
        raise lbt.UsageError(
            f"{folder} holds results from the first frame on; leave out --frames, --split and other phases"
        )
    extent = mot.Extent(len(frames), f"a stride of {stride}", option=FROM_ONE, size=sequence.size)
    table = _read(folder, sequence, extent)
    return replace(table, frames=frames[table.frames])
