"""What `class_vote` does to the scores of benchmarks that have several classes."""

from pathlib import Path

import numpy as np

import lbt_harness as lbt
from lbt_plugins.detectors.truth import TruthDetector
from measure import Rows

WRONG_SHARE = 0.2


class Flickering(TruthDetector):
    """The true boxes, of which a share have another class of the sequence."""

    def detect(self, frames: list[lbt.Frame]) -> list[lbt.Detections]:
        found = super().detect(frames)
        classes = np.unique(self.table.classes)
        for frame, detections in zip(frames, found, strict=True):
            rng = np.random.default_rng(frame.index)
            wrong = rng.random(len(detections)) < WRONG_SHARE
            shifts = rng.integers(1, len(classes), wrong.sum())
            detections.classes[wrong] = classes[
                (classes.searchsorted(detections.classes[wrong]) + shifts) % len(classes)
            ]
        return found


def class_vote(data: Path, scratch: Path) -> Rows:
    """HOTA averaged over classes, with class_vote false / online / true."""
    sets = {
        "KITTI": ("KITTI", "public"),
        "BDD100K, true boxes": ("BDD100K", "truth"),
        "The same, a fifth of classes wrong": ("BDD100K", Flickering),
    }
    for tracker in ("sort", "kiou", "bytetrack"):
        row = {"Tracker": tracker}
        for name, (folder, detector) in sets.items():
            specs = [f"{tracker}:class_vote={vote}" for vote in ("false", "online", "true")]
            runs = [lbt.run(data / folder, detector=detector, tracker=spec) for spec in specs]
            row[name] = " / ".join(f"{run['class_averaged']['HOTA']:.1f}" for run in runs)
        yield row
