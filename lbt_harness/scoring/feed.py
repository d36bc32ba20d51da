"""Feeds TrackEval's metric classes, which compute every figure.

Their cost grows with the product of the numbers of ids. Ids that never overlap cannot affect one another's HOTA or
Identity counts, so a large sequence goes in as independent groups, which TrackEval then pools exactly.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from trackeval.metrics import CLEAR, HOTA, Identity

from lbt_harness.contracts import Array
from lbt_harness.scoring.pairs import Pairs

Raw = dict[str, dict[str, Any]]
"""TrackEval's own results, by metric."""

IDS_A_GROUP = 400


@cache
def metrics(iou: float = 0.5) -> dict[str, Any]:
    config = {"THRESHOLD": iou, "PRINT_CONFIG": False}
    return {"HOTA": HOTA(), "CLEAR": CLEAR(dict(config)), "Identity": Identity(dict(config))}


def evaluate(pairs: Pairs, iou: float) -> Raw:
    hota, clear, identity = metrics(iou).values()
    whole = _data(pairs)
    if whole["num_gt_ids"] + whole["num_tracker_ids"] <= IDS_A_GROUP:
        return {name: metric.eval_sequence(whole) for name, metric in metrics(iou).items()}
    return {
        "HOTA": hota.combine_sequences(dict(enumerate(map(hota.eval_sequence, _groups(pairs, pairs.ious > 0, False))))),
        "CLEAR": clear.eval_sequence(whole),
        "Identity": identity.combine_sequences(
            dict(enumerate(map(identity.eval_sequence, _groups(pairs, pairs.ious >= iou, True))))
        ),
    }


def _groups(pairs: Pairs, linked: Array, one_to_one: bool) -> Iterator[dict[str, Any]]:
    """The sequence in parts between which no pair is `linked`."""
    truth, results = (np.unique(table.ids, return_inverse=True)[1] for table in (pairs.truth, pairs.results))
    offset = truth.max(initial=-1) + 1
    count = offset + results.max(initial=-1) + 1
    graph = coo_array(
        (np.ones(linked.sum()), (truth[pairs.rows[linked]], offset + results[pairs.columns[linked]])), (count, count)
    )
    graph.sum_duplicates()
    if one_to_one:
        graph = _without_runners_up(graph)
    component = connected_components(graph, directed=False)[1]
    sizes = np.bincount(component)
    group = np.where(sizes > 1, (sizes * (sizes > 1)).cumsum() // (IDS_A_GROUP // 2), -1)[component]
    group[:offset][group[:offset] < 0] = -2  # Lone ids of either kind stay apart, which TrackEval merely counts.
    for number in np.unique(group):
        yield _data(pairs.keep(group[truth] == number, group[offset + results] == number))


def _without_runners_up(graph: coo_array) -> coo_array:
    """Of the result ids that meet one true id alone, only its longest can be given to it. This tames fragments."""
    order = np.argsort(-graph.data, kind="stable")
    private = order[np.bincount(graph.col)[graph.col[order]] == 1]
    keep = np.ones(graph.nnz, bool)
    keep[private] = False
    keep[private[np.unique(graph.row[private], return_index=True)[1]]] = True
    return coo_array((graph.data[keep], (graph.row[keep], graph.col[keep])), graph.shape)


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
