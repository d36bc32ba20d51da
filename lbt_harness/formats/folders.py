"""Finding files as people keep them: any letter case, hidden files skipped, numbers in their natural order."""

import os
import re
from collections.abc import Collection
from pathlib import Path, PureWindowsPath

from lbt_harness.errors import InputError
from lbt_harness.files import file_name

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm"})
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".mxf"),
    *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".h264", ".264", ".h265", ".265", ".hevc"),
}
TABLE_SUFFIXES = (".txt", ".csv", ".tsv")


def children(folder: Path | None, suffixes: Collection[str] | None = None) -> list[Path]:
    """What is in `folder` and not hidden, in natural order. `suffixes` are in lower case."""
    if folder is None or not folder.is_dir():
        return []
    names = [name for name in os.listdir(folder) if not is_hidden(name)]  # noqa: PTH208
    if suffixes is not None:
        endings = tuple(suffixes)
        names = [name for name in names if name.lower().endswith(endings)]
    return [folder / name for name in sorted(names, key=natural)]


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def natural(name: str) -> tuple[list[int | str], str]:
    """A sort key by which frame2 comes before frame10. The name itself settles ties."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if part.isdecimal() else part for part in parts], name


def child(folder: Path | None, *names: str) -> Path | None:
    """The first of `names` that is in `folder`, in any letter case. The case that was asked for is preferred."""
    if folder is None:
        return None
    found = {path.name.casefold(): path for path in children(folder)}
    for name in names:
        if name.casefold() in found:
            exact = folder / name
            return exact if exact.exists() else found[name.casefold()]
    return None


def image_stem(name: str) -> str:
    """An image's name without its folders, of any system, and without its suffix."""
    path = PureWindowsPath(name)
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name


def table_file(folder: Path | None, stem: str) -> Path | None:
    return child(folder, *(stem + suffix for suffix in TABLE_SUFFIXES))


def sequence_file(folder: Path, sequence: str, suffixes: Collection[str]) -> Path | None:
    """The file that is named after a sequence, in `folder` or in its `data`."""
    for place in (child(folder, "data"), folder):
        for stem in (file_name(sequence), sequence):
            if found := child(place, *(stem + suffix for suffix in suffixes)):
                return found
    return None


def results_file(folder: Path, sequence: str) -> Path:
    """A sequence's table of results in a folder of them."""
    if found := sequence_file(folder, sequence, TABLE_SUFFIXES):
        return found
    raise no_file(folder, sequence, "results")


def no_file(folder: Path, sequence: str, what: str) -> InputError:
    return InputError(f"{folder} has no {what} for {sequence}; add {sequence}.txt, or choose sequences with --sequence")
