"""Scenes with what defeats a localizer in real streets: groups, signs, shop fronts, shade and a walking camera."""

import cv2
import numpy as np

from lbt_datasets.demo import models
from lbt_datasets.demo.camera import Camera, Film
from lbt_datasets.demo.cast import Builder, Cast
from lbt_datasets.demo.layouts import MIXES, clutter, wild_camera, wild_speed
from lbt_datasets.demo.scene import Ground, Scene
from lbt_harness import Array

MOVERS = (models.pedestrian, models.vehicle, models.creature)
OBSTACLES = (models.sign, models.sign, models.sign, models.kiosk, models.lamp, models.tree)
FARTHEST = 1.9
"""Things stand within this multiple of the camera's distance from the middle of the scene."""


def busy(rng: np.random.Generator, size: tuple[int, int], seconds: float, worn: bool) -> Scene:
    """`worn` adds a camera's faults, and patches of sun and shade."""
    cast = Cast(rng, grain=rng.uniform(0.15, 0.9), drab=rng.uniform(0.35, 1), colours=rng.choice((5, 12, 40, 40)))
    mix = MIXES[rng.choice(4, p=(0.62, 0.12, 0.17, 0.09))]
    _, vehicle_share, creature_share = mix
    pixels_a_metre = np.exp(rng.uniform(np.log(14), np.log(70))) / (1 + 1.5 * vehicle_share)
    camera, distance = wild_camera(rng, size, pixels_a_metre)
    if camera.height < 2.2 and rng.random() < 0.4:
        _carry(camera, rng)
    room = size[0] * size[1] / pixels_a_metre**2 / (1 + 12 * vehicle_share + creature_share)

    def spot() -> Array:
        """A place in view, and not so near that one thing fills the picture."""
        x, y = rng.uniform((-0.1, 0.1), (1.1, 1.25)) * size
        place = camera.ground_at(x, y, distance * rng.uniform(0.7, FARTHEST))
        if camera.pitch < 0.15:
            return place * max(1, rng.uniform(0.25, 0.6) * distance / np.hypot(*place))
        return place

    flow = rng.uniform(0, 2 * np.pi)
    disorder = rng.choice((0.1, 0.5, 3))
    count = np.clip(room * np.exp(rng.uniform(-2.2, 0.2)), 7, 70)
    while len(cast.things) < count:
        heading = flow + np.pi * rng.integers(2) + rng.normal(0, disorder)
        _add_group(cast, MOVERS[rng.choice(3, p=mix)], spot(), heading)
    for _ in range(rng.integers(0, 4 + min(int(room / 12), 12))):
        x, z = spot()
        cast.add(OBSTACLES[rng.integers(len(OBSTACLES))], x, z, rng.uniform(0, 2 * np.pi))
    if camera.pitch < 0.4:
        half_width = FARTHEST * distance * size[0] / 2 / camera.focal + 3
        for x in np.arange(-half_width, half_width + 3, 6)[:10]:
            cast.add(models.shop, x, 1.05 * FARTHEST * distance, np.pi)

    texture = clutter(rng, cast)
    if rng.random() < 0.5:
        texture = cv2.addWeighted(texture, 1, _leaves(rng, cast), rng.uniform(0.2, 1), -40)
    metres = size[0] / pixels_a_metre * rng.uniform(0.5, 2)
    ground = Ground(texture, metres, sky=tuple(rng.uniform(40, 240) + rng.uniform(-15, 15, 3)))
    film = None
    if worn:
        film = Film.random(rng, rng.uniform(0.4, 1))
        film.light = _sun_and_shade(rng, size)
    return Scene(camera, ground, cast.things, film)


def _carry(camera: Camera, rng: np.random.Generator) -> None:
    """Someone walks ahead with the camera."""
    camera.velocity = rng.normal((0, 0, 1.2), (0.2, 0, 0.3))
    camera.pan = rng.normal(0, 0.1)
    camera.shake = rng.uniform(0.003, 0.02)


def _add_group(cast: Cast, build: Builder, place: Array, heading: float) -> None:
    """One thing, or up to three pedestrians who walk together."""
    rng = cast.rng
    speed = wild_speed(rng, build)
    members = rng.choice((1, 1, 1, 2, 2, 3)) if build is models.pedestrian else 1
    for _ in range(members):
        x, z = place
        cast.add(build, x, z, heading, speed * rng.uniform(0.9, 1.1), swerve=rng.exponential(0.2))
        angle = rng.uniform(0, 2 * np.pi)
        place = place + rng.uniform(0.5, 0.9) * np.array([np.cos(angle), np.sin(angle)])


def _leaves(rng: np.random.Generator, cast: Cast) -> Array:
    """Overlapping patches, most of them small, in the colours of the things that move over them."""
    texture = np.full((384, 384, 3), 40, np.uint8)
    for x, y, angle in rng.integers(384, size=(400, 3)).tolist():
        half_axes = (1.5 / rng.uniform(0.04, 1, 2)).astype(int).tolist()
        cv2.ellipse(texture, (x, y), half_axes, angle, 0, 360, cast.palette(), cv2.FILLED)
    return texture


def _sun_and_shade(rng: np.random.Generator, size: tuple[int, int]) -> Array:
    """As `Film.light`."""
    cells = rng.integers(4, 20)
    field = cv2.resize(rng.normal(0, 1, (cells, cells)).astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    gains = np.exp(min(rng.exponential(0.2), 0.6) * np.tanh(rng.uniform(0.5, 4) * field))
    return cv2.merge([(128 * gains).astype(np.uint8)] * 3)
