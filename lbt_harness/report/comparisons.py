"""The comparisons that `results.json` holds."""

from lbt_harness.report.contests import label_of, pairs
from lbt_harness.report.differences import Bootstrap
from lbt_harness.report.rows import MAIN_METRICS, Row, over_phases
from lbt_harness.storage.records.study import Baseline, Comparison


def comparisons(rows: list[Row], baseline: Baseline | None = None) -> list[Comparison]:
    """`rows` has one for each run, phase and sequence. One video gives no interval, and so none unless asked for."""
    bootstrap = Bootstrap(rows)
    if len(bootstrap.videos) < 2 and not baseline:
        return []
    found = []
    for pair in pairs(over_phases(row for row in rows if row.pooled), baseline):
        for metric in MAIN_METRICS:
            difference = bootstrap.difference(pair.row, pair.against, metric)
            low, high = difference.interval or (None, None)
            comparison = Comparison(
                axes=pair.row.axes,
                against=label_of(pair.against, baseline.kind if baseline else "tracker"),
                metric=metric,
                difference=difference.value,
                low=low,
                high=high,
                sequences=len(bootstrap.sequences),
                videos=len(bootstrap.videos),
            )
            found.append(comparison)
    return found
