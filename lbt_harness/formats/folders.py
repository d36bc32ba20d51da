"""Finding files as people keep them: any letter case, hidden files skipped, numbers in their natural order."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from lbt_harness.errors import InputError
from lbt_harness.files import file_name

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm"})
TABLE_SUFFIXES = (".txt", ".csv", ".tsv")


def children(folder: Path | None, suffixes: Collection[str] | None = None) -> list[Path]:
    if folder is None or not folder.is_dir():
        return []
    names = [name for name in os.listdir(folder) if name[0] != "." and name != "__MACOSX"]  # noqa: PTH208
    names = [name for name in names if suffixes is None or name[name.rfind(".") :].lower() in suffixes]
    return [folder / name for name in sorted(names, key=_natural)]


def _natural(name: str) -> tuple[list[int | str], str]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name.casefold()))], name


def child(folder: Path | None, *names: str) -> Path | None:
    """The first of `names` that is in `folder`, in any letter case."""
    if folder is None:
        return None
    found = {path.name.casefold(): path for path in children(folder)}
    return next(
        (
            folder / name if (folder / name).exists() else found[name.casefold()]
            for name in names
            if name.casefold() in found
        ),
        None,
    )


def table_file(folder: Path | None, stem: str) -> Path | None:
    return child(folder, *(stem + suffix for suffix in TABLE_SUFFIXES))


def results_file(folder: Path, sequence: str) -> Path:
    """A sequence's results in a folder of them, or in its `data`."""
    for place in (child(folder, "data"), folder):
        if found := table_file(place, file_name(sequence)) or table_file(place, sequence):
            return found
    raise InputError(f"{folder} has no results for {sequence}; add {sequence}.txt, or choose sequences with --sequence")
