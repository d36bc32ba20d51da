"""Finished cells: one file each, written whole, with the tracks as arrays and all else in its header."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from lbt_harness.contracts import Table
from lbt_harness.errors import InputError
from lbt_harness.files import atomic
from lbt_harness.results import FORMAT, to_json

_COLUMNS = ("frames", "ids", "boxes", "scores", "classes", "origins")


def packed(outcome: dict[str, Any], table: Table) -> bytes:
    return safetensors.numpy.save(
        {name: getattr(table, name) for name in _COLUMNS}, {"lbt_harness": to_json({"format": FORMAT, **outcome})}
    )


class Store:
    def __init__(self, out: Path) -> None:
        self.folder = out / "cells"

    def put(self, key: str, data: bytes) -> None:
        with atomic(self._path(key)) as draft:
            draft.write_bytes(data)

    def outcome(self, key: str) -> dict[str, Any] | None:
        """None if the cell is absent or damaged, so that it is run again."""
        try:
            with safetensors.safe_open(self._path(key), "numpy") as file:
                return dict(json.loads(file.metadata()["lbt_harness"]))
        except (OSError, safetensors.SafetensorError):
            return None

    def tracks(self, key: str) -> Table:
        if self.outcome(key) is None:
            raise InputError(f"{self._path(key)} is missing or damaged; repeat the study")
        return Table(**safetensors.numpy.load_file(self._path(key)))  # type: ignore[arg-type]

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.safetensors"
