"""What to tell the user of runs that cover less than their source."""

from collections.abc import Iterator

from lbt_harness.errors import first_few
from lbt_harness.exporting.saved import SavedFolder, SavedRun
from lbt_harness.exporting.servers import server_for
from lbt_harness.storage.records.study import OFFLINE


def shortfalls(folder: SavedFolder) -> Iterator[str]:
    yield from _untracked_frames(folder)
    if any(run.axes.mode == OFFLINE for run in folder.runs):
        yield f"{folder.path} holds tracks of offline LBT, which looks at later frames; do not submit them as online."
    if folder.failures:
        yield (
            f"{folder.path} is partial: the zip lacks the cells that failed ({first_few(folder.failures)}). "
            "Repeat the study to run them again."
        )
    names = {sequence.name for run in folder.runs for sequence in run.sequences}
    if folder.chose_sequences and server_for(names) is None:  # For a known server, what is missing is named.
        yield f"{folder.path} holds only the sequences that --sequence chose: {first_few(sorted(names))}."


def _untracked_frames(folder: SavedFolder) -> Iterator[str]:
    partial = [run for run in folder.runs if _skips_frames(run)]
    if not partial:
        return
    options = first_few(f"--{option}" for run in partial for option in run.sampling)
    if len(folder.runs) > 1:
        extent = f"{len(partial)} of its {len(folder.runs)} runs tracked only some of the frames"
    else:
        tracked = sum(each.tracked_frames for each in partial[0].sequences)
        length = sum(each.length for each in partial[0].sequences)
        extent = f"it tracked only {tracked:,} of {length:,} frames"
    yield (
        f"{folder.path} is thinned or partial ({options}): {extent}. A benchmark scores every frame, and would count "
        "all objects in the others as missed."
    )


def _skips_frames(run: SavedRun) -> bool:
    return bool(run.sampling) and any(each.tracked_frames < each.length for each in run.sequences)


def mixed_trackers(folders: list[SavedFolder]) -> Iterator[str]:
    """Train and test are packed together on the understanding that one tracker made both."""
    trackers = [{run.axes.tracker for run in folder.runs} for folder in folders]
    if any(each != trackers[0] for each in trackers):
        yield f"The folders hold the results of different trackers: {first_few(sorted(set().union(*trackers)))}."
