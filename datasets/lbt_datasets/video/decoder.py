"""An open video file: its packets, and the frames that they decode to."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path
from typing import TYPE_CHECKING

import lbt_harness as lbt
from lbt_harness import limits
from lbt_harness.formats.box_files import FORMATS
from lbt_harness.formats.folders import VIDEO_SUFFIXES

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

_OPTIONS = {
    "protocol_whitelist": "file",
    "merge_pmt_versions": "1",  # Joined transport streams may number their video differently.
}
_FIND_THEIR_START = ("h264", "hevc")
"""Other decoders paint on grey when a stream begins between key frames."""


class Decoder:
    def __init__(self, container: "InputContainer", stream: "VideoStream") -> None:
        self.container = container
        self.stream = stream
        self.codec = stream.codec_context.codec.canonical_name
        self.format = container.format.name.split(",")[0]
        self.started = False
        """Whether a frame has come out. Errors before that are a stream that begins between key frames."""
        self.damaged = False

    def packets(self, demuxed: Iterable["Packet"] | None = None) -> Iterator["Packet"]:
        """The video's packets from where the file stands, or from among `demuxed`, without a broken last one."""
        if demuxed is None:
            demuxed = self.container.demux(self.stream)
        packets: Iterator[Packet] = (each for each in demuxed if each.size and each.stream_index == self.stream.index)
        if self.codec not in _FIND_THEIR_START:
            packets = dropwhile(lambda packet: not packet.is_keyframe, packets)
        if self.format == "mpegts":
            packets = _in_file_order(packets)
        held = next(packets, None)
        if held is None:
            return
        for packet in packets:
            yield held
            held = packet
        if not held.is_corrupt:
            yield held

    def frames(self, packets: Iterable["Packet"]) -> Iterator["VideoFrame"]:
        """In the order of display."""
        for packet in packets:
            yield from self._decode(packet)
        yield from self._decode(None)

    def _decode(self, packet: "Packet | None") -> list["VideoFrame"]:
        import av

        try:
            frames = self.stream.codec_context.decode(packet)
        except av.FFmpegError:
            if self.started:
                self.damaged = True
            return []
        if frames:
            self.started = True
        if any(frame.is_corrupt for frame in frames):
            self.damaged = True
        return frames


def _in_file_order(packets: Iterable["Packet"]) -> Iterator["Packet"]:
    """Where a joined recording numbers its video anew, FFmpeg holds back the packet before until the file ends."""
    position = 0
    for packet in packets:
        if packet.pos is None or packet.pos >= position:
            position = packet.pos or position
            yield packet


@contextmanager
def open_video(path: Path, careful: bool = False) -> Iterator[Decoder]:
    """A `careful` decoder has one thread. With more, what becomes of damaged frames varies from run to run."""
    import av

    av.logging.set_level(None)  # Older torchvision routes FFmpeg's log through Python, which deadlocks decoder threads.
    warnings.filterwarnings("ignore", ".*merge_pmt_versions", av.UnusedOptionWarning)
    try:
        with av.open(str(path.absolute()), container_options=_OPTIONS) as container:
            stream = _main_stream(container, path)
            limits.require(pixels_of(stream), limits.PIXELS, "pixels", path)
            if careful:
                stream.codec_context.thread_count = 1
            else:
                stream.codec_context.thread_type = "AUTO"
            yield Decoder(container, stream)
    except av.FFmpegError as error:
        cause = f"{path} cannot be read as a video: {error.strerror}; it may be cut short, or no video"
        if path.suffix.lower() not in VIDEO_SUFFIXES:
            cause += f"; {FORMATS}"
        raise lbt.InputError(cause) from error


def _main_stream(container: "InputContainer", path: Path) -> "VideoStream":
    """Not cover art, and not a preview."""
    from av.stream import Disposition

    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise lbt.InputError(f"{path} holds no video")
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise lbt.InputError(f"{path} is in a codec that cannot be decoded here; convert it to H.264")
    return max(streams, key=pixels_of)


def pixels_of(stream: "VideoStream") -> int:
    return stream.codec_context.width * stream.codec_context.height


def no_frames(path: Path) -> lbt.InputError:
    return lbt.InputError(f"{path} holds no frame that can be decoded")
