"""Puts many differences into one sentence."""

from collections.abc import Iterable
from dataclasses import dataclass

from lbt_harness.report.contests import Pair
from lbt_harness.report.differences import Difference
from lbt_harness.report.grouping import AXES, grouped, varying
from lbt_harness.report.results import Results
from lbt_harness.report.rows import LEAD_METRIC, Row
from lbt_harness.report.wording import AXIS_NOUNS, in_mode, listed, named, place, signed

MOST_PLACES = 3
MOST_SUBJECTS = 4


def verdicts(results: Results, compared: list[Pair], axis: str) -> str:
    """How the lead metric differs for each value of `axis`, such as each tracker, over all of its settings."""
    by_subject = grouped(compared, lambda pair: str(pair.row.position[axis]))
    differences = {
        subject: [results.difference(pair.row, pair.against) for pair in own] for subject, own in by_subject.items()
    }
    if not any(each.is_measured for own in differences.values() for each in own):
        return f"{LEAD_METRIC} differs {_changes(differences)}"

    alike = grouped(by_subject, lambda subject: _verdict(by_subject[subject], differences[subject]))
    clauses: list[str] = []
    for verdict, subjects in sorted(alike.items(), key=lambda item: not item[0].is_uniform):
        names = _subjects({subject: differences[subject] for subject in subjects})
        metric = "it" if clauses else LEAD_METRIC
        if verdict.is_uniform:
            clauses.append(f"{metric} {verdict.words} for {names}")
        else:
            clauses.append(f"for {names}, {metric} {verdict.words}")
    return "; ".join(clauses)


def _changes(differences: dict[str, list[Difference]]) -> str:
    """The figures alone. Of many subjects, only the extremes."""
    if len(differences) <= MOST_SUBJECTS:
        return listed(f"by {value_range(own)} for {subject}" for subject, own in differences.items())
    values = [(each.value, subject) for subject, own in differences.items() for each in own]
    least, greatest = (f"{signed(value)} (for {subject})" for value, subject in (min(values), max(values)))
    return f"by between {least} and {greatest}"


@dataclass(frozen=True)
class _Verdict:
    words: str
    is_uniform: bool = True
    """Whether the words hold in all of the subject's settings."""


def _verdict(own: list[Pair], differences: list[Difference]) -> _Verdict:
    rows = [pair.row for pair in own]
    clear = [(row, each.value) for row, each in zip(rows, differences, strict=True) if each.is_clear]
    higher = [row for row, value in clear if value > 0]
    lower = [row for row, value in clear if value < 0]
    if not clear:
        return _Verdict("does not differ clearly")
    if len(higher) == len(rows):
        return _Verdict("is clearly higher")
    if len(lower) == len(rows):
        return _Verdict("is clearly lower")
    parts = [f"clearly {word} {where(some, rows)}" for word, some in (("higher", higher), ("lower", lower)) if some]
    return _Verdict(f"is {', and '.join(parts)}", is_uniform=False)


def _subjects(differences: dict[str, list[Difference]]) -> str:
    """Each with its own range of differences, unless there are many."""
    if len(differences) > MOST_SUBJECTS:
        everything = [each for own in differences.values() for each in own]
        return f"{listed(differences)} ({value_range(everything)})"
    return listed(f"{subject} ({value_range(own)})" for subject, own in differences.items())


def value_range(differences: list[Difference]) -> str:
    values = sorted(each.value for each in differences)
    return " to ".join(dict.fromkeys((signed(values[0]), signed(values[-1]))))


def where(some: list[Row], rows: list[Row], among: Iterable[str] = AXES) -> str:
    """The settings of `some` of the `rows`: by the values of one axis `among` these, if any sets them apart."""
    axes = varying((row.position for row in rows), among)
    if len(some) == len(rows):
        if len(axes) == 1 and axes[0] in AXIS_NOUNS:
            return f"at every {AXIS_NOUNS[axes[0]]}"
        return "in every setting"
    for axis in sorted(axes, key=lambda axis: axis not in AXIS_NOUNS):
        values = dict.fromkeys(row.position[axis] for row in some)
        is_apart = sum(row.position[axis] in values for row in rows) == len(some)
        if is_apart and len(values) <= MOST_PLACES and None not in values:
            if axis == "mode":
                return listed(in_mode(str(value)) for value in values)
            preposition = "at" if axis in AXIS_NOUNS else "with"
            return f"{preposition} {listed(named(axis, value) for value in values)}"
    if len(some) == 1 and axes:
        return f"in one setting ({place(some[0].position, axes)})"
    return f"in {len(some)} of {len(rows)} settings"
