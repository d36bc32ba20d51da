"""The folder of a tuning, under the rule for `--out`. Any search for one tracker on the same data is one command."""

import csv
import io
import json
from pathlib import Path

from lbt_harness.files import write_text
from lbt_harness.formats.spreadsheets import inert
from lbt_harness.setup.choice import Choice, parse_spec
from lbt_harness.storage import outputs
from lbt_harness.storage.records.tuning import TuneRecord
from lbt_harness.storage.results import to_json
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.tuning.search import Searched

RESULT = "tune.json"
TRIALS = "trials.csv"


def require_own_folder(out: Path, grids: list[Grid], tracker: Choice, overwrite: bool) -> None:
    inputs = (path for grid in grids for sequence in grid.sequences.values() for path in sequence.files())
    outputs.require_no_inputs([out / RESULT, out / TRIALS], inputs)
    if overwrite:
        return
    for name, what in (("run.json", "a run"), ("results.json", "a study")):
        if (out / name).exists():
            raise outputs.refusal(f"{out} holds {what}")
    earlier = _earlier(out)
    outputs.require_own(out, [RESULT, TRIALS], own=[RESULT, TRIALS] if earlier else [])
    if earlier is None:
        return
    earlier_tracker, _ = parse_spec(earlier.tracker)
    if earlier_tracker != tracker.entry.name:
        raise outputs.refusal(f"{out} holds a tuning of {earlier_tracker}")
    earlier_sources = {each.source for each in (*earlier.training.conditions, *earlier.validation.conditions)}
    sources = {str(grid.plan.source.resolve()) if grid.plan.source else grid.dataset.label for grid in grids}
    if sources.isdisjoint(earlier_sources):
        raise outputs.refusal(f"{out} holds a tuning on other data, {min(earlier_sources)}")


def save(out: Path, record: TuneRecord, searched: Searched) -> None:
    write_text(out / RESULT, to_json(record.to_dict(), 2) + "\n")
    write_text(out / TRIALS, _trials_csv(searched))


def _earlier(out: Path) -> TuneRecord | None:
    try:
        return TuneRecord.from_dict(json.loads((out / RESULT).read_bytes()))
    except (OSError, ValueError):
        return None


def _trials_csv(searched: Searched) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["trial", searched.record.metric, *searched.best.values, "error"])
    for number, trial in enumerate(searched.trials):
        cells = [number, trial.objective, *trial.values.values(), trial.error]
        writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in cells])
    return text.getvalue()
