"""COCO's results JSON: a list of entries with `image_id`, `bbox`, `score` and `category_id`."""

import json
from pathlib import Path
from typing import NoReturn

import numpy as np

from lbt_harness.contracts import NO_CLASS
from lbt_harness.errors import InputError
from lbt_harness.formats.class_names import numbered_classes
from lbt_harness.formats.folders import image_stem
from lbt_harness.formats.layouts import SIZES
from lbt_harness.formats.rows import Numbers
from lbt_harness.formats.text import read_text

_TRACK_KEYS = ("track_id", "tracking_id", "tracker_id", "instance_id")

Entry = dict[str, object]


def read_coco(path: Path) -> Numbers | None:
    """None if the file is JSON of another kind. `image_id` is the frame, unless it or `file_name` names an image."""
    entries = _entries(path)
    if entries is None:
        return None
    first = entries[0] if entries else {}
    track_key = next((key for key in _TRACK_KEYS if any(key in entry for entry in entries)), "")
    image_key = "file_name" if "file_name" in first else "image_id"
    by_name = isinstance(first.get(image_key), str)

    rows = []
    for place, entry in enumerate(entries, 1):
        try:
            frame = 0 if by_name and isinstance(entry[image_key], str) else _number(entry, image_key)
            track = -1 if entry.get(track_key) is None else _number(entry, track_key)
            score = _number(entry, "score") if "score" in first else 1
            label = _number(entry, "category_id") if "category_id" in first else NO_CLASS
            rows.append((frame, track, *_box(entry), score, label))
        except KeyError as error:
            _fail(path, place, f"it has no {error}")
        except ValueError as error:
            _fail(path, place, str(error))
    values = np.array(rows, np.float64).reshape(-1, len(SIZES.columns))

    names: dict[int, str] = {}
    if "category_name" in first:
        values[:, -1], names = numbered_classes(_texts(entries, "category_name"), values[:, -1].astype(np.int64))
    return Numbers(
        path,
        values,
        np.arange(len(values)) + 1,
        [],
        unit="entry",
        layout=SIZES if track_key else SIZES.without("id"),
        class_names=names,
        sequences=np.array(_texts(entries, "video_id"), object) if "video_id" in first else None,
        images=np.array(list(map(image_stem, _texts(entries, image_key))), object) if by_name else None,
    )


def _entries(path: Path) -> list[Entry] | None:
    try:
        entries = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: it is no valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        return None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        return None
    if entries and "bbox" not in entries[0]:
        return None
    return entries


def _box(entry: Entry) -> list[float]:
    box = entry["bbox"]
    if not isinstance(box, list) or len(box) != 4:
        raise ValueError(f"'bbox' is {json.dumps(box)[:40]}, where left, top, width and height belong")
    return [_as_float(value, "bbox") for value in box]


def _number(entry: Entry, key: str) -> float:
    return _as_float(entry[key], key)


def _as_float(value: object, key: str) -> float:
    try:
        return float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"'{key}' has {json.dumps(value)[:40]}, which is no number") from None


def _texts(entries: list[Entry], key: str) -> list[str]:
    return [str(entry.get(key, "")).strip() for entry in entries]


def _fail(path: Path, place: int, cause: str) -> NoReturn:
    raise InputError(f"{path}, entry {place}: {cause}") from None
