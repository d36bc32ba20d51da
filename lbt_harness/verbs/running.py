"""`run`: track a source, score it if it has ground truth, and save the result."""

import logging
import signal
from collections.abc import Iterable
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from lbt_harness.contracts import Sequence, Truth
from lbt_harness.errors import UsageError, suggest
from lbt_harness.formats.tidy import NamedTracks
from lbt_harness.live.stopping import handled_by
from lbt_harness.pipeline.sequences import track_sequence
from lbt_harness.pipeline.tracked import Tracked
from lbt_harness.scoring.naming import reported_names
from lbt_harness.setup.address import Address
from lbt_harness.setup.cameras import camera_sequence
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.settings import Recipe, Settings
from lbt_harness.setup.sources import load_truth, open_source
from lbt_harness.storage import outputs
from lbt_harness.storage.records.run import Request, RunRecord
from lbt_harness.storage.results import RunResult
from lbt_harness.storage.run_folder import RunFolder, video_name
from lbt_harness.verbs.outcomes import assemble, describe_camera_request, describe_request, outcome_of

OPTIONAL_PARTS = ("labels", "classes", "trails", "key")
"""What a video can do without."""


def run(
    source: str | PathLike[str] | int | None = None,
    *,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    render: bool = False,
    render_errors: bool = False,
    render_without: str | Iterable[str] = (),
    keep_unscored: bool = False,
    progress: bool = False,
    **options: Any,
) -> RunResult:
    """Track a data set, a sequence, a video or a folder of images; without `source`, the generated scene.

    With `live=True` it is played at its own pace, and may be a camera's number or a URL.

    `options` are those of `lbt-harness run`, such as `tracker="kiou", lbt="d=3", fps=5`. Files are written if `out` is
    given. Without it they go to a new folder under `runs` for `render`, and for `keep_unscored` if nothing was scored.
    """
    settings = Settings.parse(options, "run")
    left_out = _parts_of_a_video(render_without)
    render = render or render_errors or bool(left_out)
    recipe = Recipe(Registry(settings.plugin), settings)
    if address := Address.of(source):
        sequences = [camera_sequence(address, settings)]
        request = describe_camera_request(recipe, address)
        title = address.name
    else:
        path = None if source is None else Path(cast("str | PathLike[str]", source))
        if path is None and not settings.dataset:
            path = settings.ground_truth or _stored_detections(recipe)
        dataset, sequences = open_source(
            recipe.registry, path, settings.dataset, settings.sequence, settings.ground_truth
        )
        request = describe_request(recipe, dataset, path, sequences[0])
        title = path.resolve().stem if path else dataset.entry.name
    truths = {sequence.name: load_truth(sequence) for sequence in sequences}
    if render:
        _require_images(sequences)
    if render_errors and not all(truths.values()):
        raise UsageError("--render-errors needs ground truth; use --render")

    with ExitStack() as claim:
        if settings.live:  # While models load or a video is rendered, SIGTERM too leaves no lock and no draft.
            claim.enter_context(handled_by(signal.default_int_handler))
        if out is not None:
            recipe.folder = claim.enter_context(outputs.claimed_folder(Path(out)))
        elif render or (keep_unscored and not any(truths.values())):
            recipe.folder = claim.enter_context(outputs.fresh_folder(title))
        folder = None
        if recipe.folder:
            inputs = _plugin_inputs(recipe, sequences[0])
            folder = RunFolder(recipe.folder, request, sequences, inputs, render, overwrite)

        if settings.live:
            from lbt_harness.verbs.live import LiveRun

            live = LiveRun(recipe, request, folder, progress)
            live.track(sequences, truths, video_without=left_out if render and address else None)
            record, tracked, tracks = live.record, live.tracked, live.tracks
        else:
            record, tracked = _track_all(recipe, request, sequences, truths, progress)
            tracks = [_named_tracks(name, each) for name, each in tracked.items()]
            if folder:
                record = folder.save(record, tracks)

        if folder and render and not address:
            from lbt_harness.render.video import render_video

            for sequence in sequences[: len(tracked)]:  # A live run may have been ended early.
                name = sequence.name
                truth = truths[name] if render_errors else None
                try:
                    render_video(folder.out / video_name(name), sequence, tracked[name], truth, left_out, progress)
                except KeyboardInterrupt:
                    logging.getLogger(__name__).warning("The tracks are saved in %s, without this video.", folder.out)
                    raise
                record = folder.add_video(record, name)

    return RunResult(record, tracks, recipe.folder)


def _track_all(
    recipe: Recipe, request: Request, sequences: list[Sequence], truths: dict[str, Truth | None], progress: bool
) -> tuple[RunRecord, dict[str, Tracked]]:
    tracked = {}
    outcomes = {}
    for sequence in sequences:  # Each is scored at once, so that labels that do not fit stop the run early.
        name = sequence.name
        tracked[name] = track_sequence(recipe, sequence, progress)
        outcomes[name] = outcome_of(sequence, truths[name], tracked[name], tracked[name].sample.indices)
    return assemble(request, outcomes), tracked


def _parts_of_a_video(names: str | Iterable[str]) -> set[str]:
    """From a list, or from names with commas between them."""
    text = names if isinstance(names, str) else ",".join(names)
    parts = set(text.replace(",", " ").lower().split())
    if unknown := sorted(parts.difference(OPTIONAL_PARTS)):
        raise UsageError(f"--render-without knows no '{unknown[0]}'; {suggest(unknown[0], OPTIONAL_PARTS)}")
    return parts


def _stored_detections(recipe: Recipe) -> Path | None:
    """What the named detector replays. It is the source if the user gives none."""
    if not recipe.settings.detector:
        return None
    choice = recipe.detector(None)
    plugin = choice.entry.plugin
    inputs = plugin.inputs(choice.options) if plugin.replayed else []
    return inputs[0] if inputs else None


def _plugin_inputs(recipe: Recipe, sequence: Sequence) -> list[Path]:
    """Stored results and detections, which an earlier run may have written."""
    choices = [recipe.tracker, recipe.detector(sequence)]
    return [path for choice in choices for path in choice.entry.plugin.inputs(choice.options)]


def _named_tracks(name: str, tracked: Tracked) -> NamedTracks:
    sample = tracked.sample
    times = np.interp(tracked.table.frames, sample.indices, sample.times)  # An offline step may fill in other frames.
    return NamedTracks(name, tracked.table, times, reported_names(tracked.record, tracked.settings.class_map))


def _require_images(sequences: list[Sequence]) -> None:
    for sequence in sequences:
        if not sequence.has_images:
            raise UsageError(f"--render needs images, and {sequence.name} has none")
