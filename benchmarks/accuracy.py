"""The accuracy figures in the docs."""

from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

import lbt_harness as lbt
from lbt_harness.kit.gaps import fill_gaps
from measure import Rows

YOLOX = "public:file=yolox.txt"
SETS = {
    "MOT20 truth": ("MOT20", "truth"),
    "MOT20": ("MOT20", YOLOX),
    "MOT17": ("MOT17", YOLOX),
    "DanceTrack": ("DanceTrack", "public"),
    "vehicles": ("vehicles", "public"),
}
PLOT = Path(__file__).parents[1] / "docs" / "localizers.png"


def rates(data: Path, scratch: Path) -> Rows:
    """Pooled HOTA / MOTA, on boxes alone."""
    for fps in (1, 5, None):
        for tracker in ("lapse", "bytetrack", "kiou", "sort"):
            runs = {
                name: lbt.run(data / folder, detector=detector, tracker=tracker, fps=fps)["combined"]
                for name, (folder, detector) in SETS.items()
            }
            yield {
                "Rate": fps or "full",
                "Tracker": tracker,
                **{name: f"{run['HOTA']:.1f} / {run['MOTA']:.1f}" for name, run in runs.items()},
            }


def between(data: Path, scratch: Path) -> Rows:
    """HOTA on `filmed` with its stored detections and bytetrack. Also draws docs/localizers.png."""
    from matplotlib.figure import Figure

    yield (plain := _filmed(data, {"Localizer": "none", "d": 0}, tracker="bytetrack"))
    panel = (figure := Figure((6.4, 3.6), layout="constrained")).subplots()
    panel.axhline(float(plain["Mean"]), color="grey", linestyle="--", label="detect every frame")
    for name in ("siamese", "crop", "flow", "coast"):
        yield from (
            rows := [
                _filmed(data, {"Localizer": name, "d": d}, tracker="bytetrack", localizer=name, lbt=d)
                for d in (3, 7, 15)
            ]
        )
        panel.plot([0, 3, 7, 15], [float(row["Mean"]) for row in (plain, *rows)], marker="o", label=name)
    yield _filmed(data, {"Localizer": "siamese", "d": 6}, tracker="bytetrack", lbt=6)
    yield _filmed(data, {"Localizer": "siamese", "d": "auto"}, tracker="bytetrack", lbt="auto")
    yield _filmed(data, {"Localizer": "siamese, no rescue", "d": 3}, tracker="bytetrack", lbt="d=3,rescue=false")
    panel.set(xlabel="d, the frames between detections", ylabel="mean HOTA", xticks=[0, 3, 7, 15])
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False)
    figure.savefig(PLOT, dpi=110)


def strong(data: Path, scratch: Path) -> Rows:
    """Mean HOTA of lapse with `colour` on `strong`, which has YOLOX's detections, beside the two simplest controls."""
    periods = (3, 7, 15)

    def hota(**options: Any) -> str:
        result = lbt.run(data / "strong", embedder="colour", **options)
        return f"{mean(each['HOTA'] for each in result['sequences'].values()):.1f}"

    plain = hota()
    for name in ("siamese", "coast"):
        yield {"Between detections": name, "d=0": plain} | {f"d={d}": hota(lbt=d, localizer=name) for d in periods}
    interpolated = {f"d={d}": f"{_interpolated(data / 'strong', d):.1f}" for d in periods}
    yield {"Between detections": "linear interpolation, offline", "d=0": plain} | interpolated


def _interpolated(folder: Path, d: int) -> float:
    """Track every (d+1)th frame, join each track's boxes with straight lines, and score every frame."""
    result = lbt.run(folder, stride=d + 1, embedder="colour")
    hotas = []
    for name, table in result.tracks.items():
        frames = np.arange(result["config"]["sequences"][name]["length"])
        filled = fill_gaps(table, frames, frames, np.inf)
        corners = filled.boxes[:, :2]
        sizes = filled.boxes[:, 2:] - filled.boxes[:, :2]
        rows = np.column_stack([filled.frames + 1, filled.ids, corners, sizes])
        hotas.append(lbt.score(folder / name, rows)["combined"]["HOTA"])
    return mean(hotas)


def extended(data: Path, scratch: Path) -> Rows:
    """Mean HOTA on `filmed`, plain and with siamese. The last three are plugins/roboflow's."""
    adapter = Path(__file__).parents[1] / "plugins/roboflow/lbt_harness_roboflow.py"
    for tracker in ("lapse", "sort", "kiou", "deepsort", "ocsort", "botsort", "cbiou"):
        options = {"tracker": tracker, "plugin": adapter}
        if tracker == "lapse":  # At d=0 it would otherwise go without.
            options["embedder"] = "colour"
        yield {"Tracker": tracker} | {f"d={d}": _filmed(data, {}, lbt=d, **options)["Mean"] for d in (0, 3, 7)}


def joint(data: Path, scratch: Path) -> Rows:
    """Pooled MOTA / HOTA on `filmed` with `truth` detections."""
    for tracker in (
        "centertrack",
        "trades",
        "fairmot",
        "gsdt",
        "transtrack",
        "deepsort",
        "bytetrack",
        "kiou",
        "sort",
        "lapse",
    ):
        runs = {
            name: lbt.run(data / "filmed", detector="truth", tracker=tracker, fps=fps)
            for name, fps in (("Full rate", None), ("1 fps", 1))
        }
        cues = next(iter(runs["1 fps"]["config"]["sequences"].values()))["cues"]
        scores = {name: f"{run['combined']['MOTA']:.1f} / {run['combined']['HOTA']:.1f}" for name, run in runs.items()}
        yield {"Tracker": tracker, "Cues from": ", ".join(cues.values()), **scores}


def _filmed(data: Path, row: dict[str, Any], **options: Any) -> dict[str, Any]:
    result = lbt.run(data / "filmed", **options)
    hotas = {
        name.removesuffix("-SDP") if "MOT" in name else name.split("-")[0]: each["HOTA"]
        for name, each in result["sequences"].items()
    }
    figures = hotas | {"Mean": mean(hotas.values()), "MOTA": result["combined"]["MOTA"]}
    return (
        row
        | {name: f"{value:.1f}" for name, value in figures.items()}
        | {"Detected": f"{result['timing']['detected_share']:.1%}"}
    )
