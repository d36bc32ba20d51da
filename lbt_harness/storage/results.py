"""What `run`, `score` and `study` return, and the reading of what they saved."""

import json
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from lbt_harness.contracts import Array, Table
from lbt_harness.errors import InputError, UsageError
from lbt_harness.formats.tidy import NamedTracks, joined_columns
from lbt_harness.storage.records.base import FORMAT, Json, Record
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.study import StudyRecord

AnyRecord = TypeVar("AnyRecord", bound=Record)


class Result(dict[str, Any], Generic[AnyRecord]):
    """What `--json` prints."""

    out: Path | None = None
    """Where a run was saved, if it was."""

    def __init__(self, record: AnyRecord) -> None:
        super().__init__(record.to_dict())
        self.record = record
        """The same as dataclasses, for the harness's own use."""


class RunResult(Result[RunRecord]):
    def __init__(self, record: RunRecord, tracks: list[NamedTracks], out: Path | None) -> None:
        super().__init__(record)
        self.out = out
        self.tracks: dict[str, Table] = {each.sequence: each.table for each in tracks}
        self._named_tracks = tracks

    @cached_property
    def table(self) -> dict[str, Array]:
        """The columns of `tracks.csv`, which `pandas.DataFrame` takes."""
        return joined_columns(self._named_tracks)


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in ("lbt-harness", "trackeval")}


def to_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, default=_encodable)


def _encodable(value: object) -> object:
    """NumPy's arrays and numbers become Python's. Whatever else a plugin has noted becomes text."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return str(value)


def read_run(path: Path) -> RunRecord:
    """A run's `run.json`."""
    saved = read_saved(path)
    if not isinstance(saved, RunRecord):
        raise InputError(f"{path} was not written by 'lbt-harness run'")
    return saved


def read_saved(path: Path) -> RunRecord | StudyRecord:
    """A run's `run.json` or a study's `results.json`."""
    saved = _read_json(path)
    runs = saved.get("runs", [saved])
    if not isinstance(runs, list) or not all(map(_is_run, runs)):
        raise InputError(f"{path} was not written by 'lbt-harness run' or 'lbt-harness study'")
    try:
        if "runs" in saved:
            return StudyRecord.from_dict(saved)
        return RunRecord.from_dict(saved)
    except (ValidationError, UsageError) as error:
        raise InputError(f"{path} is damaged ({_fault(error)}); repeat the command that wrote it") from error


def _read_json(path: Path) -> Json:
    try:
        saved = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path} is cut short or is no JSON ({error}); repeat the command that wrote it") from error
    if not isinstance(saved, dict) or not isinstance(saved.get("format"), int):
        raise InputError(f"{path} was not written by lbt-harness")
    if saved["format"] > FORMAT:
        raise InputError(f"{path} has format {saved['format']}; upgrade lbt-harness to read it")
    return saved


def _is_run(run: object) -> bool:
    """Whether it is meant for a run, damaged or not. What `score --json` prints is not."""
    if not isinstance(run, dict) or not isinstance(run.get("config"), dict):
        return False
    return "tracker" in run["config"] and isinstance(run["config"].get("sequences"), dict) and "timing" in run


def _fault(error: ValidationError | UsageError) -> str:
    if isinstance(error, UsageError):
        return str(error)
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return f"{place}: {first['msg']}" if place else first["msg"]
