"""One plugin of perception, with its cache: it is given frames, and gives checked observations."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from lbt_harness.contracts import FRAME_CUES, Capabilities, Context, Frame, Observation, Perceiver
from lbt_harness.digests.objects import object_digest
from lbt_harness.files import cache_folder
from lbt_harness.pipeline import checks
from lbt_harness.pipeline.caller import Caller
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.settings import Recipe, require_images

if TYPE_CHECKING:
    from lbt_harness.storage.cache import Cache

P = TypeVar("P", bound=Perceiver)


class Stage(Generic[P]):
    def __init__(self, choice: Choice, timed_as: str, recipe: Recipe, context: Context, call: Caller) -> None:
        """`timed_as` is the stage of the timing that it is charged to."""
        self.choice = choice
        self._timed_as = timed_as
        self._call = call
        if choice.capabilities(context.sequence).needs_images:
            require_images([choice], context.sequence)  # No network is loaded for a sequence that has none to show it.
        built_before = len(context.built)
        self.plugin: P = choice.build(context)
        self.capabilities = Capabilities.of(self.plugin, choice.options, context.sequence)
        self._cache = self._open_cache(recipe, context, context.built[built_before:])

    @property
    def replayed(self) -> bool:
        return self.plugin.replayed or bool(self._cache and self._cache.replayed)

    def observe(
        self, method: Callable[..., object], frames: list[Frame], given: Observation | None = None
    ) -> list[Observation]:
        """Call `method(frames)` or, with `given`, `method(given, frames)`, unless the cache has the answer."""
        if self._cache is None:
            return self._computed(method, given, frames)
        extra = object_digest((given.detections, given.cues)) if given else ""
        return self._cache.observations(frames, partial(self._computed, method, given), extra)

    def _computed(
        self, method: Callable[..., object], given: Observation | None, frames: list[Frame]
    ) -> list[Observation]:
        check = partial(checks.observations, frames=frames)
        arguments = (frames,) if given is None else (given, frames)
        return self._call(self.choice, self._timed_as, check, method, *arguments)

    def _open_cache(self, recipe: Recipe, context: Context, parts: list[Choice]) -> "Cache | None":
        """`parts` are the plugin and those that it has built."""
        plugin = self.plugin
        sequence = context.sequence
        supplies = self.capabilities.supplies
        folder = cache_folder() if plugin.fingerprint else recipe.scratch
        if not (recipe.settings.cache and folder and sequence and self.capabilities.needs_images):
            return None
        if plugin.stateful or supplies & FRAME_CUES:  # Those cues refer to the last detected frame.
            return None
        from lbt_harness.storage.cache import Cache

        # A plugin without a fingerprint has not promised that equal pictures get equal answers.
        by_place = not plugin.fingerprint
        place = (sequence.video or sequence.name) if by_place else None
        cues = sorted(supplies), sorted(supplies & context.wanted)
        facts = plugin.fingerprint, dict(sequence.class_names), cues, place, self._timed_as
        own, *others = parts
        parts = [replace(own, options=plugin.cached_as(own.options)), *others]
        return Cache(folder, parts, facts, context, self._call.stopwatch, self._timed_as, by_place)
