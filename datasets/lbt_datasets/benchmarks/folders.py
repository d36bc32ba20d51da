"""Finding a benchmark's folders, wherever its archives were unpacked."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

MOST_ENTRIES = 500
"""A folder with more holds frames or sequences, and none of the folders that a download is known by."""


def folders_below(source: Path, depth: int) -> Iterator[Path]:
    """`source` and the folders in it that are not hidden, to `depth` levels."""
    if not source.is_dir():
        return
    yield source
    if not depth or source.name == "img1" or not os.access(source, os.R_OK):
        return
    with os.scandir(source) as listing:
        entries = list(islice(listing, MOST_ENTRIES + 1))
    if len(entries) > MOST_ENTRIES:
        return
    for name in sorted(entry.name for entry in entries if entry.is_dir()):
        if not name.startswith(".") and name != "__MACOSX":
            yield from folders_below(source / name, depth - 1)
