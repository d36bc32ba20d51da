"""What the user named: a saved run, runs of a study, or results from another tool."""

import os
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from lbt_harness.contracts import Sequence
from lbt_harness.errors import UsageError
from lbt_harness.inspection.picking import pick
from lbt_harness.scoring.options import ScoreOptions
from lbt_harness.scoring.saved import SavedRun
from lbt_harness.setup.address import without_secrets
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.study import StudyRecord
from lbt_harness.storage.results import read_run, read_saved
from lbt_harness.studies.store import Store
from lbt_harness.verbs.loading import Loaded, load_results
from lbt_harness.verbs.pairing import pair_with_results

Given = str | PathLike[str]


@dataclass(frozen=True)
class Run:
    name: str
    path: Path
    """A file or folder of results, or the folder of the study."""
    record: RunRecord | None = None
    """None for results from another tool."""
    in_study: bool = False

    @property
    def saved(self) -> SavedRun | None:
        if self.record is None:
            return None
        return SavedRun(self.record.request.settings, self.record.config.sequences, self.record.request)

    def entries(self, sequences: list[Sequence]) -> list["Entry"]:
        """For those of the `sequences` that it tracked. A folder from another tool must have results for them all."""
        tracked = self.record.config.sequences if self.record else {}
        own = [each for each in sequences if each.name in tracked]
        if not self.in_study:
            paired = pair_with_results(own or sequences, self.path)
            return [Entry(self, sequence, file) for sequence, file in paired if isinstance(file, Path)]
        if not own:
            raise UsageError(f"{self.path} has tracks for {', '.join(tracked)}, and none for {sequences[0].name}")
        return [Entry(self, each, str(tracked[each.name].cell)) for each in own]


@dataclass(frozen=True)
class Entry:
    """One run's results on one sequence."""

    run: Run
    sequence: Sequence
    rows: Path | str
    """Their file, or the name of their cell in a study."""

    def is_labelled(self) -> bool:
        was_scored = self.run.record is not None and self.run.record.summary.sequences.get(self.sequence.name)
        return bool(was_scored) or self.sequence.truth() is not None

    def load(self, options: ScoreOptions) -> Loaded:
        """As `score` loads them."""
        saved = self.run.saved
        rows = self.rows if isinstance(self.rows, Path) else Store(self.run.path).tracks(self.rows)
        return load_results(self.sequence, rows, saved.completed(options) if saved else options, saved)


def open_runs(run: Given, other: Given | None) -> list[Run]:
    """One run or two, with different names. A study's name may stand for two, if it stands alone."""
    runs = _open(run, most=2) if other is None else [*_open(run, most=1), *_open(other, most=1)]
    if len(runs) == 2 and runs[0].name == runs[1].name:
        runs = [replace(each, name=f"{each.name} ({each.path})") if each.record else _by_path(each) for each in runs]
    if len(runs) == 2 and runs[0].name == runs[1].name:
        raise UsageError(f"{run} and {other} are the same run; name it once, or name another")
    return runs


def _by_path(run: Run) -> Run:
    return replace(run, name=str(run.path))


def _open(given: Given, most: int) -> list[Run]:
    if not isinstance(given, str | PathLike):
        raise UsageError("a run is named by its path; save it with out=FOLDER, and pass that folder")
    path, choice = _split(os.fspath(given))
    if path.name in ("run.json", "results.json") and path.is_file():
        path = path.parent
    if path.is_file() and _is_study(path.parent.parent) and path.parent.name == "cells":
        raise UsageError(f"{path} is one cell of a study; name one of its runs, as in {path.parent.parent}:run=1")
    if _is_study(path):
        study = read_saved(path / "results.json")
        if isinstance(study, StudyRecord):
            return [Run(name, path, record, in_study=True) for name, record in pick(path, study, choice, most)]
    if record_file := SavedRun.file_beside(path):
        record = read_run(record_file)
        return [Run(_name(record), path, record)]
    return [Run(path.resolve().name if path.is_dir() else path.stem, path)]


def _split(text: str) -> tuple[Path, str]:
    """The path, and for a study what follows its colon. Paths and labels may hold colons too."""
    if os.path.exists(text):  # noqa: PTH110  `Path.exists` raises if a label is too long for a file name.
        return Path(text), ""
    for place, letter in enumerate(text):
        if letter == ":" and _is_study(Path(text[:place])):
            return Path(text[:place]), text[place + 1 :]
    raise UsageError(f"{without_secrets(text)} does not exist")


def _is_study(folder: Path) -> bool:
    return (folder / "results.json").is_file() and (folder / "cells").is_dir()


def _name(record: RunRecord) -> str:
    settings = record.request.settings
    parts = [record.request.tracker.label]
    if settings.live:
        parts.append("live")
    elif record.request.localizer:
        parts.append(settings.lbt.typed)
    if settings.fps:
        parts.append(f"fps={settings.fps:g}")
    if settings.stride:
        parts.append(f"stride={settings.stride}")
    return ", ".join(parts)
