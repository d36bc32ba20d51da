"""`none`: for a tracker that finds its own objects."""

import lbt_harness as lbt


class NoDetector(lbt.Detector):
    """Finds nothing. For stored results, and for an external program that has its own detector."""

    def detect(self, frames: list[lbt.Frame]) -> list[lbt.Detections]:
        return [lbt.Detections.of() for _ in frames]
