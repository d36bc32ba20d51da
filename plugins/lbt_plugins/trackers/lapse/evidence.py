"""The evidence that a detection continues a track, against its being new: a heavy-tailed likelihood and a few cues."""

import math
from typing import Any

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.boxes import iou, overlaps
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse.motion import area, boxes_of, noise_of, weakness

X, Y, X_WEIGHT, Y_WEIGHT, REST = range(5)
"""A pair's terms: the centre's surprise, its inverse variances, and the evidence that no shift changes."""


@compiled
def weigh(
    tracks: Array,
    boxes: Array,
    states: Array,
    scores: Array,
    classes: Array,
    now: float,
    dt: float,
    slack: Array,
    scene: Any,
    m: Any,
) -> tuple[Array, Array, Array]:
    """The pairs within reach, and their terms. `slack` is the variance of a shift that all tracks may yet get."""
    noise, predicted = noise_of(scene, m), boxes_of(tracks)
    gates, points, own, sizes = (
        np.empty((len(tracks), 4)),
        np.empty((len(boxes), 4)),
        np.empty(len(tracks)),
        np.empty(len(tracks)),
    )
    for i, track in enumerate(tracks):
        sizes[i] = area(track)
        for k in range(2):
            reach = m.gate * math.sqrt(track.pp[k] + noise[k] * sizes[i] + slack[k]) + m.reach * math.sqrt(sizes[i])
            gates[i, k], gates[i, k + 2] = track.position[k] - reach, track.position[k] + reach
        unseen = max(now - dt - track.seen, 0.0)
        own[i] = m.price - m.unseen * math.log1p(unseen / m.unseen_time)
        own[i] -= m.outside * (1 - in_view(predicted, i, scene))
    recent = math.exp(-dt / m.overlap_time)
    strength, choosy = np.empty(len(boxes)), m.score_weight * (1 + recent)  # At a high rate, a better box soon follows.
    for j in range(len(boxes)):
        strength[j] = choosy * math.log(scores[j]) if scores[j] > m.min_score else -np.inf
        for k in range(2):
            points[j, k], points[j, k + 2] = states[j, k], states[j, k] + (scores[j] > m.min_score)
    rows, columns, _ = overlaps(gates, points)

    terms, slope = np.empty((len(rows), 5)), _slope(states, boxes, scores, scene, m)
    for pair in range(len(rows)):
        i, j = rows[pair], columns[pair]
        track, weak = tracks[i], weakness(scores[j], m)
        x, y = track.pp[0] + noise[0] * weak * sizes[i], track.pp[1] + noise[1] * weak * sizes[i]
        width, height = track.pp[2] + noise[2] * weak, track.pp[3] + noise[3] * weak
        dy = states[j, 1] - track.position[1]
        growth = min(max(slope * dy * track.pp[1] / y / (predicted[i, 3] - predicted[i, 1]), -0.7), 0.7)
        misfit = (states[j, 2] - track.position[2] - growth) ** 2 / width + (
            states[j, 3] - track.position[3] - growth
        ) ** 2 / height
        rest = own[i] + strength[j] - m.size_weight * (m.size_tail / 2 + 1) * math.log(1 + misfit / m.size_tail)
        rest -= m.volume_weight / 2 * math.log(x * y * width * height / sizes[i] ** 2 * 1e3)
        rest += recent * (m.overlap * iou(predicted, i, boxes, j) - m.score_change * abs(scores[j] - track.score))
        terms[pair, X], terms[pair, Y], terms[pair, X_WEIGHT], terms[pair, Y_WEIGHT] = (
            states[j, 0] - track.position[0],
            dy,
            1 / x,
            1 / y,
        )
        terms[pair, REST] = rest if track.label == classes[j] else -np.inf
    return rows, columns, terms


@compiled
def distance(terms: Array, pair: int, x: float, y: float) -> float:
    return float((terms[pair, X] - x) ** 2 * terms[pair, X_WEIGHT] + (terms[pair, Y] - y) ** 2 * terms[pair, Y_WEIGHT])


@compiled
def gains(terms: Array, x: float, y: float, m: Any) -> Array:
    """The evidence for each pair, if all tracks are shifted by `x` and `y`."""
    result = np.zeros(len(terms))
    for pair in range(len(terms)):
        if terms[pair, REST] > 0:
            result[pair] = terms[pair, REST] - (m.tail / 2 + 1) * math.log(1 + distance(terms, pair, x, y) / m.tail)
    return result


@compiled
def in_view(boxes: Array, i: int, scene: Any) -> float:
    """The share of a box that is in the image."""
    share = 1.0
    for k in range(2):
        if scene.size[k]:
            share *= max(min(boxes[i, k + 2], scene.size[k]) - max(boxes[i, k], 0.0), 0.0) / (
                boxes[i, k + 2] - boxes[i, k]
            )
    return share


@compiled
def _slope(states: Array, boxes: Array, scores: Array, scene: Any, m: Any) -> float:
    """Pixels of height gained for each pixel down the image, as far as the scene's boxes bear that out."""
    sums = scene.moments
    for j in range(len(boxes)):
        if scores[j] >= m.birth:
            y, height = states[j, 1], boxes[j, 3] - boxes[j, 1]
            for k, value in enumerate((1.0, y, height, y * y, y * height, height * height)):
                sums[k] += value - sums[k] * 1e-4
    yy, yh, hh = (
        sums[0] * sums[3] - sums[1] ** 2,
        sums[0] * sums[4] - sums[1] * sums[2],
        sums[0] * sums[5] - sums[2] ** 2,
    )
    return float(m.perspective * min(yh / yy, 1.0) * yh**2 / (yy * hh)) if sums[0] > 5 and min(yy, yh, hh) > 0 else 0.0


@compiled
def add_appearance(rows: Array, columns: Array, terms: Array, cosines: Array, scene: Any, m: Any) -> None:
    """Any embedder will do: a cosine is judged by where it lies between those of this scene's matches and others."""
    other, same = scene.likeness[0], scene.likeness[1]
    if not (cosines.size and same > other and min(scene.compared[0], scene.compared[1]) > 10):
        return
    for pair in range(len(rows)):
        cosine = cosines[rows[pair], columns[pair]]
        if cosine != 0:
            terms[pair, REST] += m.appearance * min(max((cosine - other) / (same - other) - 0.5, -1.0), 0.7)


@compiled
def learn_appearance(tracks: Array, rows: Array, columns: Array, cosines: Array, scene: Any) -> None:
    for pair in range(len(rows) * (cosines.size > 0)):
        cosine = cosines[rows[pair], columns[pair]]
        if cosine != 0:
            kind = int(tracks[rows[pair]].detection == columns[pair])
            scene.compared[kind] = min(scene.compared[kind] + 1, 500)
            scene.likeness[kind] += (cosine - scene.likeness[kind]) / scene.compared[kind]
