from pathlib import Path
from typing import Any

import click

from lbt_harness.cli import options
from lbt_harness.setup.options import StudyOptions

MOST_FAILURES = 10


@click.command()
@click.argument("source", required=False, type=options.PATH)
@click.option(
    "--file", type=options.PATH, metavar="TOML", help="A study file. Flags override it. SOURCE may be one too."
)
@options.flags(StudyOptions)
@click.option(
    "--jobs", type=int, metavar="N", help="Processes. Default: 1 if images are read, and otherwise one a core."
)
@options.scheduler
@click.option(
    "--out", required=True, type=options.PATH, metavar="DIR", help="For cells, tables, figures and report.html."
)
@options.overwrite
@options.as_json
def study(source: Path | None, as_json: bool, **chosen: Any) -> None:
    """Run a grid of trackers, detectors, localizers, d and frame rates on SOURCE, and write a report.

    Without ground truth, it measures the cost of each setting and its agreement with the densest run.

    Repeat the command to resume, or widen the grid: only new cells run.
    """
    from lbt_harness import studies
    from lbt_harness.cli.report import show_report
    from lbt_harness.storage.results import to_json

    with options.quiet():
        result = studies.study(source, progress=True, **options.given(chosen))
    if as_json:
        click.echo(to_json(result, 2))
    else:
        show_report(result.record)
    click.echo(f"Ran {result.cells_run} cells. The report is {chosen['out'] / 'report.html'}", err=True)
    if failures := result.record.failures:
        lines = dict.fromkeys(f"Failed: {each.tracker} on {each.sequence}: {each.error}" for each in failures)
        for line in list(lines)[:MOST_FAILURES]:
            click.echo(line, err=True)
        raise click.ClickException(f"{len(failures)} cells failed; their tracebacks are in {chosen['out'] / 'logs'}")
