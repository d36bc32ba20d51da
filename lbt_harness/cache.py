"""Detections and embeddings kept between runs, keyed by the pixels and by everything about the plugin.

SQLite makes each entry whole or absent, whatever is killed. A lock makes processes that want the same frame take
turns, so that it is computed once.
"""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from filelock import FileLock

from lbt_harness.choice import Choice
from lbt_harness.clock import CLOCK, Stopwatch
from lbt_harness.contracts import Array, Frame
from lbt_harness.digests import digest
from lbt_harness.errors import HarnessError
from lbt_harness.files import cache_folder

Answer = dict[str, Array]
_SCHEMA = "CREATE TABLE IF NOT EXISTS answers (plugin, input, label, seconds, arrays, PRIMARY KEY (plugin, input))"


@contextmanager
def _reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise HarnessError(
            f"cannot use the cache in {folder}: {error}; pass --no-cache, or set LBT_HARNESS_CACHE"
        ) from error


def _connect(folder: Path) -> sqlite3.Connection:
    folder.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(folder / "answers.sqlite", timeout=120, isolation_level=None, check_same_thread=False)
    connection.execute(_SCHEMA)
    return connection


class Cache:
    """One plugin's answers. Replayed ones are charged to the stopwatch at the cost first measured."""

    def __init__(self, folder: Path, choice: Choice, facts: Any, stopwatch: Stopwatch) -> None:
        self.folder, self.label, self.stopwatch = folder, choice.label, stopwatch
        self.stage = "detect" if choice.entry.kind == "detector" else "embed"
        self.plugin = digest([choice.identity(), facts])
        self.replayed = 0
        with _reported(folder):
            self.connection = _connect(folder)

    def answers(
        self, frames: list[Frame], compute: Callable[[list[Frame]], list[Answer]], extra: bytes = b""
    ) -> list[Answer]:
        keys = [hashlib.sha256(_pixels(frame) + extra).hexdigest() for frame in frames]
        with ExitStack() as locks:
            with _reported(self.folder):
                for stripe in sorted({key[:2] for key in keys}):
                    locks.enter_context(FileLock(self.folder / "locks" / stripe))
                found = [self._read(key) for key in keys]
            self.stopwatch.lap("harness")
            if missing := [place for place, answer in enumerate(found) if answer is None]:
                start = CLOCK.now()
                fresh = compute([frames[place] for place in missing])
                seconds = (CLOCK.now() - start) / len(missing)
                self.stopwatch.lap(self.stage)
                for place, answer in zip(missing, fresh, strict=True):
                    found[place] = answer
                    self._write(keys[place], seconds, answer)
        self.stopwatch.lap("harness")
        return [answer for answer in found if answer is not None]

    def _read(self, key: str) -> Answer | None:
        query = "SELECT seconds, arrays FROM answers WHERE plugin = ? AND input = ?"
        for seconds, arrays in self.connection.execute(query, (self.plugin, key)).fetchall():
            self.stopwatch.seconds[self.stage] += seconds
            self.replayed += 1
            return safetensors.numpy.load(arrays)
        return None

    def _write(self, key: str, seconds: float, answer: Answer) -> None:
        arrays = safetensors.numpy.save({name: np.ascontiguousarray(values) for name, values in answer.items()})
        with _reported(self.folder):
            self.connection.execute(
                "INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?)", (self.plugin, key, self.label, seconds, arrays)
            )


def _pixels(frame: Frame) -> bytes:
    if "digest" not in frame.cues:
        frame.cues["digest"] = (
            hashlib.sha256(np.ascontiguousarray(frame.pixels).data).digest() + json.dumps(frame.pixels.shape).encode()
        )
    return bytes(frame.cues["digest"])


def contents() -> list[dict[str, Any]]:
    """What the user's cache holds, one row for each plugin and set of options."""
    query = "SELECT label, COUNT(*), SUM(LENGTH(arrays)), SUM(seconds) FROM answers GROUP BY plugin ORDER BY label"
    with _reported(cache_folder()), closing(_connect(cache_folder())) as connection:
        return [
            dict(zip(("plugin", "frames", "bytes", "seconds"), row, strict=True)) for row in connection.execute(query)
        ]


def clear() -> None:
    with _reported(cache_folder()), closing(_connect(cache_folder())) as connection:
        connection.executescript("DELETE FROM answers; VACUUM")
