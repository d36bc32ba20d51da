"""Random clips of labelled sequences, with a part held out for validation."""

from collections.abc import Callable

import numpy as np

from lbt_harness.contracts import Sequence, Table
from lbt_harness.errors import InputError
from lbt_harness.kit.lesson import Clip

HELD_OUT = 0.1
LONGEST_CLIP = 2.0
"""Seconds."""


class Clips:
    """With ten sequences or more, whole ones are held out. With fewer, the end of each is."""

    def __init__(self, sequences: list[Sequence], label: Callable[[Sequence], Table]) -> None:
        for sequence in sequences:
            if not sequence.has_images:
                raise InputError(f"{sequence.name} has no images to train on")
        self._label = label
        if held := int(HELD_OUT * len(sequences)):
            spans = [(sequence, 0, sequence.length) for sequence in sequences]
            self._training, self._validation = spans[:-held], spans[-held:]
        else:
            cuts = [(sequence, sequence.length - max(2, int(HELD_OUT * sequence.length))) for sequence in sequences]
            if min(cut for _, cut in cuts) < 2:
                raise InputError("a sequence needs at least 4 frames to be trained on")
            self._training = [(sequence, 0, cut) for sequence, cut in cuts]
            self._validation = [(sequence, cut, sequence.length) for sequence, cut in cuts]

    def draw(self, count: int, frames: int, rng: np.random.Generator, held_out: bool = False) -> list[Clip]:
        spans = self._validation if held_out else self._training
        clips = [self._clip(spans[pick], frames, rng) for pick in rng.integers(len(spans), size=count)]
        if clips := [clip for clip in clips if any(map(len, clip.labels))]:
            return clips
        raise InputError(f"{count} random clips held no labelled object; train on footage with more objects")

    def _clip(self, span: tuple[Sequence, int, int], frames: int, rng: np.random.Generator) -> Clip:
        sequence, start, stop = span
        frames = min(frames, stop - start)
        widest = min((stop - start) // frames, round(LONGEST_CLIP * (sequence.fps or 25) / frames))
        stride = rng.integers(max(widest, 1)) + 1
        indices = rng.integers(start, stop - stride * (frames - 1)) + stride * np.arange(frames)
        table = self._label(sequence)
        table.cues.setdefault("visibility", np.ones(len(table)))
        return Clip(list(sequence.images(indices)), [table[table.span(index)] for index in indices])
