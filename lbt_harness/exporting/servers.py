"""The files that the benchmarks' servers want, for results in the MOTChallenge format."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Server:
    name: str
    test: tuple[str, ...]
    """The videos whose labels it keeps to itself."""
    train: tuple[str, ...] = ()
    """The videos with public labels, if it wants their results too."""
    detectors: tuple[str, ...] = ()
    """It wants each video once for each of these, as `<video>-<detector>`."""
    optional: str = ""
    """A pattern for the benchmark's other videos, which it passes over."""
    folder: str = ""
    """Where in the zip it looks."""

    def copies(self, video: str) -> list[str]:
        if not self.detectors:
            return [video]
        return [f"{video}-{detector}" for detector in self.detectors]

    def video(self, sequence: str) -> str | None:
        """None if the sequence is not of this benchmark."""
        for video in (*self.train, *self.test):
            if sequence == video or sequence in self.copies(video):
                return video
        if self.optional and re.fullmatch(self.optional, sequence):
            return sequence
        return None

    def wanted(self) -> list[str]:
        return [copy for video in sorted((*self.train, *self.test)) for copy in self.copies(video)]

    def missing(self, sequences: Collection[str]) -> list[str]:
        """What it wants beyond `sequences`. A video that lacks all its copies is named once."""
        names = []
        for video in sorted((*self.train, *self.test)):
            absent = [copy for copy in self.copies(video) if copy not in sequences]
            if absent == self.copies(video):
                names.append(video)
            else:
                names.extend(absent)
        return names

    def surplus(self, sequences: Iterable[str]) -> list[str]:
        """Files that would upset its count. A server that passes over some videos does not count."""
        if self.optional:
            return []
        wanted = self.wanted()
        return [sequence for sequence in sequences if sequence not in wanted]


def _numbered(pattern: str, numbers: str) -> tuple[str, ...]:
    return tuple(pattern.format(int(number)) for number in numbers.split())


SPORTSMOT_NAME = r"v_[\w-]{11}_c\d{3}"
SPORTSMOT_TEST = 150
_MOT16_TRAIN = "2 4 5 9 10 11 13"
_MOT16_TEST = "1 3 6 7 8 12 14"
_DANCETRACK_TEST = (
    "3 9 11 13 17 21 22 28 31 36 38 40 42 46 48 50 54 56 59 60 64 67 70 71 76 78 84 85 88 89 91 92 93 95 100"
)
SERVERS = (
    Server(
        "MOT15",
        train=(
            *("ADL-Rundle-6", "ADL-Rundle-8", "ETH-Bahnhof", "ETH-Pedcross2", "ETH-Sunnyday", "KITTI-13"),
            *("KITTI-17", "PETS09-S2L1", "TUD-Campus", "TUD-Stadtmitte", "Venice-2"),
        ),
        test=(
            *("ADL-Rundle-1", "ADL-Rundle-3", "AVG-TownCentre", "ETH-Crossing", "ETH-Jelmoli", "ETH-Linthescher"),
            *("KITTI-16", "KITTI-19", "PETS09-S2L2", "TUD-Crossing", "Venice-1"),
        ),
    ),
    Server("MOT16", train=_numbered("MOT16-{:02}", _MOT16_TRAIN), test=_numbered("MOT16-{:02}", _MOT16_TEST)),
    Server(
        "MOT17",
        train=_numbered("MOT17-{:02}", _MOT16_TRAIN),
        test=_numbered("MOT17-{:02}", _MOT16_TEST),
        detectors=("DPM", "FRCNN", "SDP"),
    ),
    Server("MOT20", train=_numbered("MOT20-{:02}", "1 2 3 5"), test=_numbered("MOT20-{:02}", "4 6 7 8")),
    Server(
        "DanceTrack",
        test=_numbered("dancetrack{:04}", _DANCETRACK_TEST),
        optional=r"dancetrack\d{4}",
        folder="tracker/",
    ),
)


def server_for(sequences: Collection[str]) -> Server | None:
    """The server that scores one of the `sequences`, or else the one whose benchmark has them all."""
    for server in SERVERS:
        if any(server.video(sequence) in server.test for sequence in sequences):
            return server
    for server in SERVERS:
        if all(server.video(sequence) for sequence in sequences):
            return server
    return None
