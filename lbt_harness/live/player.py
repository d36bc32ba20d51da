"""A recorded sequence, played at its own pace as if a camera gave it."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import chain, repeat
from time import monotonic

from lbt_harness.contracts import Array, Frame, Sequence
from lbt_harness.live.feed import Captured
from lbt_harness.live.source import LiveSource
from lbt_harness.pipeline.reading import read_ahead
from lbt_harness.setup.sampling import Sample, Sampling

MOST_BEHIND = 0.25
"""Seconds. If decoding falls further behind, it skips to the present."""
AHEAD = 2
"""Frames that are decoded before they are due. A skip has to wait for them."""


class Player(LiveSource):
    """A frame counts as captured when it is due, however late it is decoded."""

    def __init__(self, sequence: Sequence, sampling: Sampling) -> None:
        super().__init__()
        self.sequence = self.recorded = sequence
        self._sample = sampling.sample(sequence)
        self.frames = len(self._sample.indices)
        self.fps = self._sample.working_fps(sequence.name)
        self._decoded = read_ahead(sequence, self._sample.indices, AHEAD)
        self.preview = next(self._decoded) if sequence.has_images else None

    def start(self, needs_images: bool) -> None:
        images = chain([self.preview], self._decoded) if needs_images else repeat(None)
        self.feed.fill(self._frames(images, needs_images))

    def sample(self) -> Sample:
        is_played = self._sample.indices <= self.feed.last_index
        return replace(self._sample, indices=self._sample.indices[is_played], times=self._sample.times[is_played])

    def notes(self) -> list[str]:
        if self.feed.last_index in (None, self._sample.indices[-1]):
            return []
        return [f"the run was ended at frame {self.sample().indices[-1] + 1} of {self.sequence.length}"]

    def close(self) -> None:
        super().close()
        self._decoded.close()

    def _frames(self, images: Iterator[Array | None], can_seek: bool) -> Generator[Captured, None, None]:
        indices, times = self._sample.indices, self._sample.times
        dues = times - times[0] + monotonic()
        seek_seconds = 0.0
        place = 0
        image: Array | None
        while place < len(indices):
            if can_seek and monotonic() - dues[place] > MOST_BEHIND and place < len(indices) - 1:
                began = monotonic()
                place = min(int(dues.searchsorted(began + seek_seconds)), len(indices) - 1)
                images = self._from(place)
                image = next(images)
                seek_seconds = monotonic() - began
            else:
                image = next(images)
            if self.feed.stopping.wait(dues[place] - monotonic()):
                return
            yield Captured(Frame(int(indices[place]), float(times[place]), image), float(dues[place]))
            place += 1

    def _from(self, place: int) -> Iterator[Array]:
        self._decoded.close()
        self._decoded = read_ahead(self.sequence, self._sample.indices[place:], AHEAD)
        return self._decoded
