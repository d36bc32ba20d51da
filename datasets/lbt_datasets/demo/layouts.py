"""Two kinds of scene: a tidy street to show and to train detectors on, and wild ones that try to defeat a localizer."""

import cv2
import numpy as np

from lbt_datasets.demo import models
from lbt_datasets.demo.camera import Camera, Film
from lbt_datasets.demo.cast import Builder, Cast
from lbt_datasets.demo.scene import Ground, Scene
from lbt_harness import Array

MOVERS = (models.person, models.vehicle, models.creature)
MIXES = ((1, 0, 0), (0.85, 0.1, 0.05), (0.1, 0.9, 0), (0.1, 0, 0.9))
"""The shares of people, vehicles and creatures that a wild scene may have."""
OBSTACLES = (models.kiosk, models.kiosk, models.lamp, models.lamp, models.tree)


def street(rng: np.random.Generator, size: tuple[int, int], seconds: float, worn: bool) -> Scene:
    """A square in front of a road and its houses. `worn` adds a camera's faults."""
    cast = Cast(rng, grain=0.25, drab=0.25, colours=60)
    camera = Camera(
        size,
        focal=size[0] * rng.uniform(0.95, 1.1),
        height=rng.uniform(5, 6.2),
        pitch=rng.uniform(0.25, 0.29),
        yaw=rng.uniform(-0.25, 0.25),
    )
    reach = 15 + 1.4 * seconds
    for _ in range(int(1.2 * reach)):
        on_square = rng.random() < 0.9
        z = rng.uniform(10, 17.5) if on_square else rng.uniform(27.6, 29.5)
        direction = rng.choice((-1, 1))
        deviation = rng.normal(0, 0.2 if on_square else 0.01) / max(1, seconds / 8)
        heading = direction * np.pi / 2 + deviation
        cast.add(models.person, rng.uniform(-reach, reach), z, heading, rng.uniform(0.9, 1.7), rng.uniform(0, 0.3))
    for z, direction in ((21, 1), (24.8, -1)):
        speed = rng.uniform(4.5, 7)
        for x in np.arange(-20 - speed * seconds, 20, 19):
            cast.add(models.vehicle, direction * (x + rng.uniform(0, 9)), z, direction * np.pi / 2, speed)
    for x in np.arange(-32.0, 33, 8):
        cast.add(models.building, x, 31.5, np.pi)
        if x % 16 == 0:
            cast.add(models.lamp, x + 5, 18.4, 0)
        else:
            cast.add(models.tree, x + 4, 30.2, 0)
    ground = Ground(_paving(rng), metres=32, sky=(235, 215, 190))
    film = Film.random(rng, 0.6) if worn else None
    return Scene(camera, ground, cast.things, film)


def _paving(rng: np.random.Generator) -> Array:
    """32 m of ground at 32 pixels a metre."""
    slabs = rng.normal(0, 4, (32, 32, 1)) + rng.normal((172, 182, 190), 4)
    texture = cv2.resize(slabs.astype(np.uint8), (1024, 1024), interpolation=cv2.INTER_NEAREST)
    texture[::32] = texture[:, ::32] = (150, 158, 165)  # Joints.
    texture[600:872] = (205, 208, 210)  # Kerbs.
    texture[608:864] = (92, 86, 84)  # The road.
    texture[732:739, np.arange(1024) % 128 < 64] = 225  # Its centre line.
    return cv2.blur(texture, (3, 3))


def wild(rng: np.random.Generator, size: tuple[int, int], seconds: float, worn: bool) -> Scene:
    """Any viewpoint and motion, from one object to a crowd of look-alikes, among obstacles."""
    cast = Cast(rng, grain=rng.uniform(0.15, 0.9), drab=rng.uniform(0.35, 1), colours=rng.choice((3, 8, 40, 40)))
    mix = MIXES[rng.choice(4, p=(0.5, 0.2, 0.17, 0.13))]
    _, vehicle_share, creature_share = mix
    pixels_a_metre = np.exp(rng.uniform(np.log(16), np.log(75))) / (1 + 1.2 * vehicle_share)
    camera, distance = wild_camera(rng, size, pixels_a_metre)
    room = size[0] * size[1] / pixels_a_metre**2 / (1 + 9 * vehicle_share + creature_share)
    flow = rng.uniform(0, 2 * np.pi)
    disorder = rng.choice((0.1, 0.5, 3))

    def spot() -> Array:
        x, y = rng.uniform((-0.1, 0.1), (1.1, 1.25)) * size
        return camera.ground_at(x, y, distance * rng.uniform(0.8, 2.2))

    density = np.exp(rng.uniform(-2.6, 0.2))
    for _ in range(int(np.clip(room * density, 5, 90))):
        build = MOVERS[rng.choice(3, p=mix)]
        speed = wild_speed(rng, build)
        heading = flow + np.pi * rng.integers(2) + rng.normal(0, disorder)
        x, z = spot()
        cast.add(build, x, z, heading, speed, swerve=rng.exponential(0.2))
    for _ in range(rng.integers(0, 3 + min(int(room / 12), 12))):
        obstacle = OBSTACLES[rng.integers(len(OBSTACLES))]
        x, z = spot()
        cast.add(obstacle, x, z, rng.uniform(0, 2 * np.pi))
    if camera.pitch < 0.35:
        for x in np.arange(-1.3 * distance, 1.3 * distance + 8, 8)[:10]:
            cast.add(models.building, x, 2.3 * distance, np.pi)
    ground = Ground(
        texture=clutter(rng, cast),
        metres=size[0] / pixels_a_metre * rng.uniform(0.5, 2),
        sky=tuple(rng.uniform(60, 240) + rng.normal(0, 8, 3).clip(-15, 15)),
    )
    film = Film.random(rng, 1) if worn else None
    return Scene(camera, ground, cast.things, film)


def wild_speed(rng: np.random.Generator, build: Builder) -> float:
    """Metres a second."""
    moves = rng.random() > 0.15
    speed = rng.uniform(1, 12) if build is models.vehicle else rng.uniform(0.5, 2)
    return speed if moves else 0.0


def wild_camera(rng: np.random.Generator, size: tuple[int, int], pixels_a_metre: float) -> tuple[Camera, float]:
    focal = size[0] * rng.uniform(0.7, 1.8)
    distance = focal / pixels_a_metre
    if rng.random() < 0.4:
        camera = Camera(size, focal, rng.uniform(0.9, 2.2), rng.uniform(-0.03, 0.08))
    else:
        pitch = rng.uniform(0.15, 0.65) if rng.random() < 0.88 else rng.uniform(0.65, 1.3)
        camera = Camera(size, focal, distance * np.sin(pitch) + 1, pitch)
    if rng.random() < 0.45:
        camera.pan = rng.normal(0, 0.08)
        camera.shake = rng.exponential(0.005)
        camera.velocity = rng.normal((0, 0, 0.8), (0.5, 0, 1))
    return camera, distance


def clutter(rng: np.random.Generator, cast: Cast) -> Array:
    base = (rng.uniform(50, 200) + rng.normal(0, 9, 3)).clip(0, 255)
    texture = np.empty((384, 384, 3), np.uint8)
    texture[:] = base
    contrast = rng.uniform(0.1, 1)
    stroke_count = rng.integers(70)
    strokes = rng.integers((0, 0, -120, -120, 1), (384, 384, 120, 120, 30), (stroke_count, 5))
    for x, y, dx, dy, width in strokes.tolist():
        colour = base + contrast * rng.random() * (np.asarray(cast.palette()) - base)
        cv2.line(texture, (x, y), (x + dx, y + dy), colour.tolist(), max(1, width**2 // 30), cv2.LINE_AA)
    for cells in (8, 48, 192):
        mottle = cv2.resize(rng.normal(0, rng.exponential(6), (cells, cells)).astype(np.float32), (384, 384))
        texture = cv2.add(texture, cv2.merge([mottle] * 3), dtype=cv2.CV_8U)
    return texture
