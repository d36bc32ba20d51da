"""Scoring KITTI and BDD100K, beside TrackEval's own readers and rules."""

import shutil
import sys
from pathlib import Path

import lbt_harness as lbt
from measure import HARNESS, Rows, process, seconds

VIDEOS = 10

_TRACKEVAL = """
import sys, trackeval
kind, truth, trackers = sys.argv[1:]
quiet = {"PRINT_CONFIG": False}
dataset = getattr(trackeval.datasets, kind)({"GT_FOLDER": truth, "TRACKERS_FOLDER": trackers} | quiet)
metrics = [trackeval.metrics.HOTA(), trackeval.metrics.CLEAR(dict(quiet)), trackeval.metrics.Identity(dict(quiet))]
outputs = ("PRINT_RESULTS", "OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES", "TIME_PROGRESS")
results, _ = trackeval.Evaluator(dict.fromkeys(outputs, False) | quiet).evaluate([dataset], metrics)
print(100 * results[kind]["mine"]["COMBINED_SEQ"]["car"]["HOTA"]["HOTA"].mean())
"""


def class_rules(data: Path, scratch: Path) -> Rows:
    """Seconds for `score`, as a whole process and from a warm Python, and for a script that runs TrackEval alone."""
    for name, kind, make in (("KITTI", "Kitti2DBox", _kitti), (f"BDD100K, {VIDEOS} videos", "BDD100K", _bdd100k)):
        truth = scratch / kind / "truth"
        trackers = scratch / kind / "trackers"
        results = trackers / "mine" / "data"
        make(data, truth, results)
        hota = lbt.score(truth, results)["classes"]["car"]["HOTA"]
        ours = process(*HARNESS, "score", truth, results, repeat=2)
        peer = process(sys.executable, "-c", _TRACKEVAL, kind, truth, trackers, repeat=2)
        yield {
            "Data": name,
            "Command": f"{ours.seconds:.2f}",
            "Python": f"{seconds(lbt.score, truth, results, repeat=2):.2f}",
            "TrackEval": f"{peer.seconds:.2f}",
            "Ratio": f"{peer.seconds / ours.seconds:.1f}x",
            "Car HOTA": f"{hota:.3f}",
            "TrackEval's": f"{float(peer.output.split()[-1]):.3f}",
        }


def _kitti(data: Path, truth: Path, results: Path) -> None:
    """With the list of lengths that TrackEval needs."""
    shutil.copytree(data / "KITTI/training/label_02", truth / "label_02")
    shutil.copytree(data / "KITTI-results", results)
    sequences = lbt.score(data / "KITTI", results)["config"]["sequences"]
    rows = [f"{name} empty 000000 {record['frames']:06}\n" for name, record in sequences.items()]
    (truth / "evaluate_tracking.seqmap.training").write_text("".join(rows))


def _bdd100k(data: Path, truth: Path, results: Path) -> None:
    """Copies of one video, with the keys and the integer ids that TrackEval needs."""
    for source, target in ((data / "BDD100K", truth), (data / "BDD100K-results", results)):
        file = next(source.rglob("*.json"))
        text = file.read_text().replace("frameIndex", "index").replace("crowd", "Crowd").replace('"a-', '"')
        target.mkdir(parents=True)
        for number in range(VIDEOS):
            (target / f"video{number}.json").write_text(text.replace(file.stem, f"video{number}"))
