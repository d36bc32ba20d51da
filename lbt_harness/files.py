"""Writing files whole or not at all."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from lbt_harness.errors import HarnessError


@contextmanager
def reported(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into a message."""
    try:
        yield
    except OSError as error:
        raise HarnessError(
            f"cannot write {path}: {error.strerror or error}; free space or choose another folder"
        ) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden draft beside `path`, which replaces `path` only if the block ends well."""
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        with reported(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def file_name(text: str) -> str:
    """`text` as a single, visible path component. Ordinary names are unchanged, and distinct names stay distinct."""
    return re.sub(r'^\.|[\x00-\x1f/\\:*?"<>|%]', lambda found: f"%{ord(found[0]):02X}", text)


def cache_folder() -> Path:
    """Where recomputable things are kept: $LBT_HARNESS_CACHE, or the user's cache folder."""
    return Path(os.environ.get("LBT_HARNESS_CACHE") or user_cache_path("lbt-harness"))


def exports_folder() -> Path:
    """Where networks are kept that have been exported for this machine. Each file's name begins with a digest."""
    return cache_folder() / "exports"
