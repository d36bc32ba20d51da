"""`--render` for a camera, whose frames cannot be read again: they are drawn and encoded in the background."""

from collections import deque
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path

from lbt_harness.contracts import Frame, Tracks
from lbt_harness.files import reported
from lbt_harness.render.drawing import Painter
from lbt_harness.render.encoder import Encoder, encoding, with_even_sides
from lbt_harness.support.priority import background_thread

MOST_WAITING = 16
"""Frames. While so many wait for the encoder, further ones are left out of the video."""
IN_FRAGMENTS = "+frag_keyframe+empty_moov+default_base_moof"
"""Such a file can be played while it is written, and its index is not held in memory."""
KEYFRAME_SECONDS = 2
NICENESS = 3
"""The encoder comes after the frame loop, and before the detector, which would take all the time that there is."""


class LiveVideo:
    def __init__(self, fps: float, class_names: Mapping[int, str], without: Collection[str]) -> None:
        self._fps = fps
        self._without = without
        self._class_names = _worth_naming(class_names)
        self._painter = Painter(self._class_names, marks_mistakes=False, without=without)
        self._thread = background_thread("render", NICENESS)
        self._waiting: deque[Future[None]] = deque()
        self._closing = ExitStack()
        self._encoder: Encoder | None = None
        self.path: Path | None = None
        """Set this before the first frame."""
        self.left_out = 0

    def add(self, frame: Frame, tracks: Tracks, class_names: Mapping[int, str]) -> None:
        """If an earlier frame could not be written, its error is raised here."""
        while self._waiting and self._waiting[0].done():
            self._waiting.popleft().result()
        if len(self._waiting) >= MOST_WAITING:
            self.left_out += 1
        else:
            self._waiting.append(self._thread.submit(self._write, frame, tracks, _worth_naming(class_names)))

    def close(self) -> None:
        self._thread.shutdown()
        if self.path:
            with reported(self.path), self._closing:
                for each in self._waiting:
                    each.result()

    def _write(self, frame: Frame, tracks: Tracks, class_names: dict[int, str]) -> None:
        assert self.path
        if class_names != self._class_names:  # A function names its classes as it finds them.
            self._class_names = class_names
            self._painter = Painter(class_names, marks_mistakes=False, without=self._without)
        image = with_even_sides(frame.pixels)
        self._painter.draw(image, frame, tracks, {})
        with reported(self.path):
            if self._encoder is None:
                keyframes = str(max(1, round(KEYFRAME_SECONDS * self._fps)))
                options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "24", "g": keyframes}
                self._encoder = self._closing.enter_context(encoding(self.path, self._fps, IN_FRAGMENTS, options))
            self._encoder.add(image, frame.time)


def _worth_naming(class_names: Mapping[int, str]) -> dict[int, str]:
    return dict(class_names) if len(class_names) > 1 else {}
