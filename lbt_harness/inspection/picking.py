"""Choosing among a study's runs, by what follows the colon in `STUDY:tracker=sort,fps=5`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lbt_harness.errors import InputError, UsageError, suggest
from lbt_harness.report.grouping import axis_text
from lbt_harness.report.wording import without_own_detector
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.study import Axes, AxisValue, StudyRecord

KEYS = ("tracker", "detector", "localizer", "d", "mode", "fps", "stride", "threshold", "role", "phase", "run")
USUAL = {"role": "grid", "phase": "0"}
"""What is meant where these are not named."""
_SEPARATOR = re.compile(rf",(?=(?:{'|'.join(KEYS)})=)")
"""Other commas belong to a label."""


@dataclass(frozen=True)
class Candidate:
    record: RunRecord
    values: dict[str, str]
    """By each of the `KEYS`. `run` is its place in `results.json`, from 1."""


def pick(folder: Path, study: StudyRecord, choice: str, most: int) -> list[tuple[str, RunRecord]]:
    """The runs that `choice` names, each with a name that tells it from the study's others."""
    everything = [_candidate(number, record) for number, record in enumerate(study.all_runs, 1)]
    if not everything:
        raise InputError(f"{folder} holds no finished run; the failures in its results.json say why")
    chosen = everything
    for key, value in _pairs(choice, everything):
        chosen = _matching(chosen, key, value, folder)
    for key, usual in USUAL.items():
        chosen = [each for each in chosen if each.values[key] == usual] or chosen
    if len(chosen) > most:
        raise _too_many(folder, choice, chosen)
    return [(_name(each, everything), each.record) for each in chosen]


def _candidate(number: int, record: RunRecord) -> Candidate:
    values = Axes.of(record.request).by_name() | {"phase": record.request.settings.phase, "run": number}
    return Candidate(record, {key: _text(values[key]) for key in KEYS})


def _text(value: AxisValue) -> str:
    return "none" if value is None else axis_text(value)


def _pairs(choice: str, candidates: list[Candidate]) -> Iterator[tuple[str, str]]:
    """Each key with its value. A whole label is taken first, since it may hold `,threshold=` or the like."""
    known = {(key, value) for each in candidates for key, value in each.values.items()}
    parts = list(filter(None, _SEPARATOR.split(choice)))
    while parts:
        counts = range(len(parts), 0, -1)
        count = next((count for count in counts if _pair(",".join(parts[:count]), known) in known), 1)
        yield _pair(",".join(parts[:count]), known)
        del parts[:count]


def _pair(text: str, known: set[tuple[str, str]]) -> tuple[str, str]:
    """Without a key, it names a tracker."""
    key, equals, value = text.partition("=")
    if not equals or ":" in key or ("tracker", text) in known:
        return "tracker", text
    return key, value


def _matching(candidates: list[Candidate], key: str, value: str, folder: Path) -> list[Candidate]:
    """A plugin's name stands for its labels, where none is that name alone."""
    if key not in KEYS:
        raise UsageError(f"a study's runs have no '{key}'; {suggest(key, KEYS)}")
    if key in ("fps", "threshold") and re.fullmatch(r"\d*\.\d+", value):
        value = _text(float(value))
    found = [each for each in candidates if each.values[key] == value]
    found = found or [each for each in candidates if each.values[key].startswith(f"{value}:")]
    if not found:
        raise UsageError(f"{folder} has no such run with {key}={value}; choose from {_listed(candidates, key)}")
    return found


def _too_many(folder: Path, choice: str, candidates: list[Candidate]) -> UsageError:
    keys = _varying(candidates) or ["run"]
    differences = " and ".join(f"{key} ({_listed(candidates, key)})" for key in keys)
    example = ",".join(filter(None, [choice, *(f"{key}={candidates[0].values[key]}" for key in keys)]))
    return UsageError(
        f"{len(candidates)} runs of {folder} fit, and they differ in {differences}; "
        f"name one, such as {folder}:{example}"
    )


def _name(candidate: Candidate, everything: list[Candidate]) -> str:
    parts = [candidate.values["tracker"]]
    for key in without_own_detector(candidate.values, _varying(everything)):
        value = candidate.values[key]
        if key != "tracker" and value not in ("none", USUAL.get(key)):
            parts.append(f"{key}={value}")
    return ", ".join(parts)


def _varying(candidates: list[Candidate]) -> list[str]:
    return [key for key in KEYS if key != "run" and len({each.values[key] for each in candidates}) > 1]


def _listed(candidates: list[Candidate], key: str) -> str:
    return ", ".join(dict.fromkeys(each.values[key] for each in candidates))
