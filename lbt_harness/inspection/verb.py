"""`inspect`: from one run or two to the page and `events.csv`."""

from pathlib import Path
from typing import Any

from lbt_harness.digests import digest
from lbt_harness.inspection.destination import claimed
from lbt_harness.inspection.options import InspectOptions
from lbt_harness.inspection.record import InspectRecord
from lbt_harness.inspection.runs import Given, Run, open_runs
from lbt_harness.inspection.sources import open_scenes
from lbt_harness.storage.results import Result, to_json
from lbt_harness.support.progress import progress_bar


def inspect(
    run: Given,
    other: Given | None = None,
    *,
    out: Given,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> Result[InspectRecord]:
    """Write a page that shows where a run fails, or where two differ, and `events.csv` beside it.

    A run is the folder of a saved run, `STUDY:tracker=sort,fps=5` for one of a study, or results from another tool.
    `options` are those of `lbt-harness inspect`, such as `ground_truth=PATH`, `only_class="car"` or `fps=5`.
    """
    chosen = InspectOptions.parse(options, "inspect")
    runs = open_runs(run, other)
    scenes, notes = open_scenes(runs, chosen)
    with claimed(Path(out), _command(runs, chosen), overwrite) as destination:
        destination.require_own_page(file for scene in scenes for file in scene.files())
        # Late, so that bad input is refused at once.
        from lbt_harness.inspection.page import bounded_page
        from lbt_harness.inspection.survey import Survey

        survey = Survey(runs, chosen, notes)
        with progress_bar("Scoring", len(scenes), progress) as report:
            for done, scene in enumerate(scenes, 1):
                survey.add(scene)
                report(done)
        record = survey.record(destination.page, destination.events)
        events = survey.events_csv()
        destination.require_own_events(events)
        page, record = bounded_page(record, survey.chapters, destination.stamp(events), chosen.max_images, progress)
        destination.save(page, events)
    return Result(record)


def _command(runs: list[Run], options: InspectOptions) -> str:
    """The same for a command that is repeated, though its runs have been made again since."""
    named = [(run.path.resolve(), run.name) for run in runs]
    return digest(to_json([named, options.model_dump(exclude_defaults=True)]))
