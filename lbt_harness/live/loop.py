"""The live loop: take the newest frame, answer it, and note how long after its capture that was."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from time import monotonic

from lbt_harness.contracts import Frame, Tracks
from lbt_harness.live.feed import POLL
from lbt_harness.live.source import LiveSource
from lbt_harness.pipeline.background import Background
from lbt_harness.pipeline.loop import Pipeline
from lbt_harness.storage.records.timing import LiveTiming, Quantiles
from lbt_harness.support.durations import Durations
from lbt_harness.support.priority import quick_switches, short_collections


@dataclass
class Punctuality:
    dropped: int = 0
    latencies: Durations = field(default_factory=Durations)
    detection_delays: Durations = field(default_factory=Durations)

    @classmethod
    def pooled(cls, parts: list["Punctuality"]) -> "Punctuality":
        pooled = cls()
        for part in parts:
            pooled.dropped += part.dropped
            pooled.latencies.update(part.latencies)
            pooled.detection_delays.update(part.detection_delays)
        return pooled

    def record(self) -> LiveTiming:
        return LiveTiming(self.dropped, Quantiles.of(self.latencies), Quantiles.of(self.detection_delays))


class LiveLoop:
    def __init__(self, pipeline: Pipeline, source: LiveSource) -> None:
        assert isinstance(pipeline.late, Background)
        self.pipeline = pipeline
        self.background = pipeline.late
        self.source = source
        self.latencies = Durations()
        self.time_zero: datetime | None = None
        """The time of day at which the frames' time was 0."""

    def answers(self, should_stop: Callable[[], bool]) -> Generator[tuple[Frame, Tracks], None, None]:
        feed = self.source.feed
        stopwatch = self.pipeline.call.stopwatch
        with quick_switches(), short_collections():
            self.source.start(self.pipeline.decode_every > 0)
            stopwatch.restart()
            try:
                while not should_stop() and not feed.is_exhausted:
                    captured = feed.take(POLL)
                    stopwatch.lap("wait")
                    if captured is None:
                        continue
                    tracks = self.pipeline.step(captured.frame)
                    latency = monotonic() - captured.at
                    self.latencies.add(latency)
                    if self.time_zero is None:
                        self.time_zero = datetime.now().astimezone() - timedelta(seconds=latency + captured.frame.time)
                    yield captured.frame, tracks
                    stopwatch.lap("harness")
            finally:
                feed.stop()

    def punctuality(self) -> Punctuality:
        dropped = len(self.source.sample().indices) - len(self.latencies)
        return Punctuality(dropped, self.latencies, self.background.delays)
