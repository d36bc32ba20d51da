"""A camera or a video on the network: RTSP, or HTTP with MJPEG or any container that FFmpeg reads."""

from collections.abc import Iterator
from threading import Event
from time import monotonic

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from lbt_harness import limits
from lbt_harness.live.connection import Lost, Picture, plausible
from lbt_harness.live.packets import Packets, Received

MOST_BEHIND = 0.5
"""Seconds. If a packet has waited longer for the decoder, all until the next key frame are skipped."""
LONGEST_BLANK = 20.0
"""Seconds for which packets may come without a picture, as they do until the first key frame."""
MICROSECONDS = 1_000_000


class Network:
    def __init__(self, url: str, stopping: Event) -> None:
        self._packets = Packets(url, stopping)
        stream = self._packets.stream
        self.is_recording = self._packets.is_recording
        self.stated_fps = None
        if self._packets.has_stamps or self.is_recording:  # For MJPEG, FFmpeg makes up 25 frames a second.
            self.stated_fps = plausible(float(stream.average_rate or stream.codec_context.framerate or 0))
        self._decoder = stream.codec_context
        self._decoder.thread_type = "SLICE"  # A thread for each frame would hold frames back.
        self._decoder.options = {"max_pixels": str(limits.PIXELS)}
        self._reformatter = VideoReformatter()

    def pictures(self) -> Iterator[Picture]:
        last_image = monotonic()
        is_skipping = False
        for received in self._packets:
            if received.packet.is_keyframe:
                is_skipping = False
            if self._is_overtaken(received):
                is_skipping = True
            for picture in [Picture(received.captured, None)] if is_skipping else self._decoded(received):
                if picture.image is not None:
                    last_image = monotonic()
                yield picture
            if monotonic() - last_image > LONGEST_BLANK:
                raise Lost(f"no picture could be decoded for {LONGEST_BLANK:g} s")
        yield from map(self._picture, self._decoder.decode(None))

    def close(self) -> None:
        self._packets.close()

    def _is_overtaken(self, received: Received) -> bool:
        if received.number < self._packets.last_keyframe:
            return True
        return not received.packet.is_keyframe and monotonic() - received.arrived > MOST_BEHIND

    def _decoded(self, received: Received) -> list[Picture]:
        """A decoder may reorder frames, so each carries its time of capture through it as its timestamp."""
        packet = received.packet
        packet.pts = round(received.captured * MICROSECONDS)
        packet.dts = None
        try:
            return [self._picture(frame) for frame in self._decoder.decode(packet)]
        except av.FFmpegError:
            return [Picture(received.captured, None)]

    def _picture(self, frame: av.VideoFrame) -> Picture:
        captured = monotonic() if frame.pts is None else frame.pts / MICROSECONDS
        image = self._reformatter.reformat(frame, format="bgr24").to_ndarray()
        return Picture(captured, np.ascontiguousarray(image))
