"""`public`: stored detections."""

from contextlib import suppress
from dataclasses import astuple, replace
from pathlib import Path
from typing import Literal

import numpy as np

import lbt_harness as lbt
from lbt_harness.digests import digest
from lbt_plugins.detectors._scores import ScoreMapping
from lbt_plugins.detectors._stored import FileOptions, stored_detections

WIDTHS = {"displacement": 2, "propagated": 4}
SHORTEST_EMBEDDING = 16


class Public(lbt.Detector):
    """Replays detections that are stored with the data set, or in any file."""

    replayed = True
    stateful = True

    class Options(FileOptions):
        scores: Literal["auto", "raw"] = "auto"
        """`auto` maps scores that are no probabilities to 0..1, so that trackers' thresholds work."""
        split: Literal["val-half"] | None = None
        """The file holds the second half alone, and numbers its frames from 1."""
        extra: tuple[Literal["displacement", "propagated", "embedding"], ...] = ()
        """The cues in the columns after the tenth, in order. By default, 16 or more columns are an embedding."""

    @classmethod
    def capabilities(cls, options: Options, sequence: lbt.Sequence | None) -> lbt.Capabilities:
        """It supplies the cues that the file holds."""
        if sequence is None:
            return lbt.Capabilities()
        return lbt.Capabilities(supplies=frozenset(_cues(stored_detections(sequence, options), options, sequence)))

    @classmethod
    def inputs(cls, options: Options) -> list[Path]:
        path = options.path
        if path is None:
            return []
        cues = path.with_name(f"{path.stem}.npz") if path.is_file() else None
        return [path, cues] if cues and cues.is_file() else [path]

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        sequence = context.sequence
        if sequence is None:
            raise lbt.UsageError("a stream has no stored detections; choose another detector")
        table = stored_detections(sequence, options)
        if options.split:
            table = replace(table, frames=table.frames + sequence.half(options.split).start)
        self.stored_boxes = table
        self.class_names = table.class_names

        mapping = ScoreMapping("raw")
        if options.scores == "auto":
            key = ("score mapping", options.file, _copy_name(sequence), sequence.siblings or sequence)
            mapping = context.once(key, lambda: ScoreMapping.suiting(_scores_of_the_detector(sequence, options)))
        context.notes["scores"] = mapping.description
        self.fingerprint = digest(astuple(mapping))
        self.looks_ahead = mapping.rank_weight > 0

        cues = {name: cue for name, cue in _cues(table, options, sequence).items() if name in context.wanted}
        self.supplies = frozenset(cues)
        self._table = replace(table, cues=cues)
        self._raw_scores = None
        if mapping.description != "raw":
            self._table.scores = mapping(table.scores)
            self._raw_scores = table.scores
        self._propagated = np.empty((0, 8))

    def detect(self, frames: list[lbt.Frame]) -> list[lbt.Detections]:
        return [self._replay(frame) for frame in frames]

    def _replay(self, frame: lbt.Frame) -> lbt.Detections:
        detections = self._table.detections(frame.index).copy()
        if self._raw_scores is not None:
            detections.raw_scores = self._raw_scores[self._table.span(frame.index)]
        if "propagated" in detections.cues:  # Stored with a box is where it will be in the next frame.
            frame.cues["propagated"] = self._propagated
            corners, sizes = np.hsplit(detections.cues.pop("propagated"), 2)
            self._propagated = np.hstack([detections.boxes, corners, corners + sizes])
        return detections


def _scores_of_the_detector(sequence: lbt.Sequence, options: FileOptions) -> lbt.Array:
    """From this sequence's file, and the same detector's files for the other sequences of the source."""
    scores = [stored_detections(sequence, options).scores]
    for other in sequence.siblings:
        if other.name != sequence.name and _copy_name(other) == _copy_name(sequence):
            with suppress(lbt.HarnessError):  # A run that needs that file will say what is wrong with it.
                scores.append(stored_detections(other, options).scores)
    return np.concatenate(scores)


def _copy_name(sequence: lbt.Sequence) -> str:
    """MOT17 has a copy of each video for each detector, such as MOT17-02-DPM. For other data, this is empty."""
    return sequence.name[len(sequence.video) :] if sequence.video else ""


def _cues(table: lbt.Table, options: Public.Options, sequence: lbt.Sequence) -> dict[str, lbt.Array]:
    """Those that came by name, and those in the columns after the tenth."""
    cues = dict(table.cues)
    columns = cues.pop("extra", np.empty((len(table), 0)))
    count = columns.shape[1]
    names = options.extra
    if not names and count >= SHORTEST_EMBEDDING:
        names = ("embedding",)
    embedding_width = count - sum(WIDTHS.get(name, 0) for name in names)
    if embedding_width < 0 or (embedding_width > 0) != ("embedding" in names):
        raise lbt.InputError(
            f"{sequence.name}: its detections have {count} columns after the tenth, from line 1 on; name them with "
            "--detector public:extra=displacement,propagated,embedding; decimal commas need ';' between columns"
        )
    start = 0
    for name in names:
        width = WIDTHS.get(name, embedding_width)
        cues[name] = columns[:, start : start + width]
        start += width
    return cues
