"""From an offline run's detections and localizations to a box for each track in each frame."""

from collections.abc import Iterator

import numpy as np

from lbt_harness.contracts import Array, Origin, Table, Tracks
from lbt_harness.kit.boxes import from_log_centres
from lbt_harness.pipeline.between.edges import Edges
from lbt_harness.pipeline.between.models import VARIANCES
from lbt_harness.pipeline.between.motion import low_score_factors, units_of
from lbt_harness.pipeline.between.offline.smoothing import ROW, smoothed
from lbt_harness.setup.sampling import Sample

LONGEST_LOST = 2.5
"""Seconds. A track that the detector misses for longer is not filled in there."""
ROWS_AT_ONCE = 20_000
SCALES = {"detection": 0.15, "random_walk": 0.12, "acceleration": 0.03, "localization": 10.0, "drift": 1.0}
"""Factors on the variances that were learnt online. The smoother's heavy tails take what those had to allow for."""


def filled(detections: Array, localizations: Array, sample: Sample, camera_offsets: Array, edges: Edges) -> Table:
    """`camera_offsets` has a row for each frame of the sample."""
    offsets = np.hstack([camera_offsets, np.zeros_like(camera_offsets)])
    by_source = localizations[np.argsort(localizations["source"], kind="stable")]
    starts = by_source["source"].searchsorted(np.arange(len(detections) + 1))
    tables = []
    batch: list[tuple[Table, Array, Array]] = []
    row_count = 0
    for numbers in _stretches(detections, sample):
        own = np.concatenate([by_source[starts[number] : starts[number + 1]] for number in numbers.tolist()])
        own["source"] = numbers.searchsorted(own["source"])
        batch.append(_path(detections[numbers], own, sample, offsets))
        row_count += len(batch[-1][0])
        if row_count >= ROWS_AT_ONCE:
            tables.append(_solved(batch))
            batch, row_count = [], 0
    table = Table.join([*tables, _solved(batch)] if batch else tables)
    table = table[(table.origins == Origin.DETECTED) | (edges.share_in_view(table.boxes) > 0)]
    table.boxes = edges.as_detected(table.boxes)
    return table


def _stretches(detections: Array, sample: Sample) -> Iterator[Array]:
    """The numbers of each track's detections, split where it was lost for long."""
    numbers = np.flatnonzero(detections["id"] >= 0)
    numbers = numbers[np.argsort(detections["id"][numbers], kind="stable")]
    ids = detections["id"][numbers]
    # The time from when it was last followed to when it is followed again.
    first_places, last_places = _places(detections[numbers], sample)
    first_places, last_places = first_places[1:], last_places[:-1]
    lost_for = sample.times[first_places] - sample.times[np.minimum(last_places + 1, first_places)]
    if len(numbers):
        yield from np.split(numbers, 1 + np.flatnonzero((np.diff(ids) != 0) | (lost_for > LONGEST_LOST)))


def _places(detections: Array, sample: Sample) -> tuple[Array, Array]:
    """In the sample, of the first and the last frame that each detection reaches. A stride may have left those out."""
    first_places = sample.indices.searchsorted(detections["first_frame"])
    last_places = sample.indices.searchsorted(detections["last_frame"], "right") - 1
    return first_places, last_places


def _path(detections: Array, localizations: Array, sample: Sample, offsets: Array) -> tuple[Table, Array, Array]:
    """One stretch: its table, still without boxes; its rows for the smoother; and what their positions count from."""
    first_places, last_places = _places(detections, sample)
    first, last = first_places[0], last_places[-1]
    frames = sample.indices[first : last + 1]
    zero = offsets[first : last + 1] - offsets[first] + detections["position"][0]
    rows = np.zeros(len(frames), ROW)
    rows["time"] = sample.times[first : last + 1]
    rows["begins"][0] = True
    rows["detected"] = rows["localized"] = np.nan
    origins = np.full(len(frames), Origin.INTERPOLATED)
    origins[(frames < detections["frame"][0]) | (frames > detections["frame"][-1])] = Origin.COASTED

    # A pass counts from its detection as far as the next.
    limits = np.concatenate([frames[:1], detections["frame"], frames[-1:]])
    sources = localizations["source"]
    is_within = (localizations["frame"] >= limits[sources]) & (localizations["frame"] <= limits[sources + 2])
    localizations = localizations[is_within]
    is_backward = localizations["frame"] < detections["frame"][localizations["source"]]
    for direction, own in enumerate([localizations[~is_backward], localizations[is_backward]]):
        own = own[np.argsort(own["frame"])]
        places = frames.searchsorted(own["frame"])
        rows["localized"][places, direction] = own["position"] - zero[places]
        origins[places] = Origin.LOCALIZED
        following = own["frame"].searchsorted(frames, "right") - 1 if direction else own["frame"].searchsorted(frames)
        rows["localized_variance"][:, direction] = np.vstack([own["variance"], np.ones(4)])[following]

    places = frames.searchsorted(detections["frame"])
    rows["detected"][places] = detections["position"] - zero[places]
    rows["shown"][places] = detections["shown"] - zero[places]
    origins[places] = Origin.DETECTED

    latest = detections[(detections["frame"].searchsorted(frames, "right") - 1).clip(0)]
    units = units_of(latest["position"])
    for name, variance in zip(VARIANCES, np.exp(detections["log_noise"].mean(0)), strict=True):
        rows[name] = variance * SCALES[name]
    rows["detection"] *= units * low_score_factors(latest["score"])
    rows["random_walk"] *= units
    rows["acceleration"] *= units
    tracks = Tracks.of(latest["id"], np.zeros((len(frames), 4)), latest["score"], latest["label"], origins)
    return Table.of(frames, tracks), rows, zero


def _solved(batch: list[tuple[Table, Array, Array]]) -> Table:
    tables, rows, zeros = zip(*batch, strict=True)
    boxes = from_log_centres(smoothed(np.concatenate(rows)) + np.concatenate(zeros))
    ends = np.cumsum([len(table) for table in tables])
    for table, own in zip(tables, np.split(boxes, ends[:-1]), strict=True):
        table.boxes = own
    return Table.join(tables)
