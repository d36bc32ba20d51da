"""One pass through a gap, forward from its first detected frame or backward from its last."""

import numpy as np

from lbt_harness.contracts import Array, Frame, Localizations, Origin
from lbt_harness.kit.boxes import log_variances, to_log_centres
from lbt_harness.kit.matching import match_ids
from lbt_harness.pipeline.between.fusion import Fusion
from lbt_harness.pipeline.between.offline.evidence import LOCALIZATION

REACH = 0.6
"""Nothing tells when the detector lost an object that is in view all through a gap. It is given this share of it."""


class Pass:
    """Its arrays have a row for each object of the fusion."""

    def __init__(self, start: Frame, fusion: Fusion, sources: Array) -> None:
        self.keys = fusion.anchors.ids
        self.is_detected = fusion.anchors.origins == Origin.DETECTED
        self.sources = sources
        """The number of each object's last detection."""
        self.boxes = {start.index: fusion.motion.boxes}
        """By frame."""
        self.localizations = [np.zeros(0, LOCALIZATION)]
        self.start = start.index
        self.last_in_view = np.full(len(sources), start.index)
        self._is_in_view = np.ones(len(sources), bool)
        self._total_confidence = np.zeros(len(sources))

    @property
    def confidences(self) -> Array:
        """The localizer's, on average over the frames."""
        return self._total_confidence / max(len(self.boxes) - 1, 1)

    def note(self, frame: Frame, fusion: Fusion, found: Localizations) -> None:
        """After the fusion has taken what was `found` in this frame."""
        self.boxes[frame.index] = fusion.motion.boxes
        self._total_confidence += 1 - fusion.status["doubt"]
        self._is_in_view &= fusion.in_view()
        self.last_in_view[self._is_in_view & (fusion.status["gone_for"] == 0)] = frame.index

        rows = match_ids(found.ids, self.keys)
        is_believed = fusion.status["localized"][rows]
        believed = found[is_believed]
        localizations = np.zeros(len(believed), LOCALIZATION)
        localizations["frame"] = frame.index
        localizations["source"] = self.sources[rows[is_believed]]
        localizations["position"] = to_log_centres(believed.boxes)
        localizations["variance"] = log_variances(believed.boxes, believed.spreads)
        self.localizations.append(localizations)

    def reach(self, end: int) -> Array:
        """The frame up to which each object is there, given that the detector does not find it in frame `end`."""
        return np.where(self._is_in_view, self.start + int(REACH * (end - self.start)), self.last_in_view)
