"""The record of a study's report: what it was made from, and its files. A report that matches it is not drawn again."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lbt_harness.report.rows import LEAD_METRIC, SHOWN_METRICS


def figure_name(kind: str, metric: str | None) -> str:
    """The main figure of a kind is that of the lead metric."""
    return kind if metric in (LEAD_METRIC, None) else f"{kind}-{metric}"


DOCUMENTS = ("results.json", "results.csv", "tables.md", "tables.tex", "reproduce.toml", "report.html")
_BY_METRIC = ("rate", "period", "threshold", "speed", "runs")
_FIGURE_NAMES = (
    *(figure_name(kind, metric) for kind in _BY_METRIC for metric in SHOWN_METRICS),
    "agreement",
    "late",
    "stages",
)
FIGURES = tuple(f"figures/{name}.{kind}" for name in _FIGURE_NAMES for kind in ("png", "pdf"))
STAMP = "cells/report.txt"


@dataclass(frozen=True)
class Stamp:
    key: str
    files: dict[str, str]
    """Each file's checksum, by its path in the study's folder."""

    @classmethod
    def of(cls, key: str, contents: dict[str, bytes]) -> Self:
        return cls(key, {name: _checksum(content) for name, content in contents.items()})

    @classmethod
    def read(cls, out: Path) -> Self:
        """A stamp that is absent or damaged is not `is_whole`."""
        path = out / STAMP
        lines = path.read_text("utf-8", "replace").splitlines() if path.is_file() else []
        if not lines:
            return cls("", {})
        key, *entries = lines
        files = {}
        for entry in entries:
            name, _, checksum = entry.partition(" ")
            if name in DOCUMENTS + FIGURES:
                files[name] = checksum
        return cls(key, files)

    @property
    def is_whole(self) -> bool:
        return bool(re.fullmatch("[0-9a-f]{32}", self.key)) and self.files.keys() >= set(DOCUMENTS)

    def matches(self, out: Path) -> bool:
        """Whether every file is as it was written."""
        paths = {out / name: checksum for name, checksum in self.files.items()}
        return all(path.is_file() and _checksum(path.read_bytes()) == checksum for path, checksum in paths.items())

    def text(self) -> str:
        return "\n".join([self.key, *(f"{name} {checksum}" for name, checksum in self.files.items())])


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
