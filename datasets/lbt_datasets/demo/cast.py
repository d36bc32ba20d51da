"""The things of one scene, and the class that each is labelled with."""

import colorsys
from collections.abc import Callable

import numpy as np

from lbt_datasets.demo import models
from lbt_datasets.demo.parts import Colour, Model
from lbt_datasets.demo.scene import Thing
from lbt_harness import NO_CLASS

PERSON, CAR, CREATURE = 1, 2, 3
Builder = Callable[[Model, models.Palette, float], None]
LABELS: dict[Builder, int] = {
    models.person: PERSON,
    models.pedestrian: PERSON,
    models.vehicle: CAR,
    models.creature: CREATURE,
}


class Cast:
    """Makes the things of one scene from one palette."""

    def __init__(self, rng: np.random.Generator, grain: float, drab: float, colours: int) -> None:
        self.rng = rng
        self.grain = grain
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
