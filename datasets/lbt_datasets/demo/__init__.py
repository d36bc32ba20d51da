"""`demo`: generated scenes with exact ground truth."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import limits

if TYPE_CHECKING:
    from lbt_datasets.demo.scene import Scene


class Demo(lbt.Dataset):
    """Seeded, generated scenes of jointed figures and vehicles."""

    class Options(lbt.Options):
        style: Literal["street", "wild"] = "street"
        """`wild` has any viewpoint, camera motion, crowds of look-alikes, obstacles and odd creatures."""
        seed: int = Field(0, ge=0)
        """The first scene's number."""
        scenes: int = Field(1, ge=1, le=100_000)
        """How many sequences."""
        frames: int = Field(200, ge=1, le=10_000)
        """The length of each."""
        fps: float = Field(25, ge=1)
        """Frames a second."""
        width: int = Field(640, ge=64)
        """Of the images, in pixels."""
        height: int = Field(360, ge=64)
        """Of the images, in pixels."""
        training: bool = False
        """Scenes that are never shown otherwise, at varied rates, with blur, noise and compression."""

    def sequences(self, source: Path | None) -> list[lbt.Sequence]:
        if source is not None:
            raise lbt.UsageError(f"the demo data set is generated and reads nothing; leave out {source}")
        limits.require(self.options.width * self.options.height, limits.PIXELS, "pixels", "demo")
        return [Generated(self.options, self.options.seed + number) for number in range(self.options.scenes)]


class Generated(lbt.Sequence):
    fps: float
    size: tuple[int, int]
    has_images = True
    detector = "centernet"

    def __init__(self, options: Demo.Options, seed: int) -> None:
        self.options, self.seed = options, seed
        self.name, self.length, self.size = f"{options.style}-{seed}", options.frames, (options.width, options.height)
        self.fps = options.fps / ((1, 2, 3, 5, 8)[seed % 5] if options.training else 1)
        self.class_names = {1: "person", 2: "car"} | ({3: "creature"} if options.style == "wild" else {})

    @property
    def scene(self) -> "Scene":
        return _scene(self.options, self.seed, self.length / self.fps)

    def images(self, indices: lbt.Array) -> Iterator[lbt.Array]:
        scene = self.scene
        return (scene.picture(index / self.fps) for index in indices)

    def truth(self) -> lbt.Truth:
        tracks, shown = zip(*(self.scene.labelled(index / self.fps) for index in range(self.length)), strict=True)
        table = lbt.Table.stack(enumerate(tracks))
        table.cues["visibility"] = np.concatenate(shown)
        return lbt.Truth(table, lbt.Protocol(classes=tuple(self.class_names)))


@lru_cache(maxsize=2)
def _scene(options: Demo.Options, seed: int, seconds: float) -> "Scene":
    """Kept here and not on the sequences, of which training reads many thousands."""
    from lbt_datasets.demo import layouts

    layout = layouts.street if options.style == "street" else layouts.wild
    return layout(
        np.random.default_rng([seed, options.training]), (options.width, options.height), seconds, options.training
    )
