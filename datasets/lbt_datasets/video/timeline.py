"""Which frames a video has, and when each is shown.

The decoder is the authority. Decoding a whole file only to count is slow, though, so the packets' timestamps stand in
where they are orderly and the decoder bears them out at the start.
"""

import logging
from array import array
from dataclasses import dataclass
from itertools import islice
from math import nan
from pathlib import Path

import numpy as np

import lbt_harness as lbt
from lbt_datasets.video.clock import Clock, read_clock
from lbt_datasets.video.decoder import no_frames, open_video, pixels_of
from lbt_datasets.video.packets import INDEXED_FORMATS, Index, Packets, scan_packets
from lbt_datasets.video.reading import ends_whole

CHECKED_FRAMES = (24, 1000)
"""The fewest and the most frames that are decoded to check the packets' timestamps."""
CHECKED_PIXELS = 50_000_000
_LAST_FRAMES = 4
_GAP_STEPS = 1.75
"""A step of more than this many usual ones is a gap."""


@dataclass(frozen=True)
class Timeline:
    length: int
    times: lbt.Array | None
    """Seconds since the first frame. None for a raw stream that states no rate."""
    fps: float | None
    index: Index | None = None
    """Without one, frames are found by counting from the start."""
    damaged: bool = False


def read_timeline(path: Path, decode_all: bool) -> Timeline:
    packets = scan_packets(path)
    with open_video(path) as decoder:
        clock = read_clock(decoder)
    timeline = None
    if not decode_all:
        timeline = _from_packets(path, packets, clock)
    if timeline is None:
        timeline = _from_frames(path, clock)
    gaps = np.empty(0) if timeline.times is None else _gaps(timeline.times)
    # A stream that ends between a frame and the B-frames before it has a gap there, and no other sign.
    ending = timeline.length - _LAST_FRAMES
    ends_in_a_gap = clock.may_jump and ending > _LAST_FRAMES and len(gaps) > 0 and gaps[0] >= ending
    log = logging.getLogger("lbt_harness")
    if packets.cut_short or ends_in_a_gap:
        log.warning("%s is cut short: %d frames are there.", path, timeline.length)
    elif timeline.damaged or (packets.broken and len(gaps)):
        log.warning("%s is damaged or cut short: %d frames can be decoded.", path, timeline.length)
    return timeline


def _from_packets(path: Path, packets: Packets, clock: Clock) -> Timeline | None:
    if packets.shown is None or not clock.has_stamps:
        return None
    with open_video(path) as decoder:
        pixels = max(1, pixels_of(decoder.stream))
        count = int(np.clip(CHECKED_PIXELS // pixels, *CHECKED_FRAMES))
        first = []
        for frame in islice(decoder.frames(decoder.packets()), count):
            if frame.pts is None or (frame.interlaced_frame and decoder.codec in ("h264", "hevc")):
                return None  # At any later frame, each field may get a packet of its own.
            first.append(frame.pts)
    if not first or decoder.damaged:
        return None
    stamps = packets.shown[packets.shown >= first[0]]
    if stamps[:count].tolist() != first:
        return None
    index = Index(stamps, np.flatnonzero(np.isin(stamps, packets.keys)))
    if decoder.format not in INDEXED_FORMATS and (len(_gaps(stamps)) or not ends_whole(path, index)):
        return None  # After a gap, frames may lack what they are predicted from.
    times = clock.times(stamps.astype(float))
    return Timeline(len(stamps), times, clock.mean_rate(times), index)


def _gaps(times: lbt.Array) -> lbt.Array:
    """The indices of the frames after which one seems to be missing."""
    steps = np.diff(times)
    if not len(steps):
        return np.empty(0, np.int64)
    return np.flatnonzero(steps > _GAP_STEPS * np.median(steps))


def _from_frames(path: Path, clock: Clock, careful: bool = False) -> Timeline:
    presented = array("d")
    decoded = array("d")
    with open_video(path, careful) as decoder:
        for frame in decoder.frames(decoder.packets()):
            presented.append(nan if frame.pts is None else frame.pts)
            decoded.append(nan if frame.dts is None else frame.dts)
            if decoder.damaged and not careful:
                break
    if not careful and (decoder.damaged or not presented):
        return _from_frames(path, clock, careful=True)
    if not presented:
        raise no_frames(path)
    # AVI has no presentation times, and there the times of decoding are the ones that rise.
    stamps = max(np.array(presented), np.array(decoded), key=lambda each: (np.diff(each) > 0).sum())
    times = clock.times(stamps)
    return Timeline(len(stamps), times, clock.mean_rate(times), damaged=careful)
