from typing import Any

import click

from lbt_harness.cli import options
from lbt_harness.setup.options import Pace, RunOptions


@click.command()
@click.argument("source", required=False)
@options.flags(RunOptions, Pace)
@click.option("--render", is_flag=True, help="Write an annotated video of each sequence.")
@click.option("--render-errors", is_flag=True, help="The same, with misses, false positives and id switches.")
@click.option(
    "--render-without", multiple=True, metavar="PARTS", help="The same, without any of labels,classes,trails,key."
)
@click.option(
    "--out", type=options.PATH, metavar="DIR", help="Save here. Videos and unscored runs default to runs/NAME."
)
@options.overwrite
@options.as_json
def run(source: str | None, as_json: bool, **chosen: Any) -> None:
    """Track SOURCE, and score it if it has ground truth.

    SOURCE is a data set folder, one sequence, a video or a folder of images. Without it, a generated scene runs.
    With --live it may also be a camera's number, or an RTSP or HTTP URL.
    A component is NAME or NAME:key=value,key=value. `lbt-harness plugins` lists them.
    """
    from lbt_harness.cli.tables import show_result
    from lbt_harness.verbs import running

    with options.quiet():
        result = running.run(source, progress=True, keep_unscored=True, **options.given(chosen))
    show_result(result, as_json)
    if result.out:
        click.echo(f"Saved in {result.out}", err=True)
