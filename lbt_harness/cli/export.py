from pathlib import Path
from typing import Any

import click

from lbt_harness.cli import options


@click.command()
@click.argument("folders", nargs=-1, required=True, type=options.PATH, metavar="FOLDER...")
@click.option(
    "--format",
    type=click.Choice(["motchallenge", "detrac", "kitti", "bdd100k", "visdrone", "uavdt"]),
    help="Default: that of KITTI, BDD100K, VisDrone or UAVDT for runs on them, and otherwise motchallenge.",
)
@click.option("--out", required=True, type=options.PATH, metavar="ZIP")
@click.option("--private", is_flag=True, help="The detections are your own, so one result serves MOT17's three copies.")
@click.option("--source", type=options.PATH, metavar="PATH", help="UA-DETRAC's labels, if they moved after the run.")
@click.option("--anyway", is_flag=True, help="Pack the tracks even if the benchmark's server would not take them.")
@options.overwrite
def export(folders: tuple[Path, ...], **chosen: Any) -> None:
    """Pack saved runs or studies for a benchmark's server. Several, such as train and test, go into one zip."""
    from lbt_harness import exporting

    exporting.export(*folders, **options.given(chosen))
    click.echo(f"Saved {chosen['out']}", err=True)
