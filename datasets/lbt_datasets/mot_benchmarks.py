"""The benchmarks that use MOTChallenge's folders: their protocols, and the names of their sequences."""

import re

import lbt_harness as lbt

PEDESTRIAN = 1
PERSON_ON_VEHICLE = 2
NON_MOTORIZED_VEHICLE = 6
STATIC_PERSON = 7
DISTRACTOR = 8
REFLECTION = 12

PROTOCOLS = {
    "plain": lbt.Protocol(),
    "MOT15": lbt.Protocol("MOT15"),
    "MOT17": lbt.Protocol(
        "MOT17", classes=(PEDESTRIAN,), distractors=(PERSON_ON_VEHICLE, STATIC_PERSON, DISTRACTOR, REFLECTION)
    ),
    "MOT20": lbt.Protocol(
        "MOT20",
        classes=(PEDESTRIAN,),
        distractors=(PERSON_ON_VEHICLE, NON_MOTORIZED_VEHICLE, STATIC_PERSON, DISTRACTOR, REFLECTION),
    ),
    "DanceTrack": lbt.Protocol("DanceTrack"),
    "SportsMOT": lbt.Protocol("SportsMOT"),
}
OFFICIAL_NAMES = {
    "MOT15": r"ADL-Rundle-\d|AVG-TownCentre|ETH-[A-Za-z]+\d?|KITTI-\d\d|PETS09-S2L\d|TUD-[A-Za-z]+|Venice-\d",
    "MOT17": r"MOT1[67]-\d\d(\b|_).*",
    "MOT20": r"MOT20-\d\d(\b|_).*",
    "DanceTrack": r"dancetrack\d{4}",
    "SportsMOT": r"v_[\w-]{11}_c\d{3}",
}


def benchmark_of(*names: str) -> str:
    """The key in `PROTOCOLS` for a sequence that goes by these names."""
    for benchmark, pattern in OFFICIAL_NAMES.items():
        if any(re.fullmatch(pattern, name, re.IGNORECASE) for name in names):
            return benchmark
    return "plain"


def video_of(name: str) -> str | None:
    """MOT17 has each of MOT16's videos three times, with other detections."""
    found = re.fullmatch(r"MOT1[67]-(\d\d)(\b|_).*", name, re.IGNORECASE)
    return f"MOT17-{found[1]}" if found else None
