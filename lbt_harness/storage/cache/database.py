"""The cache's file. SQLite makes each entry whole or absent, whatever is killed. A damaged file is started anew."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from lbt_harness.digests.content import LENGTH, notes_folder
from lbt_harness.errors import HarnessError
from lbt_harness.files import cache_folder, exports_folder

NAME = "answers.sqlite"
_TABLES = {
    "CREATE TABLE editions (plugin PRIMARY KEY, edition)",
    "CREATE TABLE evidence (edition, subject, digest, PRIMARY KEY (edition, subject, digest))",
    "CREATE TABLE answers (edition, input, label, seconds, arrays, notes, checksum, PRIMARY KEY (edition, input))",
}
"""A plugin's answers are kept under an edition, which is replaced when its evidence no longer holds."""


@contextmanager
def reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise HarnessError(
            f"cannot use the cache in {folder}: {error}; pass --no-cache, or set LBT_HARNESS_CACHE"
        ) from error


class Database:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with reported(folder):
            self._connection = self._open(thorough=False)

    def __call__(self, statement: str, *values: Any) -> list[Any]:
        with reported(self.folder):
            try:
                return self._connection.execute(statement, values).fetchall()
            except (sqlite3.Error, UnicodeDecodeError):  # It is damaged, or another process has replaced it.
                self._connection.close()
                self._connection = self._open(thorough=True)
                return self._connection.execute(statement, values).fetchall()

    def close(self) -> None:
        self._connection.close()

    def _open(self, thorough: bool) -> sqlite3.Connection:
        with lock(self.folder, "file"):
            connection = self._connect()
            if _is_sound(connection, thorough):
                return connection
            connection.close()
            if (self.folder / NAME).stat().st_size:
                message = "%s is damaged or from another release, so the cache starts anew."
                logging.getLogger(__name__).warning(message, self.folder / NAME)
            _remove(self.folder)
            connection = self._connect()
            connection.executescript(f"BEGIN; {'; '.join(_TABLES)}; COMMIT")
            return connection

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.folder / NAME, timeout=120, isolation_level=None, check_same_thread=False)


def lock(folder: Path, name: str) -> FileLock:
    (folder / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(folder / "locks" / name)


def _is_sound(connection: sqlite3.Connection, thorough: bool) -> bool:
    try:
        tables = {sql for (sql,) in connection.execute("SELECT sql FROM sqlite_schema WHERE type = 'table'")}
        return tables == _TABLES and (
            not thorough or connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        )
    except UnicodeDecodeError:
        return False
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise
        return False


def _remove(folder: Path) -> None:
    for name in (f"{NAME}-journal", f"{NAME}-wal", f"{NAME}-shm", NAME):
        (folder / name).unlink(missing_ok=True)


@dataclass(frozen=True)
class Holding:
    """One plugin's answers under one set of options."""

    label: str
    frames: int
    size: int
    seconds: float


def contents() -> list[Holding]:
    """What the user's cache holds."""
    if not (cache_folder() / NAME).is_file():
        return []
    query = """SELECT CAST(label AS BLOB), COUNT(*), TOTAL(LENGTH(arrays)), TOTAL(seconds)
        FROM answers GROUP BY edition ORDER BY label"""
    with closing(Database(cache_folder())) as database:
        rows = database(query)
    return [Holding((label or b"").decode(errors="replace"), *totals) for label, *totals in rows]


def clear() -> None:
    folder = cache_folder()
    if (folder / NAME).is_file():
        with reported(folder), lock(folder, "file"):
            _remove(folder)
    for note in notes_folder().glob("[0-9a-f]" * LENGTH):
        note.unlink(missing_ok=True)
    for export in exports_folder().glob("[0-9a-f]" * LENGTH + "-*"):
        export.unlink(missing_ok=True)
