"""`Stream`: the pipeline, one frame at a time, for a camera or for the caller's own detections."""

from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from copy import deepcopy
from functools import cached_property
from os import PathLike
from time import monotonic
from typing import Any, Self, SupportsFloat, cast

import numpy as np

from lbt_harness import limits
from lbt_harness.contracts import Array, Detections, Detector, Frame, Table, Tracks
from lbt_harness.errors import InputError, UsageError
from lbt_harness.formats.in_memory import DetectionsReader
from lbt_harness.formats.tidy import NamedTracks
from lbt_harness.pipeline.background import Background
from lbt_harness.pipeline.loop import Pipeline
from lbt_harness.setup.options import NOT_IN_A_STREAM
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sampling import NOMINAL_FPS
from lbt_harness.setup.settings import Recipe, Settings
from lbt_harness.support.priority import quick_switches


class Given(Detector):
    """The detections that were passed to `Stream.step`."""

    stateful = True

    @cached_property
    def waiting(self) -> dict[int, Detections]:
        """By frame. With `delay`, they are asked for some steps later."""
        return {}

    def detect(self, frames: list[Frame]) -> list[Detections]:
        return [self.waiting.pop(frame.index) for frame in frames]


class GivenWithImages(Given):
    """The same, where images come too, so that a tracker can use their appearance."""

    needs = frozenset({"images"})


class Stream:
    """Takes the options of `run` that make sense live. Nothing is cached, and nothing looks at later frames.

    `fps` is the rate at which frames will come. Frames without a `time` are taken to be 1 / fps apart or, without
    `fps`, are timed as they arrive. `class_names` names the class numbers of detections that are passed to `step`.

    Without a `detector`, the first step decides: with detections, the caller supplies them from then on; without, the
    default detector is loaded.

    With `live=True` the detector works in the background, and no step waits for it but the first, which loads it.
    """

    def __init__(
        self, fps: float | None = None, *, class_names: Mapping[int, str] | Iterable[str] = (), **options: Any
    ) -> None:
        if wrong := [name for name in NOT_IN_A_STREAM if name in options]:
            raise UsageError(f"a stream has no option '{wrong[0]}'")
        self._settings = Settings.parse({**options, "fps": fps, "cache": False}, "Stream")
        if self._settings.lbt.offline:
            raise UsageError("offline=true looks at later frames, which a stream has not seen; use run on a recording")
        self._recipe = Recipe(Registry(self._settings.plugin), self._settings)
        self._reader = DetectionsReader(class_names)
        self._pipeline: Pipeline | None = None
        self._given: Given | None = None
        if self._settings.detector:
            self._detecting()
        self._start = monotonic()
        self._last_time = -np.inf
        self._last_tracks = Tracks.of()
        self._frames = 0
        self._is_closed = False

    @property
    def class_names(self) -> Mapping[int, str]:
        """Of detections that are passed to `step`, the names that have come so far."""
        if self._given or (self._reader.class_names and not self._pipeline):
            return dict(self._reader.class_names)
        return {**self._detecting().perception.detector.class_names, **self._reader.class_names}

    @property
    def needs_detections(self) -> bool:
        """Whether the next frame is a detected one. Without LBT, every frame is."""
        between = self._pipeline.between if self._pipeline else None
        return between is None or between.schedule.due

    @property
    def table(self) -> dict[str, Array]:
        """The last step's tracks in the columns of `tracks.csv`, which `pandas.DataFrame` takes."""
        tracks = self._last_tracks
        table = Table.of(np.full(len(tracks), self._frames - 1), tracks)
        class_names = self.class_names if len(tracks) else {}
        return NamedTracks("stream", table, np.full(len(tracks), self._last_time), class_names).columns()

    def step(self, image: Array | None = None, time: float | None = None, *, detections: object = None) -> Tracks:
        """Track one BGR image, as OpenCV gives it, taken at `time` seconds.

        `detections` are this frame's, in any form that a detector function may return. None means that none were
        looked for, and an empty list that none were found. With them, the image may be left out if no plugin needs it.
        """
        where = f"frame {self._frames + 1}"
        if time is not None and (not isinstance(time, SupportsFloat) or np.ndim(time)):
            raise InputError(f"{where}: the time must be a number of seconds; pass boxes as detections=")
        if self._settings.live:
            return self._step_live(image, time, detections, where)
        if image is not None or (detections is None and not self._given):
            image = _checked_image(image, where)
        found = self._read(detections, where)
        pipeline = self._detecting() if found is None else self._taking_detections(has_images=image is not None)
        is_detected = self.needs_detections or found is not None
        if self._given and is_detected and found is None:
            raise InputError(f"{where} needs detections, as needs_detections says; pass [] if there are none")
        if image is None and (pipeline.decode_every == 1 or (pipeline.decode_every and is_detected)):
            raise InputError(f"{where} has no image, and {_why_images(pipeline)}")
        if self._settings.lbt.delay:  # They are used in a later step, when the caller may have refilled its arrays.
            image, found = deepcopy((image, found))
        frame = Frame(self._frames, self._checked_time(time, where), image)

        if self._given and found is not None:
            self._given.waiting[frame.index] = found
            if pipeline.between:  # Detections that come early are used too.
                pipeline.between.schedule.due = True
        tracks = pipeline.step(frame)
        pipeline.perception.passed.clear()
        return self._answered(frame, tracks)

    def watch(self, source: str | PathLike[str] | int) -> Generator[tuple[Frame, Tracks], None, None]:
        """Each answered frame of a camera, a URL or a file with its tracks, as `run --live` makes them.

        Frames that come while the caller is busy are dropped. The stream is closed when the loop is left.
        """
        from lbt_harness.live.loop import LiveLoop
        from lbt_harness.live.opening import only_sequence, open_live
        from lbt_harness.live.rehearsal import rehearse

        if not self._settings.live or self._frames or self._is_closed:
            raise UsageError("watch needs a new Stream(live=True)")
        with self, open_live(only_sequence(self._recipe, source), self._settings) as live_source:
            if self._pipeline is None or self._pipeline.context.fps != live_source.fps:
                self._end_background()
                self._pipeline = Pipeline(self._recipe, None, live_source.fps)
            rehearse(self._pipeline, live_source.preview)
            loop = LiveLoop(self._pipeline, live_source)
            with closing(loop.answers(should_stop=lambda: self._is_closed)) as answers:
                for frame, tracks in answers:
                    image = None if frame.image is None else frame.image.copy()  # The caller may draw on it.
                    yield Frame(frame.index, frame.time, image), self._answered(frame, tracks)

    def close(self) -> None:
        """A live stream waits for its detector's last frame, and takes no more."""
        self._is_closed = True
        self._end_background()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _end_background(self) -> None:
        if self._pipeline and isinstance(self._pipeline.late, Background):
            self._pipeline.late.close()

    def _step_live(self, given: Array | None, time: float | None, detections: object, where: str) -> Tracks:
        from lbt_harness.live.rehearsal import rehearse

        if detections is not None:
            raise UsageError("a live stream runs its own detector; give it yours as a function, with detector=")
        if self._is_closed:
            raise UsageError("this stream is closed")
        image = _checked_image(given, where).copy()  # It is needed after the caller has drawn on it or refilled it.
        pipeline = self._detecting()
        if not self._frames:
            rehearse(pipeline, image)
        frame = Frame(self._frames, self._checked_time(time, where), image)
        with quick_switches():
            return self._answered(frame, pipeline.step(frame))

    def _answered(self, frame: Frame, tracks: Tracks) -> Tracks:
        self._frames = frame.index + 1
        self._last_time = frame.time
        self._last_tracks = tracks.copy()
        return tracks

    def _read(self, detections: object, where: str) -> Detections | None:
        if detections is None:
            return None
        try:
            return self._reader.read(detections)
        except (ValueError, TypeError) as error:
            raise InputError(f"the detections of {where}: {error}") from error

    def _checked_time(self, time: float | None, where: str) -> float:
        if time is None:
            fps = self._settings.fps
            time = self._frames / fps if fps else monotonic() - self._start
        if not self._last_time <= time < np.inf:
            raise InputError(f"{where} is timed at {time} s, before the last one at {self._last_time} s")
        return float(time)

    def _detecting(self) -> Pipeline:
        """The pipeline so far, or else one with the stream's own detector."""
        if self._pipeline is None:
            self._pipeline = self._built(self._recipe)
        return self._pipeline

    def _taking_detections(self, has_images: bool) -> Pipeline:
        if self._settings.detector or (self._frames and not self._given):
            raise UsageError(
                "this stream detects by itself; to pass detections, name no detector and pass them from the first frame"
            )
        if self._pipeline is None or not self._frames:
            settings = self._settings.model_copy(update={"detector": GivenWithImages if has_images else Given})
            self._pipeline = self._built(Recipe(self._recipe.registry, settings))
            self._given = cast(Given, self._pipeline.perception.detector)
        return self._pipeline

    def _built(self, recipe: Recipe) -> Pipeline:
        return Pipeline(recipe, None, self._settings.fps or NOMINAL_FPS)


def _checked_image(image: object, where: str) -> Array:
    if not (isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size):
        raise InputError(
            f"{where} must be a height x width x 3 array of uint8, in BGR order; boxes are passed as detections="
        )
    limits.require(image.size // 3, limits.PIXELS, "pixels", where)
    return np.ascontiguousarray(image)


def _why_images(pipeline: Pipeline) -> str:
    if pipeline.between and pipeline.between.needs_images:
        return f"{pipeline.between.choice} needs it; localizer='coast' needs none"
    if isinstance(pipeline.perception.detector, GivenWithImages):
        return "the first frame had one; pass an image with all detections, or with none"
    return "the tracker or its embedder needs it"
