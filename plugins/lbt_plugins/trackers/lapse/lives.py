"""Births, probation, reporting and deaths, all in seconds."""

import math
from typing import Any

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.boxes import overlaps
from lbt_harness.kit.compiled import compiled
from lbt_plugins.trackers.lapse.evidence import in_view
from lbt_plugins.trackers.lapse.model import FLOW_SAMPLES
from lbt_plugins.trackers.lapse.motion import area, noise_of, weakness

NOTE_EVERY = 0.6
"""Seconds between a track's contributions to the flow."""


@compiled
def age(tracks: Array, now: float, dt: float, scene: Any, m: Any) -> Array:
    """After the update: keep the books, and return the mask of the tracks that live on."""
    keep, fresh = np.empty(len(tracks), np.bool_), 1 - math.exp(-dt / m.quality_time)
    for i, track in enumerate(tracks):
        if track.detection >= 0:
            track.sightings += 1
            track.quality += max(fresh, 1 / track.sightings) * (track.score - track.quality)
            scene.returned += track.confirmed and track.hits == 1
            if track.hits > 1 and now - track.noted >= NOTE_EVERY:
                _note_flow(track, scene)
                track.noted = now
        scene.missed += track.confirmed and track.misses == 1
        patience = min(m.lifetime, m.young_lifetime * (track.seen - track.born + dt))
        keep[i] = track.detection >= 0 or (track.confirmed and now - track.seen < patience)
    return keep


@compiled
def _note_flow(track: Any, scene: Any) -> None:
    row, size = scene.flow_count % FLOW_SAMPLES, math.sqrt(area(track))
    for k in range(2):
        scene.flow[row, k], scene.flow[row, k + 2] = track.position[k], track.velocity[k] / size
    scene.flow_count += 1


@compiled
def births(free: Array, boxes: Array, scores: Array, m: Any) -> Array:
    """The mask of detections that start a track. One that overlaps a likelier box needs a higher score."""
    born, count = np.zeros(len(free), np.bool_), 0
    chosen, hopeful = np.empty(len(free), np.int64), np.empty((len(free), 4))
    for j in range(len(free)):
        if free[j] and scores[j] >= m.birth:
            born[j], chosen[count] = True, j
            for k in range(4):
                hopeful[count, k] = boxes[j, k]
            count += 1
    if count:
        rows, columns, ious = overlaps(hopeful[:count], boxes)
        for pair, other in enumerate(columns):
            j = chosen[rows[pair]]
            if scores[other] > scores[j] or not free[other]:
                born[j] &= scores[j] >= min(m.birth + m.crowded_birth * ious[pair], 0.99)
    return born


@compiled
def start(born: Array, states: Array, scene: Any, m: Any) -> None:
    """A newborn expects to move as others have moved near its place."""
    noise = noise_of(scene, m)
    for track in born:
        track.quality, track.noted, track.sightings = track.score, track.born, 1
        for k in range(4):
            track.position[k] = states[track.detection, k]
        size, wide = area(track), math.exp(m.wide_speed * min(max(track.position[2] - track.position[3] + 1, 0.0), 1.3))
        for k in range(4):
            track.pp[k], track.vv[k] = (
                noise[k] * weakness(track.score, m) * (size if k < 2 else 1.0),
                (m.speed_size * wide) ** 2,
            )
        for k, speed in enumerate((m.speed_x * wide, m.speed_y * wide**2)):
            weight, mean, square = m.flow_prior, 0.0, m.flow_prior * speed**2
            for x, y, vx, vy in scene.flow[: min(scene.flow_count, FLOW_SAMPLES)]:
                near = (
                    1
                    / (1 + ((x - track.position[0]) ** 2 + (y - track.position[1]) ** 2) / (m.flow_reach**2 * size))
                    ** 3
                )
                velocity = vy if k else vx
                weight, mean, square = weight + near, mean + near * velocity, square + near * velocity**2
            track.velocity[k] = mean / weight * math.sqrt(size)
            track.vv[k] = m.flow_spread * (square / weight - (mean / weight) ** 2 + 0.05 * speed**2) * size


@compiled
def confirm(tracks: Array, now: float, dt: float, m: Any) -> None:
    """Probation counts the time since the frame before a birth, so at a low rate there is none."""
    for track in tracks:
        doubt = max(m.sure - track.quality, 0.0) / max(m.sure - m.birth, 0.05)
        track.confirmed |= track.misses == 0 and now - track.born + dt >= m.probation * doubt


@compiled
def shown(tracks: Array, boxes: Array, now: float, scene: Any, m: Any) -> Array:
    """A missed track is reported while its place is well known, the longer the more such tracks come back."""
    mask, patience = np.empty(len(tracks), np.bool_), m.coast * (scene.returned / (scene.missed + 2)) ** 2
    for i, track in enumerate(tracks):
        mask[i] = track.confirmed and track.quality >= m.quality
        if mask[i] and track.misses:
            certain = track.pp[0] + track.pp[1] < m.coast_spread**2 * area(track)
            mask[i] = (
                certain
                and now - track.seen <= min(patience, track.seen - track.born)
                and in_view(boxes, i, scene) > 0.98
            )
    return mask
