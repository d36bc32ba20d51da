"""What is kept of a live loop's answers: rows in the run's files and on the spool, and perhaps a video."""

from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from lbt_harness.contracts import Frame, Table, Tracks
from lbt_harness.formats.mot import as_written
from lbt_harness.formats.tidy import NamedTracks
from lbt_harness.live.loop import LiveLoop
from lbt_harness.pipeline.tracked import Tracked, tracked
from lbt_harness.scoring.naming import names_for
from lbt_harness.storage.live_folder import LiveFolder
from lbt_harness.storage.run_folder import video_name
from lbt_harness.storage.spool import Spool

ROWS_EXAMINED = 20_000
"""Whether the run came to nothing is judged by so many first rows, since all of them may not fit in memory."""


class Recorder:
    def __init__(self, loop: LiveLoop, folder: LiveFolder | None, video_without: Collection[str] | None) -> None:
        self._loop = loop
        self._name = loop.source.sequence.name
        self._folder = folder
        self._closing = ExitStack()
        self._spool = self._closing.enter_context(closing(Spool(folder.out if folder else None)))
        self._video = None
        if video_without is not None:
            from lbt_harness.render.live import LiveVideo  # Late, since its fonts take long to import.

            video = LiveVideo(loop.source.fps, self._class_names(), video_without)
            self._video = self._closing.enter_context(closing(video))
        self.has_frames = False

    def add(self, frame: Frame, tracks: Tracks) -> None:
        table = as_written(Table.of(np.full(len(tracks), frame.index), tracks))
        named = NamedTracks(self._name, table, np.full(len(tracks), frame.time), self._class_names())
        if self._folder:
            self._folder.add(named)
        self._spool.add(named)
        if self._folder and self._video:
            if not self.has_frames:
                self._video.path = self._folder.new(video_name(self._name))
            self._video.add(frame, tracks.copy(), named.class_names)
        self.has_frames = True

    def result(self) -> tuple[Tracked, NamedTracks]:
        loop = self._loop
        table, times = self._spool.mapped()
        result = tracked(loop.pipeline, loop.source.sequence, loop.source.sample(), table[:ROWS_EXAMINED])
        assert loop.time_zero
        record = replace(
            result.record,
            tracks=len(self._spool.ids),
            dropped=dict(Counter(result.record.dropped) + loop.background.call.dropped),
            notes=[*result.record.notes, *loop.source.notes(), *self._notes()],
            time_zero=loop.time_zero.isoformat(timespec="milliseconds"),
        )
        return replace(result, table=table, record=record), NamedTracks(self._name, table, times, self._class_names())

    def close(self) -> None:
        self._closing.close()

    def _class_names(self) -> dict[int, str]:
        pipeline = self._loop.pipeline
        own_names = dict(pipeline.perception.detector.class_names)
        source_names = dict(self._loop.source.sequence.class_names)
        return names_for(own_names, source_names, pipeline.recipe.settings.class_map)

    def _notes(self) -> list[str]:
        pipeline = self._loop.pipeline
        notes = []
        if pipeline.tracker.offline:
            notes.append(f"the offline step of {pipeline.recipe.tracker.entry.name} does not run live")
        if not pipeline.detected:
            notes.append("the run ended before its first detection had come")
        if self._video and self._video.left_out:
            notes.append(f"the video lacks {self._video.left_out:,} frames, for which the encoder had no time")
        return notes
