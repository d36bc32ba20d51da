"""Paints projected parts, far to near, with smooth edges, shading and grain."""

import math

import numpy as np

from lbt_datasets.demo.parts import CAPSULE, DISC
from lbt_harness import Array
from lbt_harness.kit.compiled import compiled

SHADOW_OWNER = -1


@compiled
def paint(image: Array, shapes: Array, points: Array, radii: Array, paints: Array, owners: Array, noise: Array) -> None:
    for part in range(len(shapes)):
        form = _form(shapes[part], points[part], radii[part])
        left, top, right, bottom = _bounds(shapes[part], points[part], radii[part], image.shape[1], image.shape[0])
        blue, green, red, strength, across, along, start = paints[part]
        opacity = 0.3 if owners[part] == SHADOW_OWNER else 1.0
        for y in range(top, bottom):
            for x in range(left, right):
                inside, u, v, light = _sample(shapes[part], form, x + 0.5, y + 0.5)
                if inside > -0.5:
                    cover = opacity * min(inside + 0.5, 1.0)
                    light *= 1 + strength * _noise(noise, 99 + u * across + 251 * start, 99 + v * along + 9973 * start)
                    for channel, colour in enumerate((blue, green, red)):
                        mixed = image[y, x, channel] * (1 - cover) + colour * light * cover
                        image[y, x, channel] = min(max(mixed, 0.0), 255.0)


@compiled
def visibility(width: int, height: int, shapes: Array, points: Array, radii: Array, owners: Array, count: int) -> Array:
    """For each of `count` things, the share of its pixels in the frame that nothing covers."""
    owner = np.full((height, width), count, np.int32)
    whole, shown = np.zeros(count + 1), np.zeros(count + 1)
    for part in range(len(shapes)):
        thing = owners[part]
        if thing == SHADOW_OWNER:
            continue
        form = _form(shapes[part], points[part], radii[part])
        left, top, right, bottom = _bounds(shapes[part], points[part], radii[part], width, height)
        for y in range(top, bottom):
            for x in range(left, right):
                if owner[y, x] != thing and _sample(shapes[part], form, x + 0.5, y + 0.5)[0] > -0.2:
                    shown[owner[y, x]] -= 1
                    owner[y, x] = thing
                    whole[thing] += 1
    return (whole + shown)[:count] / np.maximum(whole[:count], 1)


@compiled
def _bounds(shape: int, points: Array, radii: Array, width: int, height: int) -> tuple[int, int, int, int]:
    left = top = math.inf
    right = bottom = -math.inf
    for x, y in points:
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    pad = 1 + max(radii[0], radii[1], 0.21 * max(right - left, bottom - top) if shape == DISC else 0.0)
    return max(int(left - pad), 0), max(int(top - pad), 0), min(int(right + pad), width), min(int(bottom + pad), height)


Form = tuple[float, float, float, float, float, float, float, float, float, float, float, float]


@compiled
def _form(shape: int, p: Array, radii: Array) -> Form:
    """What `_sample` needs of a part, worked out once."""
    if shape == CAPSULE:
        dx, dy = p[1, 0] - p[0, 0], p[1, 1] - p[0, 1] + 1e-6
        length = math.hypot(dx, dy)
        scales = 0.5 / radii[0], 1 / (length + 2 * radii[0])
        return p[0, 0], p[0, 1], dx / length, dy / length, length, radii[0], radii[1], *scales, 1 / length, 0.0, 0.0
    if shape == DISC:
        x, y = (p[0, 0] + p[2, 0]) / 2, (p[0, 1] + p[2, 1]) / 2
        ax, ay, bx, by = p[0, 0] - x, p[0, 1] - y, p[1, 0] - x, p[1, 1] - y
        area = ax * by - ay * bx + 1e-9
        thickness = abs(area) / max(math.hypot(ax, ay), math.hypot(bx, by))
        return x, y, by / area, -bx / area, -ay / area, ax / area, thickness, 0.0, 0.0, 0.0, 0.0, 0.0
    return _edge(p[0], p[1]) + _edge(p[1], p[2]) + _edge(p[2], p[3]) + _edge(p[3], p[0])


@compiled
def _edge(a: Array, b: Array) -> tuple[float, float, float]:
    length = math.hypot(b[0] - a[0], b[1] - a[1]) + 1e-9
    nx, ny = (a[1] - b[1]) / length, (b[0] - a[0]) / length
    return nx, ny, -nx * a[0] - ny * a[1]


@compiled
def _sample(shape: int, f: Form, x: float, y: float) -> tuple[float, float, float, float]:
    """How many pixels inside the part a point is, its place on the part's surface, and the light there."""
    if shape == CAPSULE:
        along, across = (x - f[0]) * f[2] + (y - f[1]) * f[3], (y - f[1]) * f[2] - (x - f[0]) * f[3]
        nearest = min(max(along, 0.0), f[4])
        distance = math.sqrt(across**2 + (along - nearest) ** 2)
        radius = f[5] + (f[6] - f[5]) * nearest * f[9]
        return radius - distance, across * f[7], along * f[8], 1.06 - 1.1 * (distance * f[7]) ** 2
    if shape == DISC:
        u, v = (x - f[0]) * f[2] + (y - f[1]) * f[3], (x - f[0]) * f[4] + (y - f[1]) * f[5]
        return (1 - math.sqrt(u * u + v * v)) * max(f[6], 1.0), u, v, 1.0
    top, right = f[0] * x + f[1] * y + f[2], f[3] * x + f[4] * y + f[5]
    bottom, left = f[6] * x + f[7] * y + f[8], f[9] * x + f[10] * y + f[11]
    v = top / (abs(top + bottom) + 1e-3)
    return min(top, right, bottom, left) + 0.3, left / (abs(left + right) + 1e-3), v, 1.05 - 0.12 * min(v, 1.0)


@compiled
def _noise(noise: Array, u: float, v: float) -> float:
    i, j = int(u), int(v)
    du, dv = u - i, v - j
    upper = noise[j & 255, i & 255] * (1 - du) + noise[j & 255, (i + 1) & 255] * du
    lower = noise[(j + 1) & 255, i & 255] * (1 - du) + noise[(j + 1) & 255, (i + 1) & 255] * du
    return float(upper * (1 - dv) + lower * dv)
