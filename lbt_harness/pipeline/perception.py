"""The detector and the embedders of a run: from frames to detections with their cues."""

from functools import partial
from typing import Any

import numpy as np

from lbt_harness.choice import Choice
from lbt_harness.contracts import FRAME_CUES, Array, Context, Detections, Frame, Tracks
from lbt_harness.files import cache_folder
from lbt_harness.pipeline import checks
from lbt_harness.pipeline.caller import Caller
from lbt_harness.settings import Recipe, require_images


class Perception:
    def __init__(self, recipe: Recipe, context: Context, call: Caller) -> None:
        self.call, self.threshold = call, recipe.settings.threshold
        self.choice = recipe.detector(context.sequence)
        self.detector = _built(self.choice, context)
        self.embedders = [(choice, _built(choice, context)) for choice in recipe.suppliers(self.detector.supplies)]
        self.plugins: list[tuple[Choice, Any]] = [(self.choice, self.detector), *self.embedders]
        self.sources = {
            cue: choice.label for choice, plugin in self.plugins for cue in plugin.supplies & context.wanted
        }
        self.passed: list[tuple[int, Tracks]] = []
        """With a threshold, the boxes that passed it, for the detector's own precision and recall."""
        self._caches: dict[int, Any] = {}
        for choice, plugin in self.plugins:
            folder = cache_folder() if plugin.fingerprint else recipe.scratch
            if recipe.settings.cache and folder and "images" in plugin.needs and not plugin.stateful:
                from lbt_harness.cache import Cache

                names = context.sequence and dict(context.sequence.class_names)
                self._caches[id(plugin)] = Cache(
                    folder, choice, [plugin.fingerprint, names, sorted(plugin.supplies)], call.stopwatch
                )

    @property
    def replayed(self) -> bool:
        return self.detector.replayed or any(cache.replayed for cache in self._caches.values())

    def detect(self, frames: list[Frame]) -> list[Detections]:
        if cache := self._caches.get(id(self.detector)):
            answers = cache.answers(frames, lambda due: [_arrays(each) for each in self._detect(due)])
            found = [Detections.of(**answer) for answer in answers]
        else:
            found = self._detect(frames)
        return [self._complete(detections, frame) for detections, frame in zip(found, frames, strict=True)]

    def _complete(self, detections: Detections, frame: Frame) -> Detections:
        """Drop what is unusable, and add the cues."""
        detections = self.call.solid(detections)
        for choice, embedder in self.embedders:
            embed = partial(self._embed, choice, embedder, detections)
            cache = self._caches.get(id(embedder))
            given = detections.boxes.tobytes() + detections.scores.tobytes()
            for name, cue in (cache.answers([frame], embed, given) if cache else embed([frame]))[0].items():
                (frame.cues if name in FRAME_CUES else detections.cues)[name] = cue
        if (embeddings := detections.cues.get("embedding")) is not None:
            detections.cues["embedding"] = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-12)
        unmapped = detections.cues.pop("unmapped_score", detections.scores)
        if self.threshold is not None:
            detections = detections[unmapped >= self.threshold]
            self.passed.append((frame.index, Tracks.of(np.arange(len(detections)), detections.boxes.copy())))
        return detections

    def _detect(self, frames: list[Frame]) -> list[Detections]:
        def check(found: Any) -> list[Detections]:
            if not isinstance(found, list) or len(found) != len(frames):
                raise checks.Breach("must return a list with one Detections for each frame")
            return [checks.detections(each) for each in found]

        return self.call(self.choice, "detect", check, self.detector.detect, frames)

    def _embed(
        self, choice: Choice, embedder: Any, detections: Detections, frames: list[Frame]
    ) -> list[dict[str, Array]]:
        return [
            self.call(
                choice, "embed", partial(checks.cues, count=len(detections)), embedder.embed, detections, frames[0]
            )
        ]


def _built(choice: Choice, context: Context) -> Any:
    """No network is loaded for a sequence that has no images to show it."""
    require_images([choice] * ("images" in choice.entry.plugin.needs), context.sequence)
    return choice.build(context)


def _arrays(detections: Detections) -> dict[str, Array]:
    return {"boxes": detections.boxes, "scores": detections.scores, "classes": detections.classes, **detections.cues}
