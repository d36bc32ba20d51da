"""The five joint methods' networks at their published sizes, on seeded weights."""

import os
import statistics
import sys
import time
from pathlib import Path

import cv2

import lbt_harness as lbt
from measure import Rows, process

INPUTS = {
    "centertrack": "960x544",
    "trades": "960x544",
    "fairmot": "1088x608",
    "gsdt": "1088x608",
    "transtrack": "1333x750",
}
"""What each network's defaults make of a 1080p frame."""
FRAMES = 4


def networks(data: Path, scratch: Path) -> Rows:
    """Seconds for a frame of 1080p on the CPU, the median of three after the first, and the process's peak memory."""
    if "LBT_HARNESS_NETWORKS" not in os.environ:
        sys.exit("set LBT_HARNESS_NETWORKS to the folder of the networks' reference data, which seeds their weights")
    seed = Path(os.environ["LBT_HARNESS_NETWORKS"]) / "seed.py"
    for name, size in INPUTS.items():
        weights = scratch / f"{name}.pth"
        process(sys.executable, seed, name, weights)
        run = process(sys.executable, __file__, name, weights, data / "filmed/MOT17-09-SDP/img1")
        yield {
            "Network": f"`{name}`",
            "Input": size,
            "Seconds a frame": f"{float(run.output):.2f}",
            "Peak MB": f"{run.megabytes:.0f}",
        }


def _seconds_a_frame(name: str, weights: str, images: str) -> float:
    """The first frame has no earlier one to track from, and pays for compiling."""
    stream = lbt.Stream(tracker={"name": name, "weights": weights}, fps=30, device="cpu", cache=False)
    times = []
    for path in sorted(Path(images).iterdir())[:FRAMES]:
        image = cv2.imread(str(path))
        start = time.perf_counter()
        stream.step(image)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


if __name__ == "__main__":
    print(_seconds_a_frame(*sys.argv[1:]))
