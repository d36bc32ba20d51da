"""`public`: detections that are stored with the data set."""

from dataclasses import replace
from typing import Literal

import numpy as np

import lbt_harness as lbt

WIDTHS = {"displacement": 2, "propagated": 4}
SHORTEST_EMBEDDING = 16


class Public(lbt.Detector):
    """Replays the detections that are stored with the data set."""

    replayed = stateful = True

    class Options(lbt.Options):
        file: str | None = None
        """Which stored set: a file in det/, or a UA-DETRAC detector's name."""
        scores: Literal["auto", "raw"] = "auto"
        """`auto` maps scores that are no probabilities to 0..1, so that trackers' thresholds work."""
        extra: tuple[Literal["displacement", "propagated", "embedding"], ...] = ()
        """The cues in the columns after the tenth, in order. By default, 16 or more columns are an embedding."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        if context.sequence is None:
            raise lbt.UsageError("a stream has no stored detections; choose another detector")
        table = context.sequence.detections(options.file)
        scores, context.notes["scores"] = (
            (table.scores, "raw") if options.scores == "raw" else as_probabilities(table.scores)
        )
        cues = {name: cue for name, cue in table.cues.items() if name != "extra"}
        if "extra" in table.cues or options.extra:
            cues |= _split(table.cues.get("extra", np.empty((len(table), 0))), options.extra, context.sequence.name)
        self.supplies = frozenset(cues) & context.wanted
        self.table = replace(table, scores=scores, cues={name: cues[name] for name in self.supplies})
        if scores is not table.scores:  # A --threshold means the scores as the user knows them.
            self.table.cues["unmapped_score"] = table.scores
        self._propagated = np.empty((0, 8))

    def detect(self, frames: list[lbt.Frame]) -> list[lbt.Detections]:
        found = [self.table.detections(frame.index).copy() for frame in frames]
        for frame, detections in zip(frames, found, strict=True):
            if "propagated" in detections.cues:  # Stored with a box is where it will be in the next frame.
                frame.cues["propagated"], ahead = self._propagated, detections.cues.pop("propagated")
                self._propagated = np.hstack([detections.boxes, ahead[:, :2], ahead[:, :2] + ahead[:, 2:]])
        return found


def as_probabilities(scores: lbt.Array) -> tuple[lbt.Array, str]:
    """The scores in 0..1 with their order kept, and a description of the mapping."""
    distinct = np.unique(scores)
    if len(distinct) == 1 and distinct[0] != 1 and not 0 < distinct[0] < 1:
        return np.ones_like(scores), f"all are {distinct[0]:g}, mapped to 1"
    if distinct.tolist() == [0, 1]:
        return np.where(scores > 0, 1, 0.75), "0 or 1, with 0 mapped to 0.75"
    if not len(distinct) or 0 <= distinct[0] <= distinct[-1] <= 1:
        return scores, "raw"
    if distinct[0] >= 0 and 50 < distinct[-1] <= 100:
        return scores / 100, "percentages, divided by 100"
    ranks = np.sort(scores).searchsorted(scores, "right") / len(scores)
    return 0.3 + 0.7 * ranks, f"from {distinct[0]:g} to {distinct[-1]:g}, mapped by rank to 0.3..1"


def _split(columns: lbt.Array, names: tuple[str, ...], sequence: str) -> dict[str, lbt.Array]:
    count = columns.shape[1]
    names = names or ("embedding",) * (count >= SHORTEST_EMBEDDING)
    rest = count - sum(WIDTHS.get(name, 0) for name in names)
    if rest < 0 or (rest > 0) != ("embedding" in names):
        raise lbt.InputError(
            f"{sequence}: its detections have {count} columns after the tenth, from line 1 on; name them with "
            "--detector public:extra=displacement,propagated,embedding; decimal commas need ';' between columns"
        )
    return dict(
        zip(
            names,
            np.hsplit(columns, np.cumsum([WIDTHS.get(name, rest) for name in names[:-1]], dtype=int)),
            strict=True,
        )
    )
