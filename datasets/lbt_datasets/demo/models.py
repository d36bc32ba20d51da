"""The things that fill a scene, each with a random build and dress."""

from collections.abc import Callable

import numpy as np

from lbt_datasets.demo.parts import STILL, Colour, Model, ring
from lbt_harness import Array

Palette = Callable[[], Colour]

GLASS = (70, 52, 40)
RUBBER = (26, 24, 24)
CAR, VAN, BUS = range(3)
VEHICLE_SIZES = {CAR: (0.87, 2.15, 0.88, 1.45), VAN: (0.95, 2.5, 1.15, 2.0), BUS: (1.2, 4.6, 1.5, 2.9)}
"""Metres: half the width, half the length, and the heights of the waist and the roof."""
SIDE_WINDOWS = {CAR: 2, VAN: 3, BUS: 6}


def person(model: Model, palette: Palette, stride: float) -> None:
    """A jointed walker, 1.75 m tall. `stride` is how far the limbs swing: 0 stands and 1 walks."""
    rng = model.rng
    cloth = model.cloth
    girth = rng.uniform(0.85, 1.3)
    skin = cloth(np.array([150, 178, 226]) * rng.uniform(0.4, 1.0), 0.3)
    top = cloth(palette())
    legs = cloth(np.multiply(palette(), rng.uniform(0.45, 0.9)))
    shoes = cloth(RUBBER)
    forearm = skin if rng.random() < 0.25 else top
    shin = skin if rng.random() < 0.12 else legs
    for side in (-1, 1):
        swing = 0.8 * side * stride
        arm = -side * stride * rng.uniform(0.1, 0.9)
        knee = [(0.095 * side, 0.5, 0.04), (0, 0, 0.19 * swing), (0, 0.015 * swing, 0.07 * swing)]
        ankle = [(0.09 * side, 0.07 + 0.04 * stride, -0.03), (0, 0, 0.34 * swing), (0, 0.05 * swing, -0.02 * swing)]
        toe = [(0.1 * side, 0.05 + 0.04 * stride, 0.13), *ankle[1:]]
        elbow = [(0.24 * side * girth, 1.13, -0.02), (0, 0, 0.1 * arm)]
        hand = [(0.23 * side * girth, 0.88, 0.07), (0, 0.03 * arm, 0.22 * arm)]
        model.limb(legs, (0.095 * girth, 0.07 * girth), [(0.08 * side, 0.92, 0)], knee)
        model.limb(shin, (0.068 * girth, 0.05), knee, ankle)
        model.limb(shoes, (0.052, 0.042), ankle, toe)
        model.limb(top, (0.062 * girth, 0.05 * girth), [(0.19 * side * girth, 1.41, 0)], elbow, layer=1)
        model.limb(forearm, (0.048 * girth, 0.04), elbow, hand, layer=1)
        hem = 0.72 if girth > 1.22 else 0.99
        model.limb(top, (0.125 * girth, 0.115 * girth), [(0.06 * side, 1.37, 0)], [(0.045 * side, hem, 0)], layer=1)
    model.limb(skin, (0.092, 0.07), [(0, 1.64, 0.02)], [(0, 1.56, 0.03)], layer=2)
    hair = cloth(np.array([40, 58, 84]) * rng.uniform(0.25, 1.6))
    model.limb(hair, (0.09, 0.07), [(0, 1.675, -0.015)], [(0, rng.uniform(1.52, 1.66), -0.06)], layer=2)
    if rng.random() < 0.3:  # A backpack.
        model.limb(cloth(palette()), (0.12, 0.14), [(0, 1.3, -0.17)], [(0, 1.1, -0.19)], layer=1)
    if rng.random() < 0.3:  # A scarf.
        model.limb(cloth(palette()), (0.04, 0.05), [(0, 1.42, 0.1)], [(0, 1.0, 0.11)], layer=1)
    if rng.random() < 0.2:  # A bag.
        model.limb(cloth(palette()), (0.09, 0.12), [(0.29, 0.82, 0.05)], [(0.29, 0.66, 0.05)], layer=1)
    model.shadow(0.33, 0.4)


def pedestrian(model: Model, palette: Palette, stride: float) -> None:
    """A `person` with steps of any length, patterned clothes, and perhaps a skirt or a raised arm."""
    rng = model.rng
    person(model, palette, stride * rng.uniform(0.8, 1.5))
    for _ in range(rng.integers(5)):  # Prints, straps and open jackets.
        side = rng.choice((-1, 1))
        start, end = rng.uniform((-0.15, 0.95, 0.07), (0.15, 1.45, 0.12), (2, 3)) * (1, 1, side)
        radius = rng.uniform(0.015, 0.07)
        model.limb(model.cloth(palette(), 2), (radius, radius), [tuple(start)], [tuple(end)], layer=1)
    if rng.random() < 0.2:
        hem = [(0, rng.uniform(0.5, 0.8), 0), (0.02 * stride, 0, 0.04 * stride)]
        model.limb(model.cloth(palette()), (0.15, rng.uniform(0.17, 0.24)), [(0, 1.0, 0)], hem, layer=1)
    if rng.random() < 0.2:
        side = rng.choice((-1, 1))
        hand = [(0.2 * side, rng.uniform(1.1, 1.55), 0.25), tuple(rng.normal(0, 0.08, 3))]
        model.limb(model.cloth(palette()), (0.055, 0.04), [(0.24 * side, 1.15, 0)], hand, layer=1)


def vehicle(model: Model, palette: Palette, stride: float) -> None:
    """A car, a van or a bus."""
    rng = model.rng
    colour = palette()
    kind = rng.choice(3, p=(0.72, 0.2, 0.08))
    half_width, half_length, waist, roof = VEHICLE_SIZES[kind]
    car_boot = rng.uniform(0.1, 0.7)
    boot, bonnet, slope = {CAR: (car_boot, 1.1, 0.5), VAN: (0.03, 0.7, 0.25), BUS: (0, 0, 0.04)}[kind]

    floor_ring = ring(half_width, -half_length, half_length, 0.26)
    waist_ring = ring(half_width, 0.05 - half_length, half_length - 0.08, waist)
    body = model.block(colour, floor_ring, waist_ring, 1)

    back = boot - half_length + 0.05
    front = half_length - bonnet - 0.08
    sill_ring = ring(half_width, back, front, waist)
    roof_ring = ring(half_width - 0.25 * slope, back + slope, front - 1.3 * slope, roof)
    for k, wall in enumerate(model.block(colour, sill_ring, roof_ring, 3)):
        is_side = k % 2 == 1
        panes = SIDE_WINDOWS[kind] if is_side else 1
        for pane in range(panes):
            model.panel(GLASS, wall, ((pane + 0.07) / panes, 0.14, (pane + 0.94) / panes, 0.92), 4)

    for wall, lamp in ((body[0], (215, 240, 250)), (body[2], (40, 40, 200))):
        model.panel(RUBBER, wall, (0.3, 0.3, 0.7, 0.62), 2)
        model.panel(lamp, wall, (0.04, 0.16, 0.24, 0.42), 2)
        model.panel(lamp, wall, (0.76, 0.16, 0.96, 0.42), 2)
    for side in (-1, 1):
        for z in (-0.62 * half_length, 0.62 * half_length):
            hub = (side * half_width, 0.35, z)
            for paint, radius, layer in ((RUBBER, 0.35, 5), ((165, 162, 160), 0.18, 6)):
                model.disc(model.cloth(paint), hub, (0, radius, 0), (0, 0, side * radius), layer)
    model.shadow(1.45 * half_width, 1.25 * half_length)


def creature(model: Model, palette: Palette, stride: float) -> None:
    """A body of any proportions with waving limbs, so that a network does not learn people and cars alone."""
    rng = model.rng
    extent = rng.uniform(0.15, 0.8, 3)
    coat = model.cloth(palette(), 2)
    joints = [[(0.0, extent[1] + 0.2, 0.0)]]
    for k in range(rng.integers(2, 10)):
        rest = joints[0][0] + rng.uniform(-1, 1, 3) * extent
        swing = rng.normal(0, 0.07 * stride, 3)
        joints.append([tuple(rest), tuple(swing)])
        radii = rng.uniform(0.18, 0.4, 2) if k < 2 else rng.uniform(0.04, 0.2, 2)
        paint = coat if rng.random() < 0.6 else model.cloth(palette(), 2)
        model.limb(paint, tuple(radii), joints[rng.integers(k + 1)], joints[-1])
    model.shadow(extent[0], extent[2])


def tree(model: Model, palette: Palette, stride: float) -> None:
    rng = model.rng
    model.limb(model.cloth((48, 66, 92), 2), (0.15, 0.1), [STILL], [(0, 3, 0)])
    for x, y, z in rng.normal((0, 3.7, 0), (0.6, 0.45, 0.6), (9, 3)):
        leaves = [*np.multiply((58, 132, 84), rng.uniform(0.75, 1.2)), 0.5, 60, 60, rng.random()]
        model.limb(leaves, (0.75, 0.65), [(x, y, z)], [(x, y + 0.2, z)], layer=1)
    model.shadow(1.5, 1.5)


def lamp(model: Model, palette: Palette, stride: float) -> None:
    iron = model.cloth((70, 64, 60))
    model.limb(iron, (0.08, 0.05), [STILL], [(0, 4.2, 0)])
    model.limb(model.cloth((205, 240, 250), 0), (0.17, 0.12), [(0, 4.3, 0)], [(0, 4.45, 0)], layer=1)


def kiosk(model: Model, palette: Palette, stride: float) -> None:
    """A box with posters: a bench, a sign or a hut, by its size."""
    half, depth, height = model.rng.uniform((0.2, 0.1, 0.5), (1.2, 0.7, 2.6))
    for wall in model.block(palette(), ring(half, -depth, depth, 0), ring(half, -depth, depth, height)):
        for left, top in model.rng.uniform(0.05, 0.6, (2, 2)):
            model.panel(palette(), wall, (left, top, left + 0.35, top + 0.35), 1)


def sign(model: Model, palette: Palette, stride: float) -> None:
    """A board on a post, at the height of a walker's chest or head."""
    half_width, bottom, height = model.rng.uniform((0.15, 0.6, 0.3), (0.5, 1.6, 0.9))
    model.limb(model.cloth(palette()), (0.05, 0.05), [STILL], [(0, bottom + 1.5 * height, 0)])
    lower_ring = ring(half_width, -0.06, 0.06, bottom)
    upper_ring = ring(half_width, -0.06, 0.06, bottom + height)
    for wall in model.block(palette(), lower_ring, upper_ring, 1)[::2]:
        _posters(model, palette, wall, 3)


def shop(model: Model, palette: Palette, stride: float) -> None:
    """A front 6 m wide, full of goods and posters."""
    rng = model.rng
    wall = model.block(palette(), ring(3, -1, 0, 0), ring(3, -1, 0, 4))[0]
    _posters(model, palette, wall, 18)
    for x, y in rng.uniform((-3, 0), (3, 3), (14, 2)):
        across, up = rng.normal(0, (0.2, 0.5))
        radii = tuple(0.02 + rng.exponential(0.07, 2))
        model.limb(model.cloth(palette(), 2), radii, [(x, y, 0.2)], [(x + across, y + up, 0.2)], layer=3)


def _posters(model: Model, palette: Palette, wall: Array, count: int) -> None:
    for width, height in 0.02 + 0.45 * model.rng.random((count, 2)) ** 2:
        left, top = model.rng.uniform(0, (1 - width, 1 - height))
        colour = np.multiply(palette(), model.rng.uniform(0.4, 1.8))
        model.panel(colour, wall, (left, top, left + width, top + height), 2)


def building(model: Model, palette: Palette, stride: float) -> None:
    """A house front, 8 m wide."""
    rng = model.rng
    floors = rng.integers(2, 5)
    bays = rng.integers(3, 6)
    colour = 0.3 * np.asarray(palette()) + (135, 150, 165)
    wall = model.block(colour, ring(4, -6, 0, 0), ring(4, -6, 0, 3 * int(floors)))[0]
    model.panel(palette(), wall, (0.03, 1 - 0.98 / floors, 0.97, 1 - 0.83 / floors), 1)
    for floor in range(floors):
        for bay in range(bays):
            span = (bay + 0.2) / bays, (floor + 0.26) / floors, (bay + 0.8) / bays, (floor + 0.84) / floors
            model.panel(np.multiply(GLASS, rng.uniform(1, 1.9)), wall, span, 1)
