import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lbt_harness.cli import options
from lbt_harness.setup.options import TuneOptions

if TYPE_CHECKING:
    from lbt_harness.storage.records.tuning import ConditionRecord, TuneRecord

SHOWN = ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "IDSW")


@click.command()
@click.argument("source", required=False, type=options.PATH)
@click.option(
    "--file", type=options.PATH, metavar="TOML", help="Options, and several sources. SOURCE may be such a file too."
)
@options.flags(TuneOptions)
@click.option(
    "--jobs", type=int, metavar="N", help="Processes. Default: 1 if a network runs, and otherwise one a core."
)
@options.scheduler
@click.option("--out", required=True, type=options.PATH, metavar="DIR", help="For tune.json, and the trials.")
@options.overwrite
@options.as_json
def tune(source: Path | None, as_json: bool, **chosen: Any) -> None:
    """Choose a tracker's options and the score threshold on part of SOURCE, and report on the rest.

    Every third video is held out, or the second half of a single one. Options that are set, as in
    --tracker sort:min_hits=1, stay fixed. Repeat the command to resume, or to add trials.
    """
    from lbt_harness.storage.results import to_json
    from lbt_harness.studies.tuning import verb

    with options.quiet():
        result = verb.tune(source, progress=True, **options.given(chosen))
    if as_json:
        click.echo(to_json(result, 2))
    else:
        _show(result.record)
    click.echo(f"Ran {result.trials_run} trials. Saved in {chosen['out']}", err=True)


def _show(record: "TuneRecord") -> None:
    from lbt_harness.cli.tables import show_table

    validation = record.validation
    compared = [(_condition(each), each.default, each.tuned) for each in validation.conditions]
    if len(compared) > 1:
        compared.append(("mean", validation.default, validation.tuned))
    rows = []
    for name, default, tuned in compared:
        rows.append((name, "default", *(getattr(default, metric) for metric in SHOWN)))
        rows.append(("", "tuned", *(getattr(tuned, metric) for metric in SHOWN)))
    show_table(("Held out", "Setting", *SHOWN), rows, notes=_notes(record))

    words = ["--tracker", record.tracker]
    if record.threshold is not None:
        words += ["--threshold", str(record.threshold)]
    click.echo(f"\n{shlex.join(words)}")


def _notes(record: "TuneRecord") -> list[str]:
    metric = record.search.metric
    training = record.training
    notes = [
        f"Held out: {_frames(record.validation.conditions)}.",
        f"Chosen on: {_frames(training.conditions)}. There, {record.search.trials} trials took {metric} from "
        f"{training.default:.1f} to {training.tuned:.1f}.",
    ]
    notes += [f"Tracker: {remark}." for remark in record.remarks]
    if getattr(record.validation.tuned, metric) < getattr(record.validation.default, metric):
        notes.append("The default does better on the held-out frames, so this setting may suit only those it saw.")
    for fitted in record.validation.fitted:
        notes.append(f"The defaults of {fitted.name} were fitted on {', '.join(fitted.sequences)}, which favours them.")
    return notes


def _condition(condition: "ConditionRecord") -> str:
    parts = [Path(condition.source).name, condition.detector]
    if condition.lbt:
        parts.append(condition.lbt)
    if condition.fps:
        parts.append(f"{condition.fps:g} fps")
    if condition.stride:
        parts.append(f"stride {condition.stride}")
    return ", ".join(parts)


def _frames(conditions: "Sequence[ConditionRecord]") -> str:
    from lbt_harness.report.wording import footage, listed

    names = dict.fromkeys(name for each in conditions for name in each.sequences)
    return footage(listed(names), conditions[0].split, conditions[0].frames)
