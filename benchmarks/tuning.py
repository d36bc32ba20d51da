"""The figures in docs/tuning.md."""

import json
import os
import shutil
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import lbt_harness as lbt
from lbt_plugins.trackers.lapse import Lapse
from measure import HARNESS, Rows, process

YOLOX = "public:file=yolox.txt"
ADAPTER = Path(__file__).parents[1] / "plugins/roboflow/lbt_harness_roboflow.py"

TRACKERS = ("lapse", "sort", "bytetrack", "ocsort", "botsort")
TRIALS = int(os.environ.get("TUNING_TRIALS", 30))
DETECTORS = {"MOT17": YOLOX, "DanceTrack": "public"}
RATES = {"MOT17": (30, 5, 1), "DanceTrack": (5, 1)}
PHASES_AT_1_FPS = 3

PEER_TRIALS = 2
PEER_TUNER = """
import sys, time
from trackers.tune import Tuner
tuner = Tuner(*sys.argv[1:4], metrics=["HOTA"], objective="HOTA", n_trials=int(sys.argv[4]), seed=0)
start, processor = time.perf_counter(), time.process_time()
tuner.run()
print(time.perf_counter() - start, time.process_time() - processor)
"""


def tuner(data: Path, scratch: Path) -> Rows:
    """Trials a second on one core, for HOTA on three MOT17 videos with YOLOX's detections."""
    # `tune` is timed as a whole command, with its start-up and its held-out runs, and the peer on its trials alone.
    source = data / "MOT17"
    command = [*HARNESS, "tune", source, "--detector", YOLOX, "--jobs", 1, "--json"]
    process(*command, "--tracker", "sort", "--trials", 2, "--frames", "1:9", "--out", scratch / "compiling")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        for tracker in ("sort", "bytetrack"):
            before = _processor_seconds()
            own = process(*command, "--tracker", tracker, "--trials", 100, "--out", scratch / f"tuner-{tracker}")
            own_processor_seconds = _processor_seconds() - before
            result = json.loads(own.output)
            truth, detections = _peer_folders(source, result["training"]["conditions"][0]["sequences"], scratch)
            peer = process(sys.executable, "-c", PEER_TUNER, tracker, truth, detections, PEER_TRIALS)
            peer_seconds, peer_processor_seconds = map(float, peer.output.split())
            trials = result["search"]["trials"]
            own_rate = trials / own.seconds
            peer_rate = PEER_TRIALS / peer_seconds
            by_processor = (trials / own_processor_seconds) / (PEER_TRIALS / peer_processor_seconds)
            yield {
                "Tracker": tracker,
                "tune": f"{own_rate:.2f}",
                "trackers": f"{peer_rate:.2f}",
                "Ratio": f"{own_rate / peer_rate:.1f}",
                "By processor time": f"{by_processor:.1f}",
            }
    finally:
        os.sched_setaffinity(0, cores)


def _processor_seconds() -> float:
    """Of all the processes that this one has started, and that have ended."""
    times = os.times()
    return times.children_user + times.children_system


def _peer_folders(source: Path, names: list[str], scratch: Path) -> tuple[Path, Path]:
    """Ground truth and detections, each as a folder of `<sequence>.txt`."""
    truth = scratch / "tuner-truth"
    detections = scratch / "tuner-detections"
    for folder, file in ((truth, "gt/gt.txt"), (detections, "det/yolox.txt")):
        folder.mkdir(exist_ok=True)
        for name in names:
            shutil.copy(source / name / file, folder / f"{name}.txt")
    return truth, detections


def transfer(data: Path, scratch: Path) -> Rows:
    """Pooled HOTA of sort with YOLOX's detections, with the setting that 100 trials on MOT17 choose."""
    result = lbt.tune(data / "MOT17", detector=YOLOX, tracker="sort", trials=100, out=scratch / "transfer")
    settings = {"default": ("sort", None), "tuned": (result["tracker"], result["threshold"])}
    for name, (tracker, threshold) in settings.items():
        row = {"Setting": name, "MOT17, held out": f"{result['validation'][name]['HOTA']:.1f}"}
        for source, detector in (("MOT17", YOLOX), ("MOT20", YOLOX), ("DanceTrack", "public")):
            run = lbt.run(data / source, detector=detector, tracker=tracker, threshold=threshold)
            row[source] = f"{run['combined']['HOTA']:.1f}"
        yield row


def tuned(data: Path, scratch: Path) -> Rows:
    """Pooled HOTA by default -> after `study --tune`, on the videos that lapse's defaults were not fitted on."""
    for tracker in TRACKERS:
        row = {"Tracker": tracker}
        for name, rates in RATES.items():
            for fps in rates:
                row[f"{name}, {fps} fps"] = _before_and_after(data / name, tracker, fps, scratch / f"tuned-{name}")
        yield row


def _before_and_after(source: Path, tracker: str, fps: int, out: Path) -> str:
    held_out = _new_to_lapse(source)
    options = {"tracker": tracker, "detector": DETECTORS[source.name], "fps": fps, "plugin": ADAPTER, "out": out}
    options["phases"] = PHASES_AT_1_FPS if fps == 1 else 1
    before = lbt.study(source, sequence=held_out, **options)
    after = lbt.study(source, hold_out=held_out, tune=TRIALS, **options)
    return f"{_hota(before):.1f} -> {_hota(after):.1f}"


def _new_to_lapse(source: Path) -> list[str]:
    names = sorted(path.name for path in source.iterdir())
    new = [name for name in names if not any(fnmatchcase(name, pattern) for pattern in Lapse.fitted_on)]
    if not new:
        sys.exit(f"lapse was fitted on all of {source}")
    return new


def _hota(study: dict) -> float:
    return sum(run["combined"]["HOTA"] for run in study["runs"]) / len(study["runs"])
