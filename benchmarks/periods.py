"""What LBT keeps of `lapse`'s accuracy, online, delayed and offline, each beside its control."""

from pathlib import Path
from statistics import mean
from typing import Any

import lbt_harness as lbt
from measure import Rows

MODES = {
    "Online, `siamese`": ("siamese", ""),
    "Online, coasting": ("coast", ""),
    "Offline, `siamese`": ("siamese", ",offline=true"),
    "Offline, interpolation": ("coast", ",offline=true"),
}
STARTS = 3
"""Each figure is the mean over so many choices of the first detected frame, spread over one period."""


def strong(data: Path, scratch: Path) -> Rows:
    """Mean HOTA on `strong`, which has YOLOX's detections."""
    yield from _table(data / "strong", (3, 7, 15, 31))


def true_boxes(data: Path, scratch: Path) -> Rows:
    """Mean HOTA on ETH-Sunnyday, PETS09-S2L1 and TUD-Stadtmitte, with the true boxes as detections."""
    yield from _table(data / "filmed", (3, 7, 15), sequence=["ETH*", "PETS*", "TUD*"], detector="truth")


def walking_camera(data: Path, scratch: Path) -> Rows:
    """HOTA on ETH-Sunnyday with YOLOX-nano."""
    yield from _table(data / "filmed/ETH-Sunnyday", (3, 7, 15), detector=_nano(data))


def held_out(data: Path, scratch: Path) -> Rows:
    """HOTA on TUD-Stadtmitte with YOLOX-nano. No constant of the fusion or of the localizer was chosen on it."""
    yield from _table(data / "filmed/TUD-Stadtmitte", (3, 7, 15), detector=_nano(data))


def delayed(data: Path, scratch: Path) -> Rows:
    """Mean HOTA on `strong` at d=7, when each detection comes 8 frames late."""
    yield {name: _hota(data / "strong", 7, ",delay=8", localizer=name) for name in ("siamese", "coast")}


def _nano(data: Path) -> str:
    return f"yolox:model={data / 'models/yolox_nano.onnx'}"


def _table(source: Path, periods: tuple[int, ...], **options: Any) -> Rows:
    """At d=0, the online rows are the plain run with and without rescue, and the offline rows only smooth or fill."""
    for name, (localizer, mode) in MODES.items():
        row = {"Between detections": name}
        if localizer == "coast" and not mode:
            row["d=0"] = _hota(source, 0, "", **options)
        else:
            row["d=0"] = _hota(source, 0, f"{mode},rescue={localizer != 'coast'}", localizer=localizer, **options)
        yield row | {f"d={d}": _hota(source, d, mode, localizer=localizer, **options) for d in periods}


def _hota(source: Path, d: int, mode: str, **options: Any) -> str:
    hotas = []
    for first in {1 + start * (d + 1) // STARTS for start in range(STARTS)}:
        result = lbt.run(source, lbt=f"d={d}{mode}", frames=f"{first}:", embedder="colour", **options)
        hotas += [each["HOTA"] for each in result["sequences"].values()]
    return f"{mean(hotas):.1f}"
