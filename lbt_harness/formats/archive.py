"""A zip file that is read where it lies."""

import zlib
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from lbt_harness import limits
from lbt_harness.errors import InputError
from lbt_harness.formats.folders import is_hidden

_DAMAGE = (OSError, EOFError, BadZipFile, zlib.error, RuntimeError)


class Archive:
    """Its members go by paths below its own, such as `export.zip/gt/gt.txt`. Those serve as names alone."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._zip = ZipFile(path)
        except _DAMAGE as error:
            raise InputError(f"{path} cannot be read as a zip file: {error}") from error
        self._entries = {}
        for entry in self._zip.infolist():
            parts = PurePosixPath(entry.filename.replace("\\", "/").lstrip("/")).parts
            if not entry.is_dir() and not any(map(is_hidden, parts)):
                self._entries[path.joinpath(*parts)] = entry

    @property
    def members(self) -> list[Path]:
        return list(self._entries)

    def find(self, ending: str) -> Path | None:
        """The one member whose path ends so, in any letter case."""
        found = [member for member in self._entries if member.as_posix().lower().endswith(f"/{ending}")]
        if len(found) > 1:
            raise InputError(f"{self.path} holds {ending} {len(found)} times; unpack it, and name the folder")
        return found[0] if found else None

    def read(self, member: Path, limit: int = limits.FILE_BYTES) -> bytes:
        entry = self._entries[member]
        limits.require(entry.file_size, limit, "bytes", member)
        try:
            with self._zip.open(entry) as file:
                return file.read(entry.file_size)
        except _DAMAGE as error:
            raise InputError(f"cannot read {member}: {error}") from error
