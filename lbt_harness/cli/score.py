from pathlib import Path
from typing import Any

import click

from lbt_harness.cli import options


@click.command()
@click.argument("ground_truth", type=options.PATH)
@click.argument("results", type=options.PATH)
@options.data
@options.sampling
@click.option("--first-frame", type=click.IntRange(0, 1), help="The number of the results' first frame. Default: 1.")
@options.plugin
@options.as_json
def score(ground_truth: Path, results: Path, as_json: bool, **chosen: Any) -> None:
    """Score RESULTS from any tool with TrackEval.

    GROUND_TRUTH is a data set folder, one sequence or one file. RESULTS is a MOTChallenge file, or a folder with one
    for each sequence. With --fps or --stride, both are cut to the same frames.
    """
    from lbt_harness import scoring
    from lbt_harness.cli.tables import show_result

    with options.quiet():
        result = scoring.score(ground_truth, results, progress=True, **options.given(chosen))
    show_result(result, as_json)
