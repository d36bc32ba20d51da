"""`run --live`: each sequence or camera is tracked as it plays, and what has been tracked is saved however it ends."""

import sys
from collections.abc import Collection, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace

from lbt_harness.contracts import Sequence, Truth
from lbt_harness.errors import first_few
from lbt_harness.formats.tidy import NamedTracks
from lbt_harness.live.loop import LiveLoop, Punctuality
from lbt_harness.live.opening import open_live
from lbt_harness.live.recorder import Recorder
from lbt_harness.live.rehearsal import rehearse
from lbt_harness.live.stopping import StopRequest, handled_by
from lbt_harness.pipeline.loop import Pipeline
from lbt_harness.pipeline.tracked import Tracked
from lbt_harness.setup.settings import Recipe
from lbt_harness.storage.live_folder import LiveFolder
from lbt_harness.storage.records.run import Request, RunRecord
from lbt_harness.storage.run_folder import TIDY_TRACKS, RunFolder
from lbt_harness.support.progress import progress_bar
from lbt_harness.verbs.outcomes import Outcome, assemble, outcome_of


class LiveRun:
    record: RunRecord

    def __init__(self, recipe: Recipe, request: Request, folder: RunFolder | None, progress: bool) -> None:
        self._recipe = recipe
        self._request = request
        self._folder = LiveFolder(folder) if folder else None
        self._progress = progress
        self._stop = StopRequest()
        self._listening = ExitStack()
        """From the first frame until the last result is saved, a signal only asks the run to stop."""
        self._outcomes: dict[str, Outcome] = {}
        self._punctuality: dict[str, Punctuality] = {}
        self.tracked: dict[str, Tracked] = {}
        self.tracks: list[NamedTracks] = []

    def track(
        self, sequences: list[Sequence], truths: Mapping[str, Truth | None], video_without: Collection[str] | None
    ) -> None:
        """With `video_without`, a video is made as the frames come, without those parts."""
        with self._listening, ExitStack() as stack:
            if self._folder:
                stack.enter_context(closing(self._folder))
            for sequence in sequences:
                if not self._stop.has_come():
                    self._track(sequence, video_without)
                if sequence.name in self.tracked and truths[sequence.name]:
                    self._save(sequence, truths[sequence.name])
            if not self.tracked:  # It was stopped before its first frame.
                raise KeyboardInterrupt
            if unplayed := sequences[len(self.tracked) :]:
                last = sequences[len(self.tracked) - 1]
                names = first_few(sequence.name for sequence in unplayed)
                self.tracked[last.name].record.notes.append(f"the run was ended before {names}")
                self._save(last, truths[last.name])

    def _track(self, sequence: Sequence, video_without: Collection[str] | None) -> None:
        """The result is saved first, since a silent camera or a slow detector may take seconds to let go."""
        with ExitStack() as stack:
            source = stack.enter_context(open_live(sequence, self._recipe.settings))
            loop = LiveLoop(Pipeline(self._recipe, source.recorded, source.fps, sequence.name), source)
            stack.enter_context(closing(loop.background))
            rehearse(loop.pipeline, source.preview)
            recorder = stack.enter_context(closing(Recorder(loop, self._folder, video_without)))
            self._listening.enter_context(handled_by(self._stop))
            try:
                self._play(loop, recorder)
            finally:
                if recorder.has_frames:
                    self.tracked[sequence.name], tracks = recorder.result()
                    self.tracks.append(tracks)
                    self._punctuality[sequence.name] = loop.punctuality()
                    self._save(sequence, truth=None)

    def _play(self, loop: LiveLoop, recorder: Recorder) -> None:
        source = loop.source
        if self._progress and not self.tracked:
            destination = f" into {self._folder.out / TIDY_TRACKS}" if self._folder else ""
            print(f"Tracking live{destination}. Ctrl-C ends the run.", file=sys.stderr, flush=True)
        with (
            progress_bar(source.sequence.name, source.frames, self._progress) as report,
            closing(loop.answers(self._stop.has_come)) as answers,
        ):
            for frame, tracks in answers:
                recorder.add(frame, tracks)
                report(loop.pipeline.frames, f"{len(tracks)} tracks")

    def _save(self, sequence: Sequence, truth: Truth | None) -> None:
        """Dropped frames are among those that are scored, and have no tracks."""
        tracked = self.tracked[sequence.name]
        self._outcomes[sequence.name] = outcome_of(sequence, truth, tracked, tracked.sample.indices)
        record = assemble(self._request, self._outcomes)
        total = Punctuality.pooled(list(self._punctuality.values()))
        by_sequence = {name: each.record() for name, each in self._punctuality.items()}
        record = replace(record, timing=record.timing.with_live(total.record(), by_sequence))
        self.record = self._folder.save(record) if self._folder else record
