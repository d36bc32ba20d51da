"""Whether a study without ground truth ranks settings as true HOTA does."""

from pathlib import Path
from typing import Any

from scipy.stats import spearmanr

import lbt_harness as lbt
from measure import Rows

GRID: dict[str, Any] = {"lbt": "d=0,3,7,15", "stride": "1,3,6,25", "jobs": 2}
CLOSE = 10
"""Points of HOTA. Settings within so many of the best are those that one would choose among."""


def agreement(data: Path, scratch: Path) -> Rows:
    """On `strong`: Spearman's correlation of agreement with true HOTA, and the true HOTA of the setting it chooses."""
    return _compared(data / "strong", scratch)


def agreement_filmed(data: Path, scratch: Path) -> Rows:
    """The same on `filmed`, whose detections are weaker."""
    return _compared(data / "filmed", scratch)


def _compared(source: Path, scratch: Path) -> Rows:
    """The control is to rank by cost alone, dearest first, which needs no tracks at all."""
    labelled = lbt.study(source, out=scratch / f"{source.name}-labelled", **GRID).table
    result = lbt.study(source, out=scratch / f"{source.name}-unlabelled", agreement=80, **GRID)
    hota = {(row["sequence"], *_setting(row)): row["HOTA"] for row in labelled}
    for sequence in dict.fromkeys(row["sequence"] for row in result.table):
        rows = [row for row in result.table if row["sequence"] == sequence]
        for row in rows:
            row["true"] = hota[sequence, *_setting(row)]
        best = max(row["true"] for row in rows)
        close = [row for row in rows if row["true"] >= best - CLOSE]
        full_rate = [row for row in rows if row["stride"] == 1 and row["role"] == "grid"]
        enough = [row for row in rows if row["agreement"] >= 80]
        chosen = min(enough, key=lambda row: (row["detected_frames"], -row["agreement"]))
        densest = rows[0]
        yield {
            "Sequence": sequence,
            "Spearman": _spearman(rows, "agreement"),
            "By cost alone": _spearman(rows, "detected_frames"),
            f"Within {CLOSE} of the best": f"{_spearman(close, 'agreement')} ({len(close)} settings)",
            "There, by cost alone": _spearman(close, "detected_frames"),
            "Over d alone": _spearman(full_rate, "agreement"),
            "HOTA: best": f"{best:.1f}",
            "Densest": f"{densest['true']:.1f}",
            "Chosen": f"{chosen['true']:.1f}",
            "Its detector calls": f"{chosen['detected_frames'] / densest['detected_frames']:.0%}",
        }


def _setting(row: dict[str, Any]) -> tuple[object, ...]:
    return row["d"], row["stride"], row["localizer"]


def _spearman(rows: list[dict[str, Any]], column: str) -> str:
    return f"{spearmanr([row[column] for row in rows], [row['true'] for row in rows]).statistic:.2f}"
