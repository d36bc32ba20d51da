"""`export`: a saved run or study in a benchmark's submission format."""

import io
import json
import zipfile
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lbt_harness.contracts import Table
from lbt_harness.errors import InputError, UsageError
from lbt_harness.files import atomic, file_name
from lbt_harness.formats import mot
from lbt_harness.formats.folders import results_file
from lbt_harness.report.analysis import axes_of
from lbt_harness.results import FORMAT
from lbt_harness.studies.store import Store


def export(
    folder: str | PathLike[str],
    *,
    out: str | PathLike[str],
    format: Literal["motchallenge", "detrac"] = "motchallenge",
    overwrite: bool = False,
) -> None:
    """Write the tracks in `folder` as a zip. Where a study has several runs, each gets a folder in it."""
    folder, out = Path(folder), Path(out)
    if out.exists() and not overwrite:
        raise UsageError(f"{out} exists; choose another --out, or pass --overwrite")
    runs = _runs(folder)
    with atomic(out) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        for run, place in zip(runs, _places(runs, format), strict=True):
            for name, record in run["config"]["sequences"].items():
                table = (
                    Store(folder).tracks(record["cell"])
                    if "cell" in record
                    else mot.read_results(results_file(folder, name), mot.Extent())
                )
                speed = run["timing"]["sequences"][name]["fps"]
                files = (
                    _matrices(table, record["length"], speed)
                    if format == "detrac"
                    else [(".txt", mot.plain_text(table))]
                )
                for suffix, text in files:
                    archive.writestr(f"{place}{file_name(name)}{suffix}", text)


def _runs(folder: Path) -> list[dict[str, Any]]:
    path = next((folder / name for name in ("run.json", "results.json") if (folder / name).is_file()), None)
    if path is None:
        raise UsageError(f"{folder} holds no run.json or results.json; name the --out of a run or a study")
    saved = json.loads(path.read_bytes())
    if saved["format"] > FORMAT:
        raise InputError(f"{path} has format {saved['format']}; upgrade lbt-harness to read it")
    return list(saved["runs"]) if "runs" in saved else [{**saved, "config": saved["config"] | {"role": "grid"}}]


def _places(runs: list[dict[str, Any]], format: str) -> Iterator[str]:
    """A folder named for what tells the run from the others. UA-DETRAC has one more for each threshold."""
    rows = [axes_of(run) | {"phase": run["config"]["phase"]} for run in runs]
    axes = (
        [axis for axis in rows[0] if len({row[axis] for row in rows}) > 1 and (axis, format) != ("threshold", "detrac")]
        if rows
        else []
    )
    for row in rows:
        parts = [",".join(f"{axis}={row[axis]}" for axis in axes), str(row["threshold"] or 0.0) * (format == "detrac")]
        yield "".join(f"{file_name(part)}/" for part in parts if part)


def _matrices(table: Table, length: int, speed: float) -> Iterator[tuple[str, str]]:
    """A row for each frame and a column for each track, with 0 where it is absent."""
    ids, columns = np.unique(table.ids, return_inverse=True)
    for suffix, values in zip(
        ("LX", "LY", "W", "H"), np.hstack([table.boxes[:, :2], table.boxes[:, 2:] - table.boxes[:, :2]]).T, strict=True
    ):
        matrix, file = np.zeros((length, max(len(ids), 1))), io.StringIO()
        matrix[table.frames, columns] = values
        np.savetxt(file, matrix, "%.7g", ",")
        yield f"_{suffix}.txt", file.getvalue()
    yield "_speed.txt", f"{speed:.2f}\n"
