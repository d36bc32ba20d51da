from pathlib import Path
from typing import Any

import click

from lbt_harness.cli import options


@click.command()
@click.argument("folder", type=options.PATH)
@click.option("--format", type=click.Choice(["motchallenge", "detrac"]), help="Default: motchallenge.")
@click.option("--out", required=True, type=options.PATH, metavar="ZIP")
@options.overwrite
def export(folder: Path, **chosen: Any) -> None:
    """Pack the tracks of a saved run or study for a benchmark's server."""
    from lbt_harness import exporting

    exporting.export(folder, **options.given(chosen))
    click.echo(f"Saved {chosen['out']}", err=True)
