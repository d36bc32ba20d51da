"""`stored`: results that another tool wrote, as a column of a study."""

from dataclasses import replace

import numpy as np
from pydantic import DirectoryPath

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.formats import mot
from lbt_harness.formats.folders import results_file


class Stored(lbt.Tracker):
    """Reads finished results from a folder of MOTChallenge files."""

    detector = "none"
    offline = True  # Nothing is known of how they were made.

    class Options(lbt.Options):
        folder: DirectoryPath
        """Holds <sequence>.txt for all frames, and perhaps stride-K/ with results for a copy thinned K times."""

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        return lbt.Tracks.of()

    def finish(self, results: lbt.Table, frames: Array) -> lbt.Table:
        sequence, stride = self.context.sequence, int(frames[1] - frames[0]) if len(frames) > 1 else 1
        assert sequence
        thinned, hint = self.options.folder / f"stride-{stride}", "files with 1 added to their frames"
        if thinned.is_dir():
            if frames[0]:
                raise lbt.UsageError(
                    f"{thinned} holds results from the first frame on; leave out --frames and other phases"
                )
            table = mot.read_results(
                results_file(thinned, sequence.name), mot.Extent(len(frames), f"a stride of {stride}", option=hint)
            )
            return replace(table, frames=frames[table.frames])
        extent = mot.Extent(
            sequence.length if sequence.length_source else None, sequence.length_source or "", option=hint
        )
        table = mot.read_results(results_file(self.options.folder, sequence.name), extent)
        if stride > 1:
            if len(table) and table.frames.max() < len(frames) < sequence.length / 1.5:
                raise lbt.InputError(
                    f"{self.options.folder}: {sequence.name} ends at frame {table.frames.max() + 1}; "
                    f"put a thinned copy's results in {thinned}"
                )
            self.context.notes["remark"] = (
                "stored results were made at the full rate, and are only scored on the kept frames"
            )
        return table[np.isin(table.frames, frames)]
