"""What a table must say of itself if it is pasted elsewhere."""

from collections.abc import Iterable, Iterator

from lbt_harness.report.grouping import grouped, varying
from lbt_harness.report.results import Results
from lbt_harness.report.rows import RESCUE, Row
from lbt_harness.report.wording import counted, footage, in_mode, listed, named, named_at
from lbt_harness.storage.records.study import OFFLINE, ONLINE, StudyRecord

RATE_TOLERANCE = 0.05
"""Frames a second. If a rate that was achieved is further from the one asked for, the caption gives it."""
MOST_NAMES = 4
OVER_PHASES = "With ±: the mean and the standard deviation over the phases of the stride."


def caption(results: Results, rows: list[Row], *explanations: str) -> list[str]:
    """The data and the conditions, then the table's own `explanations`, and then what limits its figures."""
    achieved = {row.axes.fps: row.achieved_fps for row in rows if row.pooled}
    sentences = [_scope(results, rows), *frames_used(results.study), *explanations]
    sentences += [*modes_explained(row.axes.mode for row in rows), *_controls(rows), *_reference(rows)]
    sentences += [*missed_rates(achieved), *_trackers(rows)]
    sentences += [*_tuning(results), *fitted_defaults(results)]
    return list(dict.fromkeys(sentences))


def _scope(results: Results, rows: list[Row]) -> str:
    """The conditions that all `rows` share, which the table therefore does not show."""
    sequences = results.bootstrap.sequences
    if len(sequences) == 1:
        parts = [f"On {sequences[0]}"]
    elif rows[0].pooled:
        parts = [f"Pooled over {len(sequences)} sequences of {results.source}"]
    else:
        parts = [f"On the sequences of {results.source} that finished"]
    positions = [row.position for row in rows]
    shared = {axis: value for axis, value in positions[0].items() if value and not varying(positions, [axis])}
    if "detector" in shared:
        parts.append(f"with {named_at(positions[0], 'detector')} detections")
    parts += [f"at {named(axis, shared[axis])}" for axis in ("fps", "stride", "d", "threshold") if axis in shared]
    localizers = {row.position["localizer"] for row in rows} - {None}
    if len(localizers) == 1:
        parts.append(f"with {localizers.pop()} between detections")
    if shared.get("mode", ONLINE) != ONLINE:
        parts.append(in_mode(rows[0].axes.mode))
    return ", ".join(parts) + "."


def frames_used(study: StudyRecord) -> Iterator[str]:
    for run in study.runs[:1]:  # All runs have the same.
        settings = run.request.settings
        if settings.split:
            yield f"Split: {settings.split}."
        if settings.frames:
            first, last = settings.frames
            yield f"Frames {first or 1} to {last or 'the last'}."


def _controls(rows: list[Row]) -> Iterator[str]:
    modes = {row.axes.mode for row in rows if row.axes.role == "control" and row.coasts}
    if modes - {OFFLINE}:
        yield "Coasting is the control: it has the motion model alone between detections."
    if OFFLINE in modes:
        yield "Interpolation is the control offline: it joins detections, and looks at no image."
    if any(row.position["d"] == RESCUE for row in rows):
        yield f"At {named('d', RESCUE)} every frame is detected, and the localizer stands in for missed detections."


def modes_explained(modes: Iterable[str]) -> Iterator[str]:
    distinct = set(modes)
    if OFFLINE in distinct:
        yield "Offline, LBT looks at later frames, and fills each gap from both ends."
    if distinct - {ONLINE, OFFLINE}:
        yield "With a delay, each detection arrives so many frames late."


def _reference(rows: list[Row]) -> Iterator[str]:
    if any(row.axes.role == "reference" for row in rows):
        yield "The reference is tracked at the full rate, and scored on the frames that each rate keeps."


def missed_rates(achieved: dict[float | None, float | None]) -> Iterator[str]:
    """`achieved` is by the rate that was asked for."""
    missed = [
        f"{rate:.3g} for {named('fps', asked)}"
        for asked, rate in achieved.items()
        if asked and rate and abs(rate - asked) > RATE_TOLERANCE
    ]
    if missed:
        yield f"The frames that were kept have a mean rate of {listed(missed)}."


def _trackers(rows: list[Row]) -> Iterator[str]:
    """Offline LBT is left out, since its runs are marked and ranked apart."""
    always_offline = []
    ranked_as_online = [row for row in rows if row.axes.mode != OFFLINE]
    for tracker, of_tracker in grouped(ranked_as_online, lambda row: row.axes.tracker).items():
        steps = dict.fromkeys(row.offline for row in of_tracker if row.offline)
        if all(row.offline for row in of_tracker):
            always_offline.append(tracker)
        elif steps:
            yield f"Some runs of {tracker} are offline ({listed(steps)}): they look at later frames."
    if len(always_offline) == 1:
        yield f"{always_offline[0]} is offline: it looks at later frames."
    elif always_offline:
        yield f"{listed(always_offline)} are offline: they look at later frames."
    for row in rows:
        if row.remark:
            yield f"{row.axes.tracker}: {row.remark}."


def _tuning(results: Results) -> Iterator[str]:
    """A tracker that has nothing to search has one trial."""
    searches = [run.request.tuned for run in results.study.runs if run.request.tuned]
    if not searches:
        return
    tuned = max(searches, key=lambda search: search.trials)
    names = listed(tuned.sequences) if len(tuned.sequences) <= MOST_NAMES else counted(len(tuned.sequences), "sequence")
    chosen_on = footage(names, tuned.split, tuned.frames)
    budget = counted(tuned.trials, "trial")
    yield f"Each run was tuned for {tuned.metric} with {budget} on {chosen_on}, which these figures leave out."
    held_out = results.bootstrap.sequences
    if held_out != tuned.sequences and 1 < len(held_out) <= MOST_NAMES:  # The scope names a single one.
        yield f"They are of {listed(held_out)}."
    if untuned := dict.fromkeys(search.label for search in searches if search.trials < tuned.trials):
        yield f"There was nothing to tune in some or all runs of {listed(untuned)}."


def fitted_defaults(results: Results) -> Iterator[str]:
    total = len(results.bootstrap.sequences)
    for fitted in results.study.fitted:
        count = len(fitted.sequences)
        if count <= MOST_NAMES:
            sequences = listed(fitted.sequences)
        elif count >= total:
            sequences = f"all {count} sequences"
        else:
            sequences = f"{count} of the {counted(total, 'sequence')}"
        yield f"The defaults of {fitted.name} were fitted on {sequences}, so those figures are not held out."
