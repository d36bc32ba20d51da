"""Things are made of capsules, quadrilaterals and discs. Local axes: x right, y up, z ahead, in metres."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lbt_harness import Array

CAPSULE, QUAD, DISC = range(3)
SHADOW_LAYER = -1

Point = tuple[float, float, float]
Colour = Sequence[float] | Array
STILL = (0.0, 0.0, 0.0)

# The columns of a part's row. A point is at REST + SINE * sin(stride) + COSINE * cos(stride).
SHAPE, LAYER = 0, 1
RADII = slice(2, 4)
PAINT = slice(4, 11)
"""Blue, green, red, then the grain's strength, its frequency across and along, and where in the noise it starts."""
REST, SINE, COSINE = slice(11, 23), slice(23, 35), slice(35, 47)


class Model:
    """Collects the parts of one thing. Within a thing, higher layers are painted later, and nearer parts later."""

    def __init__(self, rng: np.random.Generator, grain: float) -> None:
        self.rng = rng
        self.grain = grain
        self.rows: list[list[float]] = []

    def cloth(self, colour: Colour, roughness: float = 1.0) -> list[float]:
        """A paint of this colour with a random grain: mottled, or striped either way."""
        strength, across, along, start = self.rng.random(4).tolist()
        return [*colour, self.grain * roughness * (0.2 + strength**2), 2 + 22 * across**2, 2 + 30 * along**2, start]

    def limb(self, paint: list[float], radii: tuple[float, float], *joints: Sequence[Point], layer: int = 0) -> None:
        """A capsule between two joints, each its rest point and, if it moves, its sine and cosine terms."""
        start, end = ([*joint, STILL, STILL] for joint in joints)
        self._add(CAPSULE, layer, radii, paint, [x for k in range(3) for x in (*start[k], *end[k]) * 2])

    def face(self, paint: list[float], corners: Any, layer: int = 0) -> None:
        """A flat quadrilateral, seen from the side on which its corners run clockwise."""
        self._add(QUAD, layer, (0, 0), paint, [*np.ravel(corners).tolist(), *STILL * 8])

    def disc(self, paint: list[float], centre: Point, first: Point, second: Point, layer: int = 0) -> None:
        """An ellipse with two half-axes."""
        ends = [
            c + sign * a
            for axis, sign in ((first, 1), (second, 1), (first, -1), (second, -1))
            for c, a in zip(centre, axis, strict=True)
        ]
        self._add(DISC, layer, (0, 0), paint, [*ends, *STILL * 8])

    def shadow(self, width: float, length: float) -> None:
        self.disc([0, 0, 0, 0, 1, 1, 0], STILL, (width, 0, 0), (0, 0, length), SHADOW_LAYER)

    def block(self, colour: Colour, bottom: Array, top: Array, layer: int = 0) -> list[Array]:
        """A solid between two rings of corners. Returns its walls: front, right, back, left."""
        walls = [np.array([top[(k + 1) % 4], top[k], bottom[k], bottom[(k + 1) % 4]]) for k in range(4)]
        for corners, light in zip([*walls, top], (0.85, 0.72, 0.66, 0.8, 1.05), strict=True):
            self.face(self.cloth([light * c for c in colour], 0.5), corners, layer)
        return walls

    def panel(self, colour: Colour, wall: Array, span: tuple[float, float, float, float], layer: int) -> None:
        """A patch on a wall, between the fractions left, top, right and bottom of it."""
        left, top, right, bottom = span
        spots = ((left, top), (right, top), (right, bottom), (left, bottom))
        weights = np.array([[(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v] for u, v in spots])
        self.face(self.cloth(colour, 0.6), weights @ wall, layer)

    def _add(self, shape: int, layer: int, radii: tuple[float, float], paint: list[float], points: list[float]) -> None:
        self.rows.append([shape, layer, *radii, *paint, *points])


def ring(half_width: float, back: float, front: float, height: float) -> Array:
    """Four corners at one height, clockwise from above."""
    w = half_width
    return np.array([(-w, height, front), (w, height, front), (w, height, back), (-w, height, back)])
