"""A detector that costs nothing, to time all else."""

import numpy as np

import lbt_harness as lbt


class Twenty(lbt.Detector):
    """The same twenty boxes in every frame, at no cost."""

    def detect(self, frames: list[lbt.Frame]) -> list[lbt.Detections]:
        corners = np.array([(100 + 170 * across, 200 + 400 * down) for down, across in np.ndindex(2, 10)])
        return [lbt.Detections.of(np.hstack([corners, corners + (100, 260)])) for _ in frames]


@lbt.hookimpl
def register_detectors(register: lbt.Register) -> None:
    register("twenty", Twenty)
