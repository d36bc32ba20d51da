"""A localizer, asked about the objects of a fusion."""

from dataclasses import replace
from functools import partial

import numpy as np

from lbt_harness.contracts import Array, Capabilities, Context, Frame, Localizations, Localizer, Tracks
from lbt_harness.kit.boxes import to_centres
from lbt_harness.pipeline import checks
from lbt_harness.pipeline.between.fusion import Fusion
from lbt_harness.pipeline.caller import Caller
from lbt_harness.setup.choice import Choice

SPREAD_LIMITS = (1e-3, 1e2)
"""As shares of the box's width or height. Beyond these, the filters' and the smoother's arithmetic breaks down."""


class Search:
    def __init__(self, choice: Choice, context: Context, call: Caller) -> None:
        self._localizer: Localizer = choice.build(context)
        self._choice = choice
        self._call = call
        self.needs_images = Capabilities.of(self._localizer, choice.options, context.sequence).needs_images
        self.skips_frames = self._localizer.skips_frames
        self.is_blind = self._localizer.is_blind
        self.count = 0
        """Of localizations."""

    def anchor(self, fusion: Fusion, frame: Frame) -> None:
        self._call.stopwatch.lap("track")
        self._call(self._choice, "localize", lambda _: None, self._localizer.anchor, fusion.anchors.copy(), frame)

    def due(self, fusion: Fusion) -> Array:
        """The mask of the objects to look for in this frame."""
        if self.skips_frames:
            return fusion.worth_localizing()
        return np.ones(len(fusion.anchors), bool)

    def look(self, fusion: Fusion, chosen: Array, frame: Frame) -> Localizations:
        """Look for the objects in the mask `chosen`, and tell the fusion."""
        found = self._localize(fusion.estimates()[chosen], frame)
        if len(found):
            fusion.fuse(np.flatnonzero(chosen), found)
        return found

    def _localize(self, priors: Tracks, frame: Frame) -> Localizations:
        if not len(priors):
            return Localizations.unseen(priors)
        self.count += len(priors)
        self._call.stopwatch.lap("track")
        check = partial(checks.localizations, priors=priors)
        found = self._call(self._choice, "localize", check, self._localizer.localize, priors, frame)
        lengths = to_centres(priors.boxes)[:, [2, 3, 2, 3]]
        least, most = SPREAD_LIMITS
        return replace(found, spreads=np.clip(found.spreads, least * lengths, most * lengths))
