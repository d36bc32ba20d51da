"""`--render`: an annotated H.264 video. It is a second pass, so it shows offline steps and costs no tracking time."""

from collections.abc import Collection
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from lbt_harness.contracts import Array, Sequence, Truth
from lbt_harness.files import atomic
from lbt_harness.pipeline.reading import read_frames
from lbt_harness.pipeline.tracked import Tracked
from lbt_harness.render.drawing import Painter
from lbt_harness.render.mistakes import Mistakes
from lbt_harness.scoring.naming import reported_names
from lbt_harness.support.progress import progress_bar

TICK = Fraction(1, 90_000)


def render_video(
    path: Path, sequence: Sequence, tracked: Tracked, truth: Truth | None, without: Collection[str], progress: bool
) -> None:
    """Frames keep their real timestamps. With `truth`, mistakes are marked. `without` are parts to leave out."""
    sample = tracked.sample
    painter = Painter(_class_names(tracked), marks_mistakes=truth is not None, without=without)
    mistakes = Mistakes(truth, tracked.table, sample.indices) if truth else None
    rate = Fraction(sample.fps or 30).limit_denominator(1001)
    with (
        atomic(path) as draft,
        av.open(str(draft.absolute()), "w", "mp4", container_options={"movflags": "+faststart"}) as container,
        progress_bar(f"Rendering {sequence.name}", len(sample.indices), progress) as report,
    ):
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "22"})
        stream.codec_context.time_base = TICK
        stream.pix_fmt = "yuv420p"
        for done, frame in enumerate(read_frames(sequence, sample, 1), 1):
            image = _with_even_sides(frame.pixels)
            marks = mistakes.at(frame.index) if mistakes else {}
            painter.draw(image, frame, tracked.table.tracks(frame.index), marks)
            if done == 1:
                stream.height, stream.width = image.shape[:2]
            picture = av.VideoFrame.from_ndarray(image, "bgr24")
            picture.pts = round((frame.time - sample.times[0]) / TICK)
            picture.time_base = TICK
            container.mux(stream.encode(picture))
            report(done)
        container.mux(stream.encode())


def _class_names(tracked: Tracked) -> dict[int, str]:
    """Classes are named only if the tracks have several."""
    if len(np.unique(tracked.table.classes)) <= 1:
        return {}
    return reported_names(tracked.record, tracked.settings.class_map)


def _with_even_sides(image: Array) -> Array:
    """A copy, padded as H.264 needs."""
    height, width = image.shape[:2]
    return cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
