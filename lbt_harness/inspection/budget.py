"""What goes into a page that stays under `PAGE_BYTES`: boxes first, and images in the room that is left."""

from dataclasses import dataclass, field
from itertools import count

import numpy as np

from lbt_harness.contracts import Array, Sequence
from lbt_harness.inspection.clips import Clip, encode_clip
from lbt_harness.inspection.events import Kind
from lbt_harness.support.progress import progress_bar

PAGE_BYTES = 25_000_000
BOX_BYTES = 18_000_000
"""The most that boxes and events take of it."""
PRIORITY = {Kind.ID_SWITCH: 0, Kind.FRAGMENT: 2, Kind.LONG_MISS: 2, Kind.FALSE_TRACK: 2}
"""The frame of such an event counts as so many frames from an id switch."""


@dataclass
class Chapter:
    """One sequence of the page."""

    name: str
    mistakes: int
    """Misses, false positives, id switches and fragments, of all runs."""
    boxes: str | None
    """Packed. None if the page has no room for them."""
    frames: Array
    urgency: Array
    """For each frame, how far it is from an event. Near ones get images first."""
    footage: Sequence | None
    notes: list[str] = field(default_factory=list)
    """On what the page leaves out."""

    @property
    def video(self) -> str:
        """The copies of one video share their images."""
        return (self.footage and self.footage.video) or self.name


def urgency(frames: Array, events: list[Array]) -> Array:
    steps = np.arange(len(frames))
    distances = len(frames) + steps
    every = np.concatenate(events)
    for kind, priority in PRIORITY.items():
        marks = np.unique(frames.searchsorted(every["frame"][every["kind"] == kind]))
        if len(marks):
            after = marks.searchsorted(steps).clip(max=len(marks) - 1)
            before = (after - 1).clip(min=0)
            nearest = np.minimum(abs(marks[after] - steps), abs(marks[before] - steps))
            distances = np.minimum(distances, nearest + priority)
    return distances


def drop_boxes_without_room(chapters: list[Chapter]) -> None:
    """The sequences with the most mistakes keep theirs."""
    room = BOX_BYTES
    for chapter in sorted(chapters, key=lambda chapter: -chapter.mistakes):
        size = len(chapter.boxes or "")
        if size <= room:
            room -= size
            continue
        chapter.boxes = None
        option = "--frames shows a part" if size > BOX_BYTES else "--sequence shows it"
        chapter.notes.append(f"the page has no room for its boxes; its events are in events.csv, and {option}")


def make_clips(chapters: list[Chapter], most_images: int, room: int, progress: bool) -> dict[str, Clip]:
    """By the name of the video, in `room` bytes together. What a clip leaves of its share goes to the later ones."""
    filmed = [chapter for chapter in chapters if chapter.footage and chapter.boxes]
    wanted = _chosen_frames(filmed, most_images)
    total = sum(map(len, wanted.values()))
    footage = {chapter.video: chapter.footage for chapter in filmed if chapter.footage}
    clips = {}
    faults = {}
    remaining = total
    done = count(1)
    with progress_bar("Packing images", total, progress) as report:
        for video, indices in wanted.items():
            allowance = room * len(indices) // remaining
            clip, faults[video] = encode_clip(footage[video], indices, allowance, lambda: report(next(done)))
            if clip:
                clips[video] = clip
                room -= len(clip.content)
            remaining -= len(indices)
    for chapter in filmed:
        _note_missing_images(chapter, clips.get(chapter.video), faults.get(chapter.video))
    return clips


def _chosen_frames(chapters: list[Chapter], most: int) -> dict[str, Array]:
    """For each video, those of its frames that are among the `most` nearest to an event."""
    videos = list(dict.fromkeys(chapter.video for chapter in chapters))
    if not videos:
        return {}
    frame_count = max(chapter.frames[-1] for chapter in chapters) + 1
    numbers = {video: number for number, video in enumerate(videos)}
    keys = np.concatenate([numbers[chapter.video] * frame_count + chapter.frames for chapter in chapters])
    by_urgency = keys[np.argsort(np.concatenate([chapter.urgency for chapter in chapters]), kind="stable")]
    _, first_places = np.unique(by_urgency, return_index=True)
    chosen = np.sort(by_urgency[np.sort(first_places)[:most]])
    owners, frames = np.divmod(chosen, frame_count)
    return {videos[owner]: frames[owners == owner] for owner in np.unique(owners).tolist()}


def _note_missing_images(chapter: Chapter, clip: Clip | None, fault: str | None) -> None:
    shown = int(np.isin(chapter.frames, clip.indices).sum()) if clip else 0
    if shown < len(chapter.frames):
        cause = fault or "those nearest to events; --frames, --sequence or --max-images gives others"
        chapter.notes.append(f"{shown:,} of {len(chapter.frames):,} frames have an image: {cause}")
