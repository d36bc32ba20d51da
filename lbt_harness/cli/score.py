from pathlib import Path
from typing import Any

import click

from lbt_harness.cli import options
from lbt_harness.setup.options import Data, Fit, Rate, Timeline


@click.command()
@click.argument("source", metavar="GROUND_TRUTH", type=options.PATH)
@click.argument("results", type=options.PATH)
@options.flags(Data, Rate, Timeline)
@options.results_layout
@options.flags(Fit)
@options.plugin
@options.as_json
def score(source: Path, results: Path, as_json: bool, **chosen: Any) -> None:
    """Score RESULTS from any tool with TrackEval.

    GROUND_TRUTH is a data set folder, one sequence or one file; with --ground-truth, it is the footage. RESULTS is a
    file of tracks, a folder with one for each sequence, or a folder from Ultralytics. With --fps or --stride, both are
    cut to the same frames. A saved run is scored on the frames that it tracked.
    """
    from lbt_harness.cli.tables import show_result
    from lbt_harness.verbs import scoring

    with options.quiet():
        result = scoring.score(source, results, progress=True, **options.given(chosen))
    show_result(result, as_json)
