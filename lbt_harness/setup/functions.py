"""A plain function from an image to boxes, as a detector."""

import uuid
from collections.abc import Callable, Mapping

from lbt_harness.contracts import Array, Context, Detections, Detector, Frame, Options
from lbt_harness.formats.in_memory import DetectionsReader


class FunctionOptions(Options):
    class_names: dict[int, str] | tuple[str, ...] = ()
    """For the class numbers that the function gives."""


class FunctionDetector(Detector):
    """Calls a function with each detected frame's BGR image."""

    Options = FunctionOptions
    needs = frozenset({"images"})
    stateful = True
    """Nothing tells what a function's answer depends on, so it is never cached."""
    function: Callable[[Array], object]

    def __init__(self, options: FunctionOptions, context: Context) -> None:
        super().__init__(options, context)
        self._reader = DetectionsReader(options.class_names)
        self.class_names = self._reader.class_names

    def detect(self, frames: list[Frame]) -> list[Detections]:
        return [self._reader.read(self.function(frame.pixels)) for frame in frames]


def with_classes_for_functions(spec: object) -> object:
    """A function becomes a detector's class: alone, as the `name` of a mapping, or in a list of detectors."""
    if isinstance(spec, list | tuple):
        return [with_classes_for_functions(each) for each in spec]
    if isinstance(spec, Mapping) and "name" in spec:
        return {**spec, "name": with_classes_for_functions(spec["name"])}
    if callable(spec) and not isinstance(spec, type):
        return _detector_class(spec)
    return spec


def _detector_class(function: Callable[[Array], object]) -> type[FunctionDetector]:
    """Its `edition` is new each time, so that no study takes an earlier call's cells for this one's."""
    name = getattr(function, "__name__", type(function).__name__).strip("<>")
    members = {"function": staticmethod(function), "edition": uuid.uuid4().hex, "__module__": __name__}
    return type(name, (FunctionDetector,), members)
