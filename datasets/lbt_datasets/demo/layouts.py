"""Two kinds of scene: a tidy street to show and to train detectors on, and wild ones that try to defeat a localizer."""

import colorsys
from collections.abc import Callable

import cv2
import numpy as np

from lbt_datasets.demo import models
from lbt_datasets.demo.camera import Camera, Film
from lbt_datasets.demo.parts import Colour, Model
from lbt_datasets.demo.scene import Ground, Scene, Thing
from lbt_harness import NO_CLASS, Array

PERSON, CAR, CREATURE = 1, 2, 3
Builder = Callable[[Model, models.Palette, float], None]
LABELS: dict[Builder, int] = {models.person: PERSON, models.vehicle: CAR, models.creature: CREATURE}


class _Cast:
    """Makes the things of one scene from one palette."""

    def __init__(self, rng: np.random.Generator, grain: float, drab: float, colours: int) -> None:
        self.rng, self.grain = rng, grain
        self.things: list[Thing] = []
        hue, saturation, value = rng.random((3, colours))
        dull = rng.random(colours) < drab
        saturation = np.where(dull, 0.35 * saturation, 0.25 + 0.5 * saturation)
        value = np.where(dull, 20 + 200 * value**3, 110 + 130 * value)
        self.colours = [colorsys.hsv_to_rgb(*each) for each in zip(hue, saturation, value, strict=True)]

    def palette(self) -> Colour:
        return self.colours[self.rng.integers(len(self.colours))]

    def add(self, build: Builder, x: float, z: float, heading: float, speed: float = 0, swerve: float = 0) -> None:
        model = Model(self.rng, self.grain)
        build(model, self.palette, min(speed / 1.3, 1.2))
        scale = self.rng.uniform(0.88, 1.08) if build in LABELS else 1.0
        phase = self.rng.uniform(0, 2 * np.pi)
        self.things.append(Thing(model, x, z, heading, speed, swerve, scale, phase, LABELS.get(build, NO_CLASS)))


def street(rng: np.random.Generator, size: tuple[int, int], seconds: float, worn: bool) -> Scene:
    """A square in front of a road and its houses. `worn` adds a camera's faults."""
    cast = _Cast(rng, grain=0.25, drab=0.25, colours=60)
    camera = Camera(
        size, size[0] * rng.uniform(0.95, 1.1), rng.uniform(5, 6.2), rng.uniform(0.25, 0.29), rng.uniform(-0.25, 0.25)
    )
    reach = 15 + 1.4 * seconds
    for _ in range(int(1.2 * reach)):
        z = rng.uniform(10, 17.5) if rng.random() < 0.9 else rng.uniform(27.6, 29.5)
        heading = rng.choice((-1, 1)) * np.pi / 2 + rng.normal(0, 0.2 if z < 20 else 0.01) / max(1, seconds / 8)
        cast.add(models.person, rng.uniform(-reach, reach), z, heading, rng.uniform(0.9, 1.7), rng.uniform(0, 0.3))
    for z, direction in ((21, 1), (24.8, -1)):
        speed = rng.uniform(4.5, 7)
        for x in np.arange(-20 - speed * seconds, 20, 19):
            cast.add(models.vehicle, direction * (x + rng.uniform(0, 9)), z, direction * np.pi / 2, speed)
    for x in np.arange(-32.0, 33, 8):
        cast.add(models.building, x, 31.5, np.pi)
        cast.add(*((models.tree, x + 4, 30.2) if x % 16 else (models.lamp, x + 5, 18.4)), 0)
    return Scene(
        camera, Ground(_paving(rng), 32, (235, 215, 190)), cast.things, Film.random(rng, 0.6) if worn else None
    )


def _paving(rng: np.random.Generator) -> Array:
    """32 m of ground at 32 pixels a metre."""
    slabs = rng.normal(0, 4, (32, 32, 1)) + rng.normal((172, 182, 190), 4)
    texture = cv2.resize(slabs.astype(np.uint8), (1024, 1024), interpolation=cv2.INTER_NEAREST)
    texture[::32] = texture[:, ::32] = (150, 158, 165)
    texture[600:872], texture[608:864] = (205, 208, 210), (92, 86, 84)
    texture[732:739, np.arange(1024) % 128 < 64] = 225
    return cv2.blur(texture, (3, 3))


def wild(rng: np.random.Generator, size: tuple[int, int], seconds: float, worn: bool) -> Scene:
    """Any viewpoint and motion, from one object to a crowd of look-alikes, among obstacles."""
    cast = _Cast(rng, rng.uniform(0.15, 0.9), rng.uniform(0.35, 1), rng.choice((3, 8, 40, 40)))
    mix = ((1, 0, 0), (0.85, 0.1, 0.05), (0.1, 0.9, 0), (0.1, 0, 0.9))[rng.choice(4, p=(0.5, 0.2, 0.17, 0.13))]
    pixels_a_metre = np.exp(rng.uniform(np.log(16), np.log(75))) / (1 + 1.2 * mix[1])
    camera, distance = _wild_camera(rng, size, pixels_a_metre)
    room = size[0] * size[1] / pixels_a_metre**2 / (1 + 9 * mix[1] + mix[2])
    flow, disorder = rng.uniform(0, 2 * np.pi), rng.choice((0.1, 0.5, 3))

    def spot() -> Array:
        x, y = rng.uniform((-0.1, 0.1), (1.1, 1.25)) * size
        return camera.ground_at(x, y, distance * rng.uniform(0.8, 2.2))

    for _ in range(int(np.clip(room * np.exp(rng.uniform(-2.6, 0.2)), 5, 90))):
        build = list(LABELS)[rng.choice(3, p=mix)]
        speed = (rng.random() > 0.15) * (rng.uniform(1, 12) if build is models.vehicle else rng.uniform(0.5, 2))
        heading = flow + np.pi * rng.integers(2) + rng.normal(0, disorder)
        cast.add(build, *spot(), heading, speed, rng.exponential(0.2))  # type: ignore[call-arg]
    for _ in range(rng.integers(0, 3 + min(int(room / 12), 12))):
        obstacle = (models.kiosk, models.kiosk, models.lamp, models.lamp, models.tree)[rng.integers(5)]
        x, z = spot()
        cast.add(obstacle, x, z, rng.uniform(0, 2 * np.pi))
    if camera.pitch < 0.35:
        for x in np.arange(-1.3 * distance, 1.3 * distance + 8, 8)[:10]:
            cast.add(models.building, x, 2.3 * distance, np.pi)
    ground = Ground(
        _clutter(rng, cast),
        size[0] / pixels_a_metre * rng.uniform(0.5, 2),
        tuple(rng.uniform(60, 240) + rng.normal(0, 8, 3).clip(-15, 15)),
    )
    return Scene(camera, ground, cast.things, Film.random(rng, 1) if worn else None)


def _wild_camera(rng: np.random.Generator, size: tuple[int, int], pixels_a_metre: float) -> tuple[Camera, float]:
    focal = size[0] * rng.uniform(0.7, 1.8)
    distance = focal / pixels_a_metre
    if rng.random() < 0.4:
        camera = Camera(size, focal, rng.uniform(0.9, 2.2), rng.uniform(-0.03, 0.08))
    else:
        pitch = rng.uniform(0.15, 0.65) if rng.random() < 0.88 else rng.uniform(0.65, 1.3)
        camera = Camera(size, focal, distance * np.sin(pitch) + 1, pitch)
    if rng.random() < 0.45:
        camera.pan, camera.shake = rng.normal(0, 0.08), rng.exponential(0.005)
        camera.velocity = rng.normal((0, 0, 0.8), (0.5, 0, 1))
    return camera, distance


def _clutter(rng: np.random.Generator, cast: _Cast) -> Array:
    texture = np.empty((384, 384, 3), np.uint8)
    texture[:] = base = (rng.uniform(50, 200) + rng.normal(0, 9, 3)).clip(0, 255)
    contrast = rng.uniform(0.1, 1)
    for x, y, dx, dy, width in rng.integers(
        (0, 0, -120, -120, 1), (384, 384, 120, 120, 30), (rng.integers(70), 5)
    ).tolist():
        colour = base + contrast * rng.random() * (np.asarray(cast.palette()) - base)
        cv2.line(texture, (x, y), (x + dx, y + dy), colour.tolist(), max(1, width**2 // 30), cv2.LINE_AA)
    for cells in (8, 48, 192):
        mottle = cv2.resize(rng.normal(0, rng.exponential(6), (cells, cells)).astype(np.float32), (384, 384))
        texture = cv2.add(texture, cv2.merge([mottle] * 3), dtype=cv2.CV_8U)
    return texture
