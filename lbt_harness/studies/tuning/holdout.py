"""Divides the data into the frames that a setting is chosen on, and those that it is reported on."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from lbt_harness.contracts import Sequence
from lbt_harness.errors import UsageError
from lbt_harness.setup.sources import matching
from lbt_harness.studies.grid import Grid

ONE_IN = 3
"""By default, one video in so many is held out."""


@dataclass(frozen=True)
class Division:
    """A source is absent from a side on which it has no sequence."""

    training: list[Grid]
    held_out: list[Grid]


def divided(grids: list[Grid], patterns: Collection[str]) -> Division:
    """`grids` has one for each source. A video is on one side in all of them, with all of its copies."""
    if any(grid.plan.split for grid in grids):
        if patterns or not all(grid.plan.split for grid in grids):
            raise UsageError("--split holds out the second half of every sequence; give it for all, or use --hold-out")
        return _by_split(grids)
    sequences = [sequence for grid in grids for sequence in grid.sequences.values()]
    videos = list(dict.fromkeys(map(_video, sequences)))
    if patterns:
        held_out = _named(patterns, sequences)
        if len(held_out) == len(videos):
            raise UsageError("--hold-out leaves no video to tune on; name fewer, or use --split")
        return _by_video(grids, held_out)
    if len(videos) == 1:
        return _by_halves(grids)
    return _by_video(grids, videos[ONE_IN - 1 :: ONE_IN] or videos[-1:])


def _video(sequence: Sequence) -> str:
    return sequence.video or sequence.name


def _named(patterns: Collection[str], sequences: list[Sequence]) -> set[str]:
    """The videos that the globs match, by their own names or by a copy's."""
    video_by_name = {name: _video(each) for each in sequences for name in (_video(each), each.name)}
    try:
        return {video_by_name[name] for pattern in patterns for name in matching(pattern, video_by_name)}
    except UsageError as error:
        raise UsageError(f"--hold-out: {error}") from None


def _by_video(grids: list[Grid], held_out: Collection[str]) -> Division:
    division = Division([], [])
    for grid in grids:
        held_names = [name for name, sequence in grid.sequences.items() if _video(sequence) in held_out]
        other_names = [name for name in grid.sequences if name not in held_names]
        if other_names:
            division.training.append(grid.part(other_names))
        if held_names:
            division.held_out.append(grid.part(held_names))
    return division


def _by_split(grids: list[Grid]) -> Division:
    return Division(
        training=[grid.part(grid.sequences, split="train-half") for grid in grids],
        held_out=[grid.part(grid.sequences, split="val-half") for grid in grids],
    )


def _by_halves(grids: list[Grid]) -> Division:
    """Of the one video: as `--split` cuts it, unless only a part is tracked or labelled. Then that part is halved."""
    grid = grids[0]
    name, sequence = next(iter(grid.sequences.items()))
    span = grid.runs[0].settings.span(sequence)
    frames = np.unique(grid.truths[name].scored().frames)
    labelled = frames[(frames >= span.start) & (frames < span.stop)]
    if len(labelled) < 2:
        raise UsageError(f"{name} has too few labelled frames to hold some out")

    is_whole = not sequence.split and not any(each.plan.frames for each in grids)
    if is_whole and labelled[0] < sequence.half("val-half").start <= labelled[-1]:
        return _by_split(grids)
    first_held_out = int(labelled[len(labelled) // 2]) + 1  # As `--frames` counts, from 1.
    return Division(
        training=[each.part(each.sequences, frames=(span.start + 1, first_held_out - 1)) for each in grids],
        held_out=[each.part(each.sequences, frames=(first_held_out, span.stop)) for each in grids],
    )
