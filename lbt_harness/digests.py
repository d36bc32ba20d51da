"""Short digests of values, files and code, for keys that must change when their inputs do."""

import hashlib
import json
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    status = path.stat()
    return _content(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@cache
def _content(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def files_digest(paths: Iterable[Path]) -> str:
    """Text files count by content. Others, such as a hundred thousand frames, count by size and time of change."""
    stamps = []
    for path in paths:
        status = path.stat()
        text = path.suffix.lower() in (".txt", ".csv", ".ini", ".xml", ".py")
        stamps.append((path.name, file_digest(path) if text else (status.st_size, status.st_mtime_ns)))
    return digest(stamps)


def code_digest(module: ModuleType) -> str:
    """All the source and weights of the module's package. For a lone file, that file and the neighbours it imports."""
    top = sys.modules.get(module.__name__.partition(".")[0], module)
    if hasattr(top, "__path__"):
        files = [
            file
            for folder in top.__path__
            for file in Path(folder).rglob("*")
            if file.suffix in (".py", ".safetensors")
        ]
    else:
        files = list(_neighbours(module, set()))
    return digest([file_digest(file) for file in sorted(files)])


def _neighbours(module: ModuleType, found: set[Path]) -> set[Path]:
    file = Path(getattr(module, "__file__", None) or "")
    if file.is_file() and file not in found:
        found.add(file)
        for value in list(vars(module).values()):
            home = value if isinstance(value, ModuleType) else sys.modules.get(getattr(value, "__module__", None) or "")
            if (
                home
                and "site-packages" not in file.parts
                and Path(getattr(home, "__file__", None) or "").is_relative_to(file.parent)
            ):
                _neighbours(home, found)
    return found
