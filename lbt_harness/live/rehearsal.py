"""Everything that a first call loads or compiles, done before the first live frame."""

from contextlib import suppress

import numpy as np

from lbt_harness.contracts import Array, Detections, Detector, Frame, Observation
from lbt_harness.errors import HarnessError
from lbt_harness.pipeline.background import Background
from lbt_harness.pipeline.loop import Pipeline
from lbt_harness.setup.settings import Lbt, Recipe

OBJECTS = (3, 3, 3, 2, 0, 3)
"""In each detected frame of the rehearsal, so that tracks are started, confirmed, rescued, missed and found."""
NETWORK_CALLS = 2
"""A joint tracker rehearses on its own detections, which are slow."""
PERIOD = 3
NOMINAL_SIZE = (640, 480)


def rehearse(pipeline: Pipeline, image: Array | None) -> None:
    """The run's own perception sees `image` once. Then a pipeline that is thrown away tracks made-up boxes."""
    background = pipeline.late
    assert isinstance(background, Background)
    sequence = pipeline.context.sequence
    first = sequence.start if sequence else 0
    example = background.wait_for(lambda: background.observe(Frame(first, 0.0, image)))
    background.call.dropped.clear()

    real = pipeline.recipe
    changes: dict[str, object] = {"live": False, "threshold": None, "lbt": Lbt(d=PERIOD - 1, delay=PERIOD)}
    detections = NETWORK_CALLS
    if pipeline.perception.choice is not real.tracker:
        changes["detector"] = _made_up(pipeline, example)
        detections = len(OBJECTS)
    recipe = Recipe(real.registry, real.settings.model_copy(update=changes))
    recipe.shared = real.shared
    with suppress(HarnessError):  # A plugin may object to made-up boxes. If it objects to real ones, the run says so.
        understudy = Pipeline(recipe, sequence, pipeline.context.fps)
        for step in range(detections * PERIOD + 2):
            understudy.step(Frame(first + step, step / pipeline.context.fps, image))


def _made_up(pipeline: Pipeline, example: Observation) -> type[Detector]:
    """A detector with the needs and the cues of the pipeline's own, so that the same embedders join it."""
    capabilities = pipeline.perception.stages[0].capabilities
    cues = {name: cue for name, cue in example.detections.cues.items() if name in capabilities.supplies}
    frame_cues = {name: cue for name, cue in example.cues.items() if name in capabilities.supplies}
    counts = iter(OBJECTS)

    class MadeUp(Detector):
        needs = capabilities.needs
        supplies = capabilities.supplies
        stateful = True

        def observe_frames(self, frames: list[Frame]) -> list[Observation]:
            (frame,) = frames
            count = next(counts)
            size = NOMINAL_SIZE if frame.image is None else frame.image.shape[1::-1]
            boxes = np.array([0.1, 0.3, 0.25, 0.7]) + np.arange(count)[:, None] * [0.3, 0, 0.3, 0]
            own_cues = {name: np.ones((count, *cue.shape[1:]), cue.dtype) for name, cue in cues.items()}
            detections = Detections.of(boxes * np.tile(size, 2), np.full(count, 0.9), None, **own_cues)
            return [Observation.of(frame, detections, **frame_cues)]

    return MadeUp
