from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lbt_harness.cli import options
from lbt_harness.setup.options import Data, Fit, Rate, Timeline

if TYPE_CHECKING:
    from lbt_harness.inspection.record import InspectRecord


@click.command()
@click.argument("run")
@click.argument("other", metavar="[OTHER_RUN]", required=False)
@click.option("--out", required=True, type=options.PATH, metavar="PAGE.html", help="events.csv is written beside it.")
@click.option("--source", type=options.PATH, metavar="PATH", help="The footage or data set, if the run's has moved.")
@click.option("--only-class", metavar="NAME", help="Show one class, as it is scored by itself.")
@click.option("--long-miss", type=float, metavar="SECONDS", help="A miss is long from this on. Default: 0.5.")
@click.option("--max-images", type=int, metavar="N", help="0 draws the boxes alone. Default: 6000.")
@options.flags(Data, Rate, Timeline)
@options.results_layout
@options.flags(Fit)
@options.plugin
@options.overwrite
@options.as_json
def inspect(run: str, other: str | None, out: Path, as_json: bool, **chosen: Any) -> None:
    """Write a page that shows where RUN fails, or where two runs differ, and events.csv.

    RUN is the folder of a saved run; one of a study's runs, as STUDY:tracker=sort,fps=5; or results from any tool,
    with --ground-truth and the options of score.
    """
    from lbt_harness import inspection
    from lbt_harness.storage.results import to_json

    with options.quiet():
        result = inspection.inspect(run, other, out=out, progress=True, **options.given(chosen))
    if as_json:
        click.echo(to_json(result, indent=2))
    else:
        _show(result.record)
    click.echo(f"Saved {result.record.page} and {result.record.events}", err=True)


def _show(record: "InspectRecord") -> None:
    from lbt_harness.cli.tables import show_table
    from lbt_harness.report.rows import Value

    rows: list[list[Value]] = []
    for run in record.runs:
        figures = run.combined
        counts = [figures.IDSW, figures.Frag, figures.FP, figures.FN]
        rows.append([run.name, figures.HOTA, *counts, run.events["long_miss"], run.events["false_track"]])
    header = ["Run", "HOTA", "IDSW", "Frag", "FP", "FN", "Long misses", "False tracks"]
    show_table(header, rows, notes=record.notes)
