"""A study as a table: a row for each run and sequence, and their means over the phases of a stride."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from lbt_harness.report.grouping import grouped
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.scores import Figures
from lbt_harness.storage.records.sequence import SequenceRecord
from lbt_harness.storage.records.study import Axes
from lbt_harness.storage.records.timing import Timing

METRICS = ("HOTA", "DetA", "AssA", "MOTA", "MOTP", "IDF1", "FP", "FN", "IDSW", "Frag", "MT", "PT", "ML")
MAIN_METRICS = ("HOTA", "MOTA", "IDF1")
HOTA_PARTS = ("DetRe", "DetPr", "AssRe", "AssPr", "LocA")
STAGES = ("decode", "detect", "embed", "localize", "track", "harness")

Value = str | int | float | None
"""What a table's cell holds."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """One run on one sequence, or on all its sequences pooled."""

    axes: Axes
    phase: int
    sequence: str
    pooled: bool
    video: str | None
    """The same for all copies of a video. None if the row is pooled."""
    achieved_fps: float | None
    """The rate of the frames that were kept."""
    metrics: dict[str, float]
    frames: float
    speed_fps: float
    detected_share: float
    seconds: dict[str, float]
    """By stage."""
    replayed: bool
    contended: bool
    offline: str
    cues: str
    remark: str
    further_metrics: dict[str, float | None] = field(default_factory=dict)
    """For `results.csv` alone: the parts of HOTA and, in a pooled row, the means over classes, such as mHOTA."""
    phases: int = 1
    """How many phases it is the mean of. `phase` is then the first of them."""
    deviations: dict[str, float] = field(default_factory=dict)
    """The standard deviation of each main metric, if there are several phases."""

    def columns(self) -> dict[str, Value]:
        """As it stands in `results.csv`."""
        return {
            **self.axes.by_name(),
            "phase": self.phase,
            "sequence": self.sequence,
            "pooled": self.pooled,
            "achieved_fps": self.achieved_fps,
            **self.metrics,
            "frames": self.frames,
            "speed_fps": self.speed_fps,
            "detected_share": self.detected_share,
            **{f"{stage}_seconds": seconds for stage, seconds in self.seconds.items()},
            "replayed": self.replayed,
            "contended": self.contended,
            "offline": self.offline,
            "cues": self.cues,
            "remark": self.remark,
            "video": self.video,
            **self.further_metrics,
        }


def tidy(runs: Iterable[RunRecord]) -> list[Row]:
    """A row for each run and sequence, and one with the run's sequences pooled, if all of them finished."""
    rows = []
    for run in runs:
        records = run.config.sequences
        for name, record in records.items():
            if figures := run.summary.sequences[name]:
                rows.append(_row(run, name, record.video or name, figures, [record], run.timing.sequences[name]))
        if run.summary.combined:
            rows.append(_row(run, "combined", None, run.summary.combined, list(records.values()), run.timing.total))
    return rows


def _row(
    run: RunRecord, sequence: str, video: str | None, figures: Figures, records: list[SequenceRecord], timing: Timing
) -> Row:
    rates = [record.sample.fps for record in records if record.sample.fps is not None]
    cues = [f"{cue} from {source}" for record in records for cue, source in record.cues.items()]
    remarks = [record.plugin_notes["remark"] for record in records if "remark" in record.plugin_notes]
    class_averaged = run.summary.class_averaged if video is None else None
    further = {name: getattr(figures, name) for name in HOTA_PARTS}
    further |= {f"m{name}": getattr(class_averaged, name, None) for name in MAIN_METRICS}
    return Row(
        axes=Axes.of(run.request),
        phase=run.request.settings.phase,
        sequence=sequence,
        pooled=video is None,
        video=video,
        achieved_fps=_mean(rates) if len(rates) == len(records) else None,
        metrics={name: getattr(figures, name) for name in METRICS},
        further_metrics=further,
        frames=timing.frames,
        speed_fps=timing.fps,
        detected_share=timing.detected_share,
        seconds={stage: timing.seconds.get(stage, 0.0) for stage in STAGES},
        replayed=timing.replayed,
        contended=timing.contended,
        offline=" ".join(run.config.offline),
        cues="; ".join(dict.fromkeys(cues)),
        remark="; ".join(dict.fromkeys(remarks)),
    )


def over_phases(rows: Iterable[Row]) -> list[Row]:
    """Means over the phases of a stride, with the standard deviation of the main metrics."""
    groups = grouped(rows, lambda row: (row.axes, row.sequence, row.pooled))
    return [_mean_row(phases) for phases in groups.values()]


def _mean_row(phases: list[Row]) -> Row:
    if len(phases) == 1:
        return phases[0]
    return replace(
        phases[0],
        metrics={name: _mean(row.metrics[name] for row in phases) for name in METRICS},
        frames=_mean(row.frames for row in phases),
        speed_fps=_mean(row.speed_fps for row in phases),
        seconds={stage: _mean(row.seconds[stage] for row in phases) for stage in STAGES},
        phases=len(phases),
        deviations={name: float(np.std([row.metrics[name] for row in phases], ddof=1)) for name in MAIN_METRICS},
    )


def _mean(values: Iterable[float]) -> float:
    return float(np.mean(list(values)))
