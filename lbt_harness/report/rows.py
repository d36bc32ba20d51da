"""A study as a table: a row for each run and sequence, and their means over the phases of a stride."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lbt_harness.report.grouping import Position, grouped
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.scores import Figures
from lbt_harness.storage.records.sequence import SequenceRecord
from lbt_harness.storage.records.study import COAST, Axes, lbt_variant
from lbt_harness.storage.records.timing import Timing

METRICS = ("HOTA", "DetA", "AssA", "MOTA", "MOTP", "IDF1", "FP", "FN", "IDSW", "Frag", "MT", "PT", "ML")
LEAD_METRIC = "HOTA"
"""It ranks the runs, and the findings speak of it."""
MAIN_METRICS = (LEAD_METRIC, "MOTA", "IDF1")
SHOWN_METRICS = (*MAIN_METRICS, "DetA", "AssA", "IDSW")
HOTA_PARTS = ("DetRe", "DetPr", "AssRe", "AssPr", "LocA")
STAGES = ("decode", "detect", "embed", "localize", "track", "harness")
RESCUE = "0+rescue"
"""Where d=0 with rescue lies on the axis of d: after d=0, and before any frame is skipped."""

Value = str | int | float | None
"""What a table's cell holds."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """One run on one sequence, or on all its sequences pooled."""

    axes: Axes
    variant: str
    """The end of `axes.localizer`, which says if rescue is not as d implies."""
    localizer_label: str | None
    """The plugin's own, as `--baseline` takes it."""
    coasts: bool
    """Whether its localizer is the one that looks at nothing."""
    rescues: bool
    phase: int
    sequence: str
    pooled: bool
    video: str | None
    """The same for all copies of a video. None if the row is pooled."""
    achieved_fps: float | None
    """The rate of the frames that were kept."""
    keeps_every_frame: bool
    metrics: dict[str, float]
    true_positives: int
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
    """The standard deviation of each metric, if there are several phases."""
    object_class: str | None = None
    """None if the row is of all classes together."""

    @cached_property
    def position(self) -> Position:
        """Its place in tables and figures, where coasting is one more localizer, and rescue at d=0 one more d."""
        position = self.axes.by_name() | {"sequence": self.sequence, "class": self.object_class}
        if self.axes.d == 0 and self.rescues:
            position["d"] = RESCUE
            position["localizer"] = str(self.axes.localizer).removesuffix(self.variant)
        if self.axes.role == "control":
            position["role"] = "grid"
            if self.coasts:
                position["localizer"] = f"{self.axes.localizer} (control)"
        return position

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


def by_class(runs: Iterable[RunRecord]) -> list[Row]:
    """A pooled row for each run and class. There are none unless the ground truth has several classes."""
    rows = []
    for run in runs:
        records = list(run.config.sequences.values())
        classes = dict(run.summary.classes)
        if run.summary.class_averaged:
            classes["mean of the classes"] = run.summary.class_averaged
        for name, figures in classes.items():
            pooled = _row(run, "combined", None, figures, records, run.timing.total)
            rows.append(replace(pooled, object_class=name))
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
    localizer = run.request.localizer
    return Row(
        axes=Axes.of(run.request),
        variant=lbt_variant(run.request.settings.lbt),
        localizer_label=localizer.label if localizer else None,
        coasts=localizer is not None and localizer.name == COAST,
        rescues=run.request.settings.lbt.rescue,
        phase=run.request.settings.phase,
        sequence=sequence,
        pooled=video is None,
        video=video,
        achieved_fps=_mean(rates) if len(rates) == len(records) else None,
        keeps_every_frame=all(record.sample.stride == 1 for record in records),
        metrics={name: getattr(figures, name) for name in METRICS},
        further_metrics=further,
        true_positives=figures.TP,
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
    """Means over the phases of a stride. A run that lacks a phase is left out, since its mean is of other frames."""
    rows = list(rows)
    rates = grouped(rows, lambda row: (row.axes.fps, row.axes.stride))
    phase_counts = {rate: len({row.phase for row in group}) for rate, group in rates.items()}
    means = []
    for phases in grouped(rows, lambda row: (row.axes, row.sequence, row.pooled, row.object_class)).values():
        axes = phases[0].axes
        if len(phases) >= phase_counts[axes.fps, axes.stride]:
            means.append(_mean_row(phases))
    return means


def _mean_row(phases: list[Row]) -> Row:
    if len(phases) == 1:
        return phases[0]
    return replace(
        phases[0],
        metrics={name: _mean(row.metrics[name] for row in phases) for name in METRICS},
        frames=_mean(row.frames for row in phases),
        speed_fps=_mean(row.speed_fps for row in phases),
        seconds={stage: _mean(row.seconds[stage] for row in phases) for stage in STAGES},
        replayed=any(row.replayed for row in phases),
        phases=len(phases),
        deviations={name: float(np.std([row.metrics[name] for row in phases], ddof=1)) for name in METRICS},
    )


def _mean(values: Iterable[float]) -> float:
    return float(np.mean(list(values)))


def timed(rows: list[Row]) -> list[Row]:
    """The rows whose speeds can be compared: those of the detectors that no run replayed."""
    replayed = {row.axes.detector for row in rows if row.replayed}
    return [row for row in rows if row.axes.detector not in replayed and row.axes.role != "reference"]
