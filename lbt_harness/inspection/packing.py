"""One sequence's boxes and events as the page holds them: columns of integers, deflated. `data.js` reads them."""

import base64
import json
import zlib
from enum import IntEnum

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.inspection.colours import track_colours
from lbt_harness.inspection.findings import Findings
from lbt_harness.inspection.matching import Matching
from lbt_harness.scoring.fit.classes import truth_name

STEPS_A_SIDE = 4096
"""Coordinates are rounded to this share of the picture's longer side."""
FURTHEST = 2**29
"""In those steps, so that the difference of two coordinates has 32 bits."""


class State(IntEnum):
    """What became of a result."""

    MATCHED = 0
    FALSE = 1
    REMOVED = 2


def packed(findings: Findings) -> str:
    """In base 64: the length of a JSON header, the header, and then each column's differences from row to row."""
    frames, times = findings.frames()
    timelines = findings.timelines
    left, top, right, bottom = _extent(findings)
    unit = max(right - left, bottom - top) / STEPS_A_SIDE
    class_numbers, classes = np.unique(timelines.classes[timelines.first_rows()], return_inverse=True)
    columns = {
        "frames.number": frames + 1,
        "frames.centiseconds": np.rint(100 * (times - times[0])),
        "identities.start": timelines.first_rows(),
        "identities.class": classes,
        "truth.step": frames.searchsorted(timelines.frames),
        **_box_columns("truth", timelines.boxes, unit),
    }
    if findings.differences is not None:
        columns["truth.difference"] = findings.differences
    for run, colours in enumerate(track_colours(timelines, findings.matchings)):
        own = {"tracks.colour": colours, **_run_columns(findings, run, frames, unit)}
        columns |= {f"runs.{run}.{name}": column for name, column in own.items()}

    header = {
        "extent": [left, top, right, bottom],
        "unit": unit,
        "firstTime": times[0],
        "trueIds": findings.true_ids(),
        "trackIds": [findings.track_ids(run) for run in range(len(findings.runs))],
        "classes": [truth_name(findings.sequence, number) for number in class_numbers.tolist()],
        "lengths": {name: len(column) for name, column in columns.items()},
    }
    text = json.dumps(header).encode()
    content = [len(text).to_bytes(4, "little"), text, *map(_byte_planes, columns.values())]
    return base64.b64encode(zlib.compress(b"".join(content), 4)).decode()


def _run_columns(findings: Findings, run: int, frames: Array, unit: float) -> dict[str, Array]:
    matching = findings.matchings[run]
    events = findings.events[run]
    columns = {
        "scored": np.isin(frames, matching.frames),
        "given": findings.timelines.given[run],
        "lost": findings.timelines.lost(run),
        **_result_columns(matching, frames, unit),
        "events.step": frames.searchsorted(events["frame"]),
        "events.lastStep": frames.searchsorted(events["last_frame"]),
        "events.centiseconds": np.rint(100 * events["seconds"]),
    }
    for name in ("kind", "boxes", "identity", "track", "previous"):
        columns[f"events.{name}"] = events[name]
    if findings.shared:
        columns["events.shared"] = findings.shared[run]
    return columns


def _result_columns(matching: Matching, frames: Array, unit: float) -> dict[str, Array]:
    """By track and then by frame, since a track's box changes little."""
    tables = (matching.results, matching.removed)
    tracks = np.concatenate([table.cues["track"] for table in tables])
    steps = frames.searchsorted(np.concatenate([table.frames for table in tables]))
    boxes = np.concatenate([table.boxes for table in tables])
    states = np.full(len(tracks), State.REMOVED)
    states[: len(matching.results)] = np.where(matching.results.cues["false"], State.FALSE, State.MATCHED)
    order = np.lexsort((steps, tracks))
    return {
        "results.track": tracks[order],
        "results.step": steps[order],
        "results.state": states[order],
        **_box_columns("results", boxes[order], unit),
    }


def _box_columns(table: str, boxes: Array, unit: float) -> dict[str, Array]:
    rounded = np.rint(boxes / unit).clip(-FURTHEST, FURTHEST)
    return {f"{table}.{side}": rounded[:, k] for k, side in enumerate(("left", "top", "right", "bottom"))}


def _extent(findings: Findings) -> list[float]:
    """What is drawn where there is no image: the picture if its size is known, and otherwise all the true boxes."""
    if findings.sequence.size:
        return [0, 0, *map(float, findings.sequence.size)]
    boxes = findings.timelines.boxes
    return [*boxes[:, :2].min(axis=0, initial=0).tolist(), *boxes[:, 2:].max(axis=0, initial=1).tolist()]


def _byte_planes(column: Array) -> bytes:
    """Small differences of either sign become small numbers, whose higher bytes deflate to next to nothing."""
    differences: Array = np.diff(column.astype(np.int32), prepend=np.int32(0))
    zigzag = (differences << 1) ^ (differences >> 31)
    return zigzag.astype("<i4").view(np.uint8).reshape(-1, 4).T.tobytes()
