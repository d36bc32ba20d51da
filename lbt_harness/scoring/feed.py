"""Feeds TrackEval's metric classes, which compute every figure."""

from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.scoring.library import CLEAR, HOTA, Identity
from lbt_harness.scoring.pairs import Pairs

Raw = dict[str, dict[str, Any]]
"""TrackEval's own results, by metric."""

FEW_IDS = 800


@cache
def metrics(iou: float = 0.5) -> dict[str, Any]:
    config = {"THRESHOLD": iou, "PRINT_CONFIG": False}
    return {"HOTA": HOTA(), "CLEAR": CLEAR(dict(config)), "Identity": Identity(dict(config))}


def evaluate(pairs: Pairs, iou: float) -> Raw:
    whole, named = _data(pairs), metrics(iou)
    if whole["num_gt_ids"] + whole["num_tracker_ids"] <= FEW_IDS:
        return {name: metric.eval_sequence(whole) for name, metric in named.items()}
    from lbt_harness.scoring.groups import groups

    parts = {"HOTA": groups(pairs, pairs.ious > 0, False), "Identity": groups(pairs, pairs.ious >= iou, True)}
    raw = {"CLEAR": named["CLEAR"].eval_sequence(whole)}
    for name, each in parts.items():
        raw[name] = named[name].combine_sequences(dict(enumerate(map(named[name].eval_sequence, map(_data, each)))))
    return raw


def _data(pairs: Pairs) -> dict[str, Any]:
    """TrackEval's input. Frames in which neither side has a box change no figure, and are left out."""
    frames = np.union1d(pairs.truth.frames, pairs.results.frames)
    data: dict[str, Any] = {"num_timesteps": len(frames)}
    starts = []
    for side, table in (("gt", pairs.truth), ("tracker", pairs.results)):
        distinct, ids = np.unique(table.ids, return_inverse=True)
        starts.append([*table.frames.searchsorted(frames).tolist(), len(table)])
        data |= {f"num_{side}_ids": len(distinct), f"num_{side}_dets": len(table)}
        data[f"{side}_ids"] = [ids[start:stop] for start, stop in pairwise(starts[-1])]
    return data | {"similarity_scores": _Similarities(pairs, *starts)}


class _Similarities:
    """Each frame's IoU matrix, made when it is asked for."""

    def __init__(self, pairs: Pairs, rows: list[int], columns: list[int]) -> None:
        starts = pairs.rows.searchsorted(rows)
        frame = np.repeat(np.arange(len(rows) - 1), np.diff(starts))
        row, column, widths = (
            pairs.rows - np.array(rows)[frame],
            pairs.columns - np.array(columns)[frame],
            np.diff(columns),
        )
        self.shapes = list(zip(np.diff(rows).tolist(), widths.tolist(), strict=True))
        self.starts, self.places, self.ious = starts.tolist(), row * widths[frame] + column, pairs.ious

    def __getitem__(self, frame: int) -> Array:
        matrix, span = np.zeros(self.shapes[frame]), slice(self.starts[frame], self.starts[frame + 1])
        matrix.put(self.places[span], self.ious[span])
        return matrix
