"""What the names of a folder's images say: which are frames, in what order, with what numbers and times."""

import filecmp
import logging
import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np

import lbt_harness as lbt
from lbt_harness.formats.folders import IMAGE_SUFFIXES, children, natural

Number = TypeVar("Number", int, Decimal)

_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")
_UNIX_SECONDS = (10**9, 2 * 10**9)
"""The years 2001 to 2033."""
_FASTEST_RATE = 500
"""Frames a second. Long numbers that rise more slowly than such a clock are a count, not a time."""


@dataclass(frozen=True)
class Listing:
    paths: list[Path]
    numbers: list[int] | None = None
    """The rising number in each name, where there is one."""
    times: lbt.Array | None = None
    """Seconds since the first image, where the names are Unix times."""
    doubt: str | None = None
    """Why the frames cannot be told from the other files."""


def list_images(folder: Path | None) -> Listing:
    paths, doubt = _without_strays(children(folder, IMAGE_SUFFIXES))
    if _have_decimals(paths):
        paths.sort(key=_decimal_order)
        values = _rising([[Decimal(text) for text in _NUMBER.findall(path.stem)] for path in paths])
        return Listing(paths, None, _unix_times(values), doubt)
    numbers = _rising([_integers(path) for path in paths])
    return Listing(paths, numbers, _unix_times(numbers), doubt)


def in_numbered_order(paths: list[Path]) -> Listing:
    """For images that a program has named, among which there are no strays."""
    paths = sorted(paths, key=lambda path: natural(path.name))
    return Listing(paths, _rising([_integers(path) for path in paths]))


def _integers(path: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", path.stem)]


def _without_strays(paths: list[Path]) -> tuple[list[Path], str | None]:
    """Beside numbered frames, exact copies and images without a number are passed over. Other odd names are doubted."""
    frames = _usually_named(paths)
    if not frames:
        return paths, None
    is_frame = set(frames)
    odd = [path for path in paths if path not in is_frame]
    few_are_odd = len(odd) <= max(1, len(frames) // 4)
    by_number = {_integers(path)[-1]: path for path in frames}
    doubts = [_same_frame(first, second) for first, second in _equal_numbers(frames)]
    strays = []
    for path in odd:
        candidates = [by_number[number] for number in _integers(path) if number in by_number]
        original = next((frame for frame in candidates if _is_named_after(path, frame)), None)
        if original and filecmp.cmp(original, path, shallow=False):
            strays.append(path)
        elif original:
            doubts.append(_same_frame(original, path))
        elif few_are_odd and not _integers(path):
            strays.append(path)
        elif few_are_odd:
            doubts.append(f"{path} is not named like the frames, such as {frames[0].name}; remove or rename it")
    if strays:
        logging.getLogger("lbt_harness").warning(
            "%s: passed over %d images that are copies or have no number, such as %s.",
            strays[0].parent,
            len(strays),
            strays[0].name,
        )
    left_out = set(strays)
    kept = [path for path in paths if path not in left_out]
    return kept, doubts[0] if doubts else None


def _usually_named(paths: list[Path]) -> list[Path]:
    """The images whose names follow the commonest pattern, if that has a number and several follow it."""
    patterns = {path: _NUMBER.sub("0", path.stem).casefold() for path in paths}
    counts = Counter(patterns.values())
    usual = max(counts, key=lambda pattern: (counts[pattern], -len(pattern)), default="")
    if "0" not in usual or counts[usual] < 2:
        return []
    return [path for path in paths if patterns[path] == usual]


def _is_named_after(path: Path, frame: Path) -> bool:
    return re.search(rf"(?<!\d){re.escape(frame.stem)}(?!\d)", path.stem) is not None


def _equal_numbers(frames: list[Path]) -> list[tuple[Path, Path]]:
    """Such as 7.jpg beside 7.png or 007.jpg. With a decimal point, zeros matter: 1.05 is not 1.5."""
    return [
        (first, second)
        for first, second in pairwise(frames)
        if first.stem == second.stem or ("." not in first.stem and _integers(first) == _integers(second))
    ]


def _same_frame(first: Path, second: Path) -> str:
    return f"{first} and {second.name} are two images for one frame; remove one"


def _have_decimals(paths: list[Path]) -> bool:
    """Whether 1.25 comes before 1.5. In a run such as 1.9, 1.10, 1.11 the point only parts two whole numbers."""
    fractions = []
    for path in paths:
        if found := re.findall(r"\d\.(\d+)", path.stem):
            fractions.append(found[-1])
    if not fractions:
        return False
    have_one_length = len({len(fraction) for fraction in fractions}) == 1
    have_trailing_zeros = any(len(fraction) > 1 and fraction.endswith("0") for fraction in fractions)
    return have_one_length or not have_trailing_zeros


def _decimal_order(path: Path) -> list[Decimal | str]:
    parts = _NUMBER.split(path.stem.casefold())
    return [Decimal(part) if place % 2 else part for place, part in enumerate(parts)]


def _rising(rows: list[list[Number]]) -> list[Number] | None:
    """Of the numbers in the names, the last that rises from each name to the next."""
    for column in reversed(list(zip(*rows, strict=False))):
        if all(earlier < later for earlier, later in pairwise(column)):
            return list(column)
    return None


def _unix_times(values: list[int] | list[Decimal] | None) -> lbt.Array | None:
    """From seconds with a fraction, or from whole milli-, micro- or nanoseconds."""
    if values is None or len(values) < 2:
        return None
    units = (1,) if isinstance(values[0], Decimal) else (10**3, 10**6, 10**9)
    earliest, latest = _UNIX_SECONDS
    for unit in units:
        if earliest * unit <= values[0] and values[-1] < latest * unit:
            times = np.array([float(value - values[0]) for value in values]) / unit
            return times if len(times) - 1 <= _FASTEST_RATE * times[-1] else None
    return None
