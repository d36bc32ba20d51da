"""The `demo` data set, and a generated scene as a sequence."""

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

TRAINING_STRIDES = (1, 2, 3, 5, 8)
"""Scenes for training take these in turn, and divide the frame rate by them."""


class Demo(lbt.Dataset):
    """Seeded, generated scenes of jointed figures and vehicles."""

    class Options(lbt.Options):
        style: Literal["street", "wild", "busy"] = "street"
        """`wild` has any viewpoint, camera motion, crowds of look-alikes, obstacles and odd creatures. `busy` adds
        groups, signs, shop fronts and a walking camera."""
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
        self.options = options
        self.seed = seed
        self.name = f"{options.style}-{seed}"
        self.length = options.frames
        self.size = (options.width, options.height)
        stride = TRAINING_STRIDES[seed % len(TRAINING_STRIDES)] if options.training else 1
        self.fps = options.fps / stride
        class_names = {1: "person", 2: "car"}
        if options.style != "street":
            class_names[3] = "creature"
        self.class_names = class_names

    @property
    def scene(self) -> "Scene":
        return _scene(self.options, self.seed, self.length / self.fps)

    def images(self, indices: lbt.Array) -> Iterator[lbt.Array]:
        scene = self.scene
        return (scene.picture(index / self.fps) for index in indices)

    def truth(self) -> lbt.Truth:
        labelled = [self.scene.labelled(index / self.fps) for index in range(self.length)]
        table = lbt.Table.stack(enumerate(tracks for tracks, _ in labelled))
        table.cues["visibility"] = np.concatenate([visibility for _, visibility in labelled])
        return lbt.Truth(table, lbt.Protocol(classes=tuple(self.class_names)))


@lru_cache(maxsize=2)
def _scene(options: Demo.Options, seed: int, seconds: float) -> "Scene":
    """Kept here and not on the sequences, of which training reads many thousands."""
    from lbt_datasets.demo import busy, layouts

    layout = {"street": layouts.street, "wild": layouts.wild, "busy": busy.busy}[options.style]
    rng = np.random.default_rng([seed, options.training])
    return layout(rng, (options.width, options.height), seconds, options.training)
