"""The accuracy figures in the docs."""

from pathlib import Path
from statistics import mean
from typing import Any

import lbt_harness as lbt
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
