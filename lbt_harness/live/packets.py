"""A stream's packets, read from the network and timed on a thread that does nothing else."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Event, Thread
from time import monotonic

import av

from lbt_harness.live import urls
from lbt_harness.live.connection import CaptureClock, Lost
from lbt_harness.live.feed import POLL

LONGEST_PAUSE = 10.0
"""Seconds. In a recording, a longer step between timestamps is a joint between two clocks."""
FAREWELL = 1.0
"""Seconds to wait for a connection to close."""


@dataclass(frozen=True)
class Received:
    packet: av.Packet
    number: int
    arrived: float
    captured: float


class Packets:
    def __init__(self, url: str, stopping: Event) -> None:
        self._container = urls.opened(url)
        streams = [stream for stream in self._container.streams.video if stream.codec_context is not None]
        if not streams:
            self._container.close()
            raise Lost("it has no video that can be decoded")
        self.stream = max(streams, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
        self.has_stamps = urls.has_timestamps(self._container)
        self.is_recording = urls.is_recording(self._container)
        self._is_paced = self.is_recording or self._container.format.name == "hls"
        """Whether it would otherwise come as fast as it can be downloaded."""
        self.last_keyframe = -1
        """The number of the newest key frame that has been received."""
        self._stopping = stopping
        self._closing = Event()
        self._queue: SimpleQueue[Received | Exception | None] = SimpleQueue()
        self._thread = Thread(target=self._receive, name="receive", daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[Received]:
        """It keeps its own watch for silence, since FFmpeg's lasts twice as long for RTSP, and is fooled by audio."""
        patience = urls.TIMEOUT + LONGEST_PAUSE if self._is_paced else urls.TIMEOUT
        heard = monotonic()
        while not self._stopping.is_set():
            try:
                received = self._queue.get(timeout=POLL)
            except Empty:
                if monotonic() - heard > patience:
                    raise Lost(f"it has sent no video for {patience:g} s") from None
                continue
            if received is None:
                return
            if isinstance(received, Exception):
                raise received
            heard = received.arrived
            yield received

    def close(self) -> None:
        """A thread that waits for a silent server is left to time out by itself."""
        self._closing.set()
        self._thread.join(FAREWELL)

    def _receive(self) -> None:
        try:
            self._queue_all()
            self._queue.put(None)
        except av.FFmpegError as error:
            self._queue.put(Lost(urls.cause_of(error, "the connection has ended")))
        except Exception as error:
            self._queue.put(error)
        self._closing.wait()  # Until then, the stream's decoder is in use.
        with suppress(av.FFmpegError):
            self._container.close()

    def _queue_all(self) -> None:
        clock = CaptureClock()
        packets = self._paced(self._video()) if self._is_paced else self._video()
        for number, packet in enumerate(packets):
            arrived = monotonic()
            captured = clock.captured(self._seconds(packet.pts) if self.has_stamps else None, arrived)
            if arrived - captured > urls.TIMEOUT and not self.is_recording:
                raise Lost(f"it has fallen {urls.TIMEOUT:g} s behind")
            if packet.is_keyframe:
                self.last_keyframe = number
            self._queue.put(Received(packet, number, arrived, captured))

    def _video(self) -> Iterator[av.Packet]:
        for packet in self._container.demux():
            if self._closing.is_set():
                return
            if packet.size and packet.stream_index == self.stream.index:
                yield packet
        if not self.is_recording:
            raise Lost("the stream has ended")

    def _paced(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        """Each when it is due."""
        due = monotonic()
        last_stamp = None
        for packet in packets:
            stamp = self._seconds(packet.pts if packet.dts is None else packet.dts)
            if stamp is not None and last_stamp is not None and 0 < stamp - last_stamp < LONGEST_PAUSE:
                due += stamp - last_stamp
            last_stamp = stamp
            self._closing.wait(due - monotonic())
            yield packet

    def _seconds(self, stamp: int | None) -> float | None:
        return None if stamp is None else float(stamp * (self.stream.time_base or 0))
