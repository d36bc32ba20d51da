"""Frames that are kept for a detection that is late or a gap that is filled afterwards."""

from dataclasses import dataclass

from lbt_harness.contracts import Array, Frame


@dataclass(frozen=True)
class View:
    frame: Frame
    camera_offset: Array
    """How far the background has moved since the first frame, in pixels."""
    is_detected: bool = False


def thin(views: list[View], most: int) -> None:
    """If there are too many frames without detections, drop the one that leaves the shortest gap. The ends stay."""
    undetected = [place for place in range(1, len(views) - 1) if not views[place].is_detected]
    if len(undetected) > most:
        del views[min(undetected, key=lambda place: views[place + 1].frame.time - views[place - 1].frame.time)]
