"""BDD100K's tracking files: a JSON list of frames, each with its labels. Its keys have two spellings."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Annotated, NotRequired

import numpy as np
from pydantic import AliasChoices, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from lbt_harness import limits
from lbt_harness.contracts import Array, Table, Tracks
from lbt_harness.errors import InputError
from lbt_harness.formats.classed import foreign_classes, with_unique_ids
from lbt_harness.formats.text import read_start, read_text

CATEGORIES = {
    1: "pedestrian",
    2: "rider",
    3: "other person",
    4: "car",
    5: "bus",
    6: "truck",
    7: "train",
    8: "trailer",
    9: "other vehicle",
    10: "motorcycle",
    11: "bicycle",
}
CROWD = 12
"""The class of a box around a crowd, whatever its category."""
_EARLIER_NAMES = {"person": 1, "van": 4, "caravan": 4, "motor": 10, "bike": 11}
NUMBERS = {name: number for number, name in CATEGORIES.items()} | _EARLIER_NAMES
_IMAGE_NAME = re.compile(r"(.*/)?(?P<video>.+)-(?P<number>\d{7})\.\w+")

_Coordinate = Annotated[float, Field(ge=-limits.COORDINATE, le=limits.COORDINATE)]


class _Box(TypedDict):
    x1: _Coordinate
    y1: _Coordinate
    x2: _Coordinate
    y2: _Coordinate


class _Attributes(TypedDict, total=False):
    crowd: Annotated[bool, Field(validation_alias=AliasChoices("crowd", "Crowd"))]


class _Label(TypedDict):
    id: NotRequired[str | int]
    category: str
    box2d: _Box
    score: NotRequired[Annotated[float, Field(allow_inf_nan=False)] | None]
    attributes: NotRequired[_Attributes | None]


class _Frame(TypedDict, total=False):
    name: str
    video: Annotated[str | None, Field(validation_alias=AliasChoices("videoName", "video_name"))]
    index: Annotated[int | None, Field(validation_alias=AliasChoices("frameIndex", "frame_index", "index"))]
    labels: list[_Label] | None


class _Export(TypedDict):
    frames: list[_Frame]


@cache
def _adapters() -> tuple[TypeAdapter[list[_Frame]], TypeAdapter[_Export]]:
    return TypeAdapter(list[_Frame]), TypeAdapter(_Export)


@dataclass
class Video:
    """One video's frames in a file."""

    path: Path
    labels: dict[int, list[_Label]] = field(default_factory=dict)
    """By the frame's index, as the file gives it."""

    def truth(self) -> Table:
        table = self._table(has_ids=True)
        for number, category in table.class_names.items():
            if number not in CATEGORIES:
                known = ", ".join(CATEGORIES.values())
                raise InputError(f"{self.path}: '{category[:40]}' is none of BDD100K's categories, which are {known}")
        is_crowd = np.array([(label.get("attributes") or {}).get("crowd", False) for label in self._rows()], bool)
        table.classes[is_crowd] = CROWD
        table.ids[is_crowd] = -1
        return self._unique(replace(table, scores=np.ones(len(table))))

    def results(self) -> Table:
        table = self._table(has_ids=True)
        return self._unique(table[table.ids >= 0])

    def detections(self) -> Table:
        return self._table(has_ids=False)

    def _rows(self) -> list[_Label]:
        return [label for index in sorted(self.labels) for label in self.labels[index]]

    def _table(self, has_ids: bool) -> Table:
        indices = sorted(self.labels)
        frames = np.repeat(indices, [len(self.labels[index]) for index in indices])
        rows = self._rows()
        ids = self._ids(rows) if has_ids else np.full(len(rows), -1)
        corners = (row["box2d"] for row in rows)
        boxes = [(box["x1"], box["y1"], box["x2"], box["y2"]) for box in corners]
        scores = [1.0 if (score := row.get("score")) is None else score for row in rows]
        words = [row["category"].strip().lower() for row in rows]
        foreign = foreign_classes(words, NUMBERS)
        classes = [NUMBERS.get(word) or foreign[word] for word in words]
        table = Table.of(frames, Tracks.of(ids, boxes, scores, classes))
        if has_ids:
            table.id_names = {number: str(row["id"]) for number, row in zip(ids.tolist(), rows, strict=True)}
        return replace(table, class_names=CATEGORIES | {number: word for word, number in foreign.items()})

    def _ids(self, rows: list[_Label]) -> Array:
        """Plain integers are kept, and any other ids are numbered in their order."""
        if not all("id" in row for row in rows):
            raise InputError(f"{self.path}: a label has no 'id', so it belongs to no track")
        words = [str(row["id"]) for row in rows]
        distinct = sorted(set(words))
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", word) for word in distinct):
            numbers = {word: int(word) for word in distinct}
        else:
            numbers = {word: number for number, word in enumerate(distinct, 1)}
        return np.array([numbers[word] for word in words], np.int64)

    def _unique(self, table: Table) -> Table:
        table = with_unique_ids(table)
        row = table.repeated()
        if row is not None:
            raise InputError(f"{self.path}: an id stands twice in the frame with the index {table.frames[row]}")
        return table


def is_bdd100k(path: Path) -> bool:
    """Whether it is JSON with the keys of a frame of a video."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    return bool(re.search(r'"(videoName|video_name|frameIndex|box2d)"', read_start(path)))


def read_videos(path: Path) -> dict[str, Video]:
    """By name. Frames that do not name their video are of the one that the file is named for."""
    videos: dict[str, Video] = defaultdict(lambda: Video(path))
    for place, frame in enumerate(_read_frames(path)):
        name = frame.get("video")
        index = frame.get("index")
        if image := _IMAGE_NAME.fullmatch(frame.get("name", "")):
            name = name or image["video"]
            if index is None:
                index = int(image["number"]) - 1
        if index is None or not 0 <= index < limits.FRAMES:
            raise InputError(f"{path}, entry {place}: a frame needs a 'frameIndex' from 0 to {limits.FRAMES - 1:,}")
        labels = videos[name or path.stem].labels.setdefault(index, [])
        labels += frame.get("labels") or []
        limits.require(len(labels), limits.BOXES_A_FRAME, "boxes in one frame", path)
    return dict(videos)


def _read_frames(path: Path) -> list[_Frame]:
    text = read_text(path)
    as_list, as_export = _adapters()
    try:
        if text.lstrip().startswith("{"):
            return as_export.validate_json(text)["frames"]
        return as_list.validate_json(text)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        place = "".join(f"[{json.dumps(part)}]" for part in fault["loc"])
        where = f"{path}, at {place}" if place else path
        raise InputError(f"{where}: {fault['msg']}; expected BDD100K's list of frames") from None


def results_text(table: Table, video: str, length: int) -> str:
    """`table` has BDD100K's class numbers. The server reads each frame's `frameIndex`, and TrackEval its `index`."""
    frames = []
    for index in range(length):
        tracks = table.tracks(index)
        rows = zip(tracks.ids.tolist(), tracks.classes.tolist(), tracks.scores.tolist(), tracks.boxes.tolist())  # noqa: B905
        labels = [
            {"id": str(track), "category": CATEGORIES[number], "score": score, "box2d": _box(*box)}
            for track, number, score, box in rows
        ]
        name = f"{video}-{index + 1:07d}.jpg"
        frames.append({"name": name, "videoName": video, "frameIndex": index, "index": index, "labels": labels})
    return json.dumps(frames)


def _box(left: float, top: float, right: float, bottom: float) -> _Box:
    return {"x1": left, "y1": top, "x2": right, "y2": bottom}
