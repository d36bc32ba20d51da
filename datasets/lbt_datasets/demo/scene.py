"""A scene at any moment: where everything is, what the camera sees, and the exact boxes."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from lbt_datasets.demo import raster
from lbt_datasets.demo.camera import Camera, Film
from lbt_datasets.demo.parts import CAPSULE, COSINE, LAYER, PAINT, RADII, REST, SHADOW_LAYER, SHAPE, SINE, Model
from lbt_harness import NO_CLASS, Array, Tracks

NOISE = np.random.default_rng(0).normal(0, 0.5, (256, 256)).astype(np.float32)
NEAREST = 0.8
"""Metres. Anything closer to the lens is not drawn."""


@dataclass
class Thing:
    model: Model
    x: float
    z: float
    heading: float = 0.0
    speed: float = 0.0
    swerve: float = 0.0
    """Metres by which its path weaves."""
    scale: float = 1.0
    phase: float = 0.0
    label: int = NO_CLASS


@dataclass
class Ground:
    texture: Array
    metres: float
    """The texture repeats after this many."""
    sky: tuple[float, float, float]


class _View(NamedTuple):
    """The parts to be painted, far to near, and the box of every thing."""

    parts: Array
    points: Array
    radii: Array
    owners: Array
    boxes: Array


class Scene:
    def __init__(self, camera: Camera, ground: Ground, things: list[Thing], film: Film | None) -> None:
        self.camera, self.ground, self.film = camera, ground, film
        self.parts = np.array([row for thing in things for row in thing.model.rows])
        self.owners = np.repeat(np.arange(len(things)), [len(thing.model.rows) for thing in things])
        self.paths = np.array([(t.x, t.z, t.heading, t.speed, t.swerve, t.scale, t.phase) for t in things]).T
        self.labels = np.array([thing.label for thing in things])
        self.shapes, self.layers = self.parts[:, SHAPE].astype(np.int64), self.parts[:, LAYER]
        self.firsts = np.flatnonzero(np.diff(self.owners, prepend=-1))

    def picture(self, time: float) -> Array:
        view, image = self._view(time), self._backdrop(time)
        paints = np.ascontiguousarray(self.parts[view.parts, PAINT])
        raster.paint(image, self.shapes[view.parts], view.points, view.radii, paints, view.owners, NOISE)
        return self.film.expose(image, np.random.default_rng(abs(hash(time))), 2 * NOISE) if self.film else image

    def labelled(self, time: float) -> tuple[Tracks, Array]:
        """The whole box of each object that is at least a third in the frame, and the share of it that shows."""
        view, (width, height) = self._view(time), self.camera.size
        halved = self.shapes[view.parts], view.points / 2, view.radii / 2, view.owners
        shown = raster.visibility(width // 2, height // 2, *halved, len(self.labels))
        sides = view.boxes[:, 2:] - view.boxes[:, :2]
        within = np.diff(view.boxes.reshape(-1, 2, 2).clip(0, (width, height)), axis=1)[:, 0]
        keep = np.flatnonzero((self.labels != NO_CLASS) & (3 * within.prod(1) > sides.prod(1)) & (sides.min(1) > 3))
        return Tracks.of(keep + 1, view.boxes[keep], classes=self.labels[keep]), shown[keep]

    def _view(self, time: float) -> _View:
        x, z, heading, speed, swerve, scale, phase = self.paths
        weave = time * (1.2 + 0.5 * np.sin(9 * phase)) + phase
        ahead, aside = speed * time, swerve * np.sin(weave)
        x, z = (
            x + ahead * np.sin(heading) + aside * np.cos(heading),
            z + ahead * np.cos(heading) - aside * np.sin(heading),
        )
        facing = heading + np.arctan2(1.2 * swerve * np.cos(weave), speed + 0.3)
        stride = (phase + ahead * 4.3 / scale)[self.owners, None]
        local = self.parts[:, REST] + self.parts[:, SINE] * np.sin(stride) + self.parts[:, COSINE] * np.cos(stride)
        sin, cos, zero = scale * np.sin(facing), scale * np.cos(facing), 0 * x
        poses = np.array(
            [[cos, zero, sin, x], [zero, scale, zero, zero], [-sin, zero, cos, z], [zero, zero, zero, zero + 1]]
        )
        matrices = (self.camera.matrix(time) @ poses.transpose(2, 0, 1)).transpose(0, 2, 1)
        projected = local.reshape(-1, 4, 3) @ matrices[self.owners, :3] + matrices[self.owners, 3:]
        depths = projected[..., 2].clip(NEAREST / 2)
        points = projected[..., :2] / depths[..., None]
        radii = self.parts[:, RADII] * self.camera.focal * scale[self.owners, None] / depths[:, :2]
        lens = self.camera.position(time)
        return self._arranged(points, radii, depths, np.hypot(x - lens[0], z - lens[2]))

    def _arranged(self, points: Array, radii: Array, depths: Array, distances: Array) -> _View:
        shadow = self.layers == SHADOW_LAYER
        pad = np.tile(radii, 2)[..., None]
        low, high = (points - pad).min(1), (points + pad).max(1)
        near = np.minimum.reduceat(depths.min(1), self.firsts) < NEAREST
        extents = np.where(shadow[:, None], np.inf, np.hstack([low, -high]))
        boxes = np.where(near[:, None], 0, np.minimum.reduceat(extents, self.firsts) * (1, 1, -1, -1))
        first, second = points[:, 2] - points[:, 0], points[:, 3] - points[:, 1]
        facing = shadow | (self.shapes == CAPSULE) | (first[:, 0] * second[:, 1] > first[:, 1] * second[:, 0])
        parts = np.flatnonzero(facing & ~near[self.owners] & (high > 0).all(1) & (low < self.camera.size).all(1))
        owners = self.owners[parts]
        parts = parts[
            np.lexsort((-depths[parts].sum(1), self.layers[parts], owners, -distances[owners], ~shadow[parts]))
        ]
        owners = np.where(shadow[parts], raster.SHADOW_OWNER, self.owners[parts])
        return _View(parts, points[parts], radii[parts], owners, boxes)

    def _backdrop(self, time: float) -> Array:
        texture, matrix = self.ground.texture, self.camera.matrix(time)
        step = self.ground.metres / len(texture)
        to_image = matrix[:, [0, 2, 3]] * (step, step, 1)
        far = matrix @ (*(self.camera.position(time) * (1, 0, 1) + 150 * matrix[2, :3] * (1, 0, 1)), 1)
        horizon = int(np.clip(far[1] / far[2], 0, self.camera.size[1] - 1))
        image = np.empty((*self.camera.size[::-1], 3), np.uint8)
        image[:horizon] = self.ground.sky
        below = np.array([[1, 0, 0], [0, 1, -horizon], [0, 0, 1]]) @ to_image
        size = self.camera.size[0], self.camera.size[1] - horizon
        image[horizon:] = cv2.warpPerspective(texture, below, size, borderMode=cv2.BORDER_WRAP)
        return image
