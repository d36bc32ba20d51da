"""`--render`: an annotated H.264 video. It is a second pass, so it shows offline steps and costs no tracking time."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from lbt_harness.contracts import Sequence, Truth
from lbt_harness.files import atomic
from lbt_harness.pipeline.reading import read_frames
from lbt_harness.pipeline.tracked import Tracked
from lbt_harness.render.drawing import Painter
from lbt_harness.render.encoder import encoding, with_even_sides
from lbt_harness.render.mistakes import Mistakes
from lbt_harness.scoring.naming import reported_names
from lbt_harness.setup.sampling import NOMINAL_FPS
from lbt_harness.support.progress import progress_bar


def render_video(
    path: Path, sequence: Sequence, tracked: Tracked, truth: Truth | None, without: Collection[str], progress: bool
) -> None:
    """Frames keep their real timestamps. With `truth`, mistakes are marked. `without` are parts to leave out."""
    sample = tracked.sample
    painter = Painter(_class_names(tracked), marks_mistakes=truth is not None, without=without)
    mistakes = Mistakes(truth, tracked.table, sample.indices) if truth else None
    with (
        atomic(path) as draft,
        encoding(draft, sample.fps or NOMINAL_FPS, "+faststart", {"preset": "veryfast", "crf": "22"}) as encoder,
        progress_bar(f"Rendering {sequence.name}", len(sample.indices), progress) as report,
    ):
        for done, frame in enumerate(read_frames(sequence, sample, 1), 1):
            image = with_even_sides(frame.pixels)
            marks = mistakes.at(frame.index) if mistakes else {}
            painter.draw(image, frame, tracked.table.tracks(frame.index), marks)
            encoder.add(image, frame.time)
            report(done)


def _class_names(tracked: Tracked) -> dict[int, str]:
    """Classes are named only if the tracks have several."""
    if len(np.unique(tracked.table.classes)) <= 1:
        return {}
    return reported_names(tracked.record, tracked.settings.class_map)
