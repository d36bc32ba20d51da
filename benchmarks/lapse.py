"""The figures in docs/lapse.md that concern `lapse` alone."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import mean
from typing import Any

import lbt_harness as lbt
from accuracy import SETS
from lbt_plugins.trackers.lapse import Lapse
from measure import Rows

ALL_SETS = SETS | {"SportsMOT truth": ("SportsMOT", "truth"), "KITTI cars": ("KITTI", "public")}
PHASES = (0, 2, 4, 6, 8)
PARTS = (
    *(f"without={part}" for part in ("learning", "camera", "zoom", "perspective", "flow", "overlap")),
    *(f"without={part}" for part in ("scores", "occlusion", "coasting")),
    "box_noise=0",
)


def lapse_held_out(data: Path, scratch: Path) -> Rows:
    """Pooled HOTA on boxes alone: all sequences, and those that no fit saw, beside ByteTrack's there."""
    for name, (folder, detector) in ALL_SETS.items():
        held_out = _held_out(data / folder, detector)
        if not held_out:
            continue
        for fps in (None, 5, 1):
            options = {"detector": detector, "fps": fps}
            phases = PHASES if fps == 1 else (0,)
            rival = _hota(data / folder, phases, sequence=held_out, tracker="bytetrack", **options)
            yield {
                "Data": name,
                "Rate": fps or "full",
                "All, phase 0": f"{_hota(data / folder, (0,), **options):.1f}",
                "All": f"{_hota(data / folder, phases, **options):.1f}",
                "Held out": f"{_hota(data / folder, phases, sequence=held_out, **options):.1f}",
                "ByteTrack there": f"{rival:.1f}",
            }


def lapse_colour(data: Path, scratch: Path) -> Rows:
    """HOTA on boxes alone and with `colour`: at 1 fps as a mean over three phases, and at the full rate."""
    for folder, detector, phases in (("strong", "public", (0, 8, 16)), ("filmed", "truth", (0, 3, 6))):
        figures = {}
        for rate, samplings in (("1 fps", [{"fps": 1, "phase": each} for each in phases]), ("Full rate", [{}])):
            for embedder in ("none", "colour"):
                runs = [lbt.run(data / folder, detector=detector, embedder=embedder, **each) for each in samplings]
                names = runs[0]["sequences"]
                hotas = {name: mean(run["sequences"][name]["HOTA"] for run in runs) for name in names}
                figures[f"{rate}, {embedder}"] = hotas | {"mean": mean(hotas.values())}
        for name in (*names, "mean"):
            row = {"Data": f"{folder}, {detector}", "Sequence": name}
            yield row | {column: f"{hotas[name]:.1f}" for column, hotas in figures.items()}


def lapse_parts(data: Path, scratch: Path) -> Rows:
    """HOTA at 1 fps, a mean over three phases / at the full rate. Then the change without each part."""
    whole = {name: _both_rates(data / folder, detector, "lapse") for name, (folder, detector) in ALL_SETS.items()}
    yield {"Option": "none"} | {name: f"{low:.1f} / {full:.1f}" for name, (low, full) in whole.items()}
    for part in PARTS:
        row = {"Option": part}
        for name, (folder, detector) in ALL_SETS.items():
            low, full = _both_rates(data / folder, detector, f"lapse:{part}")
            row[name] = f"{low - whole[name][0]:+.1f} / {full - whole[name][1]:+.1f}"
        yield row


def _both_rates(source: Path, detector: str, tracker: str) -> tuple[float, float]:
    low = _hota(source, PHASES[::2], detector=detector, tracker=tracker, fps=1)
    return low, _hota(source, (0,), detector=detector, tracker=tracker)


def _held_out(source: Path, detector: str) -> list[str]:
    names = lbt.run(source, detector=detector, fps=1)["sequences"]
    return [name for name in names if not any(fnmatchcase(name, pattern) for pattern in Lapse.fitted_on)]


def _hota(source: Path, phases: Iterable[int], **options: Any) -> float:
    runs = [lbt.run(source, phase=phase, **options) for phase in phases]
    if source.name == "KITTI":
        return mean(run["classes"]["car"]["HOTA"] for run in runs)
    return mean(run["combined"]["HOTA"] for run in runs)
