"""The difference between two runs' pooled figures, and whether it is more than chance would give."""

from dataclasses import dataclass

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.report.grouping import grouped
from lbt_harness.report.rows import Row
from lbt_harness.storage.records.study import Axes

RESAMPLES = 2000
SMALLEST = 0.05
"""A smaller difference is shown as 0.0."""
FEW_VIDEOS = 10
"""With fewer, a percentile bootstrap interval covers much less than it should."""
FEWEST_VIDEOS = 4
"""For an interval to support a claim by itself. With 2 videos it excludes zero by chance half of the time."""
FEWEST_PHASES = 3
"""Likewise for their spread. With 2, chance alone exceeds it a fifth of the time or more."""


@dataclass(frozen=True)
class Difference:
    value: float
    interval: tuple[float, float] | None
    """The 95% paired bootstrap interval. One video gives none."""
    spread: float | None
    """The sum of the two standard deviations over phases. None if neither run has several phases."""
    videos: int
    phases: int = 1

    @property
    def is_measured(self) -> bool:
        """Whether the videos or the phases tell what chance would give."""
        return self.videos >= FEWEST_VIDEOS or self.phases >= FEWEST_PHASES

    @property
    def is_clear(self) -> bool:
        """Whether it exceeds each measure of chance that there is."""
        if not self.is_measured:
            return False
        if self.interval and self.interval[0] < SMALLEST and self.interval[1] > -SMALLEST:
            return False
        return abs(self.value) > max(self.spread or 0, SMALLEST)


class Bootstrap:
    """Draws videos with replacement, the same for every run, and pools each draw as the tables pool all videos.

    Copies of a video, such as MOT17's three, are not independent, so they are drawn together.
    """

    def __init__(self, rows: list[Row]) -> None:
        """`rows` has one for each run, phase and sequence."""
        by_sequence = [row for row in rows if not row.pooled]
        self._rows = grouped(by_sequence, lambda row: row.axes)
        self.sequences = list(dict.fromkeys(row.sequence for row in by_sequence))
        self.videos = sorted({str(row.video) for row in by_sequence})
        self._indices = {video: index for index, video in enumerate(self.videos)}
        count = len(self.videos)
        draws = np.random.default_rng(0).integers(max(count, 1), size=(RESAMPLES, count))
        self._counts = np.array([np.bincount(draw, minlength=count) for draw in draws], float)
        """How often each video is in each draw."""
        self._shifts: dict[tuple[Axes, str], Array] = {}

    def difference(self, row: Row, other: Row, metric: str) -> Difference:
        """Of two pooled rows, each the mean over its phases."""
        value = row.metrics[metric] - other.metrics[metric]
        spread = None
        if row.deviations or other.deviations:
            spread = row.deviations.get(metric, 0) + other.deviations.get(metric, 0)
        phases = max(row.phases, other.phases)
        if len(self.videos) < 2:
            return Difference(value, None, spread, len(self.videos), phases)
        resampled = value + self._shift(row.axes, metric) - self._shift(other.axes, metric)
        low, high = np.percentile(resampled, (2.5, 97.5)).tolist()
        return Difference(value, (low, high), spread, len(self.videos), phases)

    def _shift(self, axes: Axes, metric: str) -> Array:
        """How far each draw's figure is from that of all videos, as a mean over the phases."""
        if (axes, metric) not in self._shifts:
            shifts = []
            for rows in grouped(self._rows[axes], lambda row: row.phase).values():
                videos = [self._indices[str(row.video)] for row in rows]
                everything = np.ones((1, len(rows)))
                shifts.append(pooled(rows, self._counts[:, videos], metric) - pooled(rows, everything, metric))
            self._shifts[axes, metric] = np.mean(shifts, axis=0)
        return self._shifts[axes, metric]


def pooled(rows: list[Row], counts: Array, metric: str) -> Array:
    """The metric of sequences pooled, for each row of `counts`, which says how often each sequence is taken.

    Pooled MOTA and IDF1 are weighted means, exactly. At each IoU threshold, pooled HOTA is the root mean square
    weighted by TP + FN + FP. Here that is taken once, after the mean over thresholds, which is close.
    """
    values = np.array([row.metrics[metric] for row in rows])
    true_boxes = np.array([row.true_positives + row.metrics["FN"] for row in rows])
    reported_boxes = np.array([row.true_positives + row.metrics["FP"] for row in rows])
    if metric == "MOTA":
        return _weighted_mean(values, counts * true_boxes)
    if metric == "IDF1":
        return _weighted_mean(values, counts * (true_boxes + reported_boxes))
    detection_accuracy = np.array([row.metrics["DetA"] for row in rows]) / 100
    unions = (true_boxes + reported_boxes) / (1 + detection_accuracy)
    return np.sqrt(_weighted_mean(values**2, counts * unions))


def _weighted_mean(values: Array, weights: Array) -> Array:
    """0 for a draw without any boxes."""
    return weights @ values / np.maximum(weights.sum(axis=1), 1)
