"""Puts the page together from the files in `assets`."""

import base64
from dataclasses import replace
from enum import IntEnum

from jinja2 import Environment, PackageLoader

from lbt_harness.inspection.budget import PAGE_BYTES, Chapter, drop_boxes_without_room, make_clips
from lbt_harness.inspection.clips import RATE, Clip
from lbt_harness.inspection.colours import PALETTE
from lbt_harness.inspection.differences import Shared
from lbt_harness.inspection.events import Kind
from lbt_harness.inspection.matching import MISSED, UNSCORED
from lbt_harness.inspection.packing import State
from lbt_harness.inspection.record import InspectRecord, worded
from lbt_harness.storage.records.base import Json
from lbt_harness.storage.results import versions

SCRIPTS = (
    "dom.js",
    "data.js",
    "clip.js",
    "sequence.js",
    "viewer.js",
    "ruler.js",
    "timelines.js",
    "events.js",
    "state.js",
    "controls.js",
)
"""In the page they are one module, so each may use the others' names."""
RATES = ("HOTA", "MOTA", "IDF1")
COUNTS = ("IDSW", "Frag", "FP", "FN")

_CHAPTER_BYTES = 1000
_NUMBER_BYTES = 10
"""What clips add to the page beside their content: a note and an entry for each sequence, and each frame's number."""
_ENVIRONMENT = Environment(
    loader=PackageLoader("lbt_harness.inspection", "assets"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


def bounded_page(
    record: InspectRecord, chapters: list[Chapter], stamp: str, most_images: int, progress: bool
) -> tuple[bytes, InspectRecord]:
    """The page, and the record with notes on what it has no room for."""
    drop_boxes_without_room(chapters)
    clips = {}
    if most_images and any(chapter.footage for chapter in chapters):
        image_count = min(most_images, sum(len(chapter.frames) for chapter in chapters))
        listing_bytes = _CHAPTER_BYTES * len(chapters) + _NUMBER_BYTES * image_count
        room = PAGE_BYTES - len(_page(record, chapters, {}, stamp)) - listing_bytes
        clips = make_clips(chapters, most_images, room * 3 // 4, progress)  # Base 64 makes four bytes of three.
    record = replace(record, notes=record.notes + worded({chapter.name: chapter.notes for chapter in chapters}))
    return _page(record, chapters, clips, stamp), record


def _page(record: InspectRecord, chapters: list[Chapter], clips: dict[str, Clip], stamp: str) -> bytes:
    blobs = {f"boxes-{number}": chapter.boxes for number, chapter in enumerate(chapters) if chapter.boxes}
    blobs |= {f"clip-{number}": base64.b64encode(clip.content).decode() for number, clip in enumerate(clips.values())}
    text = _ENVIRONMENT.get_template("page.html").render(
        **vars(record),
        chapters=chapters,
        contents=_contents(chapters, clips, len(record.runs)),
        blobs=blobs,
        stamp=stamp,
        scripts=SCRIPTS,
        rates=RATES,
        counts=COUNTS,
        versions=versions(),
    )
    return text.encode("utf-8", "replace")


def _contents(chapters: list[Chapter], clips: dict[str, Clip], run_count: int) -> Json:
    """The scripts' `CONTENTS`."""
    clip_numbers = {video: number for number, video in enumerate(clips)}
    sequences = [
        {
            "name": chapter.name,
            "blob": f"boxes-{number}" if chapter.boxes else None,
            "clip": clip_numbers.get(chapter.video),
            "message": "" if chapter.boxes else f"{chapter.name}: {chapter.notes[0]}.",
        }
        for number, chapter in enumerate(chapters)
    ]
    return {
        "runCount": run_count,
        "sequences": sequences,
        "clips": [
            {"blob": f"clip-{number}", "frames": (clip.indices + 1).tolist(), "size": clip.size}
            for number, clip in enumerate(clips.values())
        ],
        "clipRate": RATE,
        "palette": PALETTE,
        "codes": {"MISSED": MISSED, "UNSCORED": UNSCORED, **_codes(Kind, State, Shared)},
    }


def _codes(*enumerations: type[IntEnum]) -> Json:
    return {each.__name__: {member.name: member.value for member in each} for each in enumerations}
