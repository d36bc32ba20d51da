"""The size of the images, for results in fractions of it, where only the ground truth's pixels can tell."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lbt_harness.contracts import Table
from lbt_harness.errors import InputError
from lbt_harness.formats.boxes import are_fractions
from lbt_harness.scoring.fit.agreement import Sampler, agreement
from lbt_harness.scoring.fit.other_boxes import likely_scale

USUAL_SIZES = (
    *((320, 240), (640, 360), (640, 480), (720, 480), (720, 576), (768, 576), (800, 600), (960, 540), (1024, 768)),
    *((1280, 720), (1280, 960), (1280, 1024), (1920, 1080), (2560, 1440), (3840, 2160), (4096, 2160)),
)
NEAR = 0.01
"""A usual size is taken if the estimate is within this share of it, in both directions."""
EXACT = 0.995
"""The agreement at which the estimate is taken as it is."""


def in_pixels(results: Table, truth: Table, path: Path) -> Table:
    """A size that was freely fitted would flatter the results, so it must be a usual one or fit exactly."""
    if not are_fractions(results.boxes) or are_fractions(truth.boxes):
        return results
    sampler = Sampler(results, truth)
    sample = sampler.renumbered(sampler.frames)
    estimate = likely_scale(sample, truth) if len(sample) else None
    advice = "pass --scale WIDTH,HEIGHT"
    if estimate is not None:
        rounded = (round(estimate[0]), round(estimate[1]))
        sizes = [*USUAL_SIZES, *((height, width) for width, height in USUAL_SIZES)]
        fitting = [size for size in sizes if np.allclose(estimate, size, rtol=NEAR)]
        if agreement(_scaled(sample, rounded), truth) >= EXACT:
            fitting.append(rounded)
        if fitting:
            size = max(fitting, key=lambda size: agreement(_scaled(sample, size), truth))
            note = f"boxes in fractions of the image were scaled to {size[0]}x{size[1]}, which fits the ground truth"
            return replace(_scaled(results, size), notes=(*results.notes, note))
        advice += f", which seems to be about {rounded[0]},{rounded[1]}"
    raise InputError(f"{path}: its boxes are fractions of an image whose size is not known; {advice}")


def _scaled(table: Table, size: tuple[int, int]) -> Table:
    return replace(table, boxes=table.boxes * np.tile(size, 2))
