"""The association rule of FairMOT (Zhang and others, 2021) and of GSDT (Wang and others, 2021)."""

from typing import Annotated, ClassVar

from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.tracks import candidates, match, open_frame
from lbt_plugins.trackers import _aspect
from lbt_plugins.trackers._appearance import Appearance
from lbt_plugins.trackers._buffered import BufferedTracker, conclude, predict
from lbt_plugins.trackers._joint import DlaOptions, JointRule, TopK
from lbt_plugins.trackers._pixels import widened

APPEARANCE_WEIGHT = 0.98


class FairMot(JointRule, BufferedTracker):
    """FairMOT's rule, or with `weights` its network: appearance fused with motion, then IoU."""

    network = "lbt_plugins.trackers.networks.dla.fairmot:FairMotNetwork"
    needs = frozenset({"embedding"})

    class Options(DlaOptions):
        network_only: ClassVar[tuple[str, ...]] = (*DlaOptions.network_only, "min_area", "max_aspect")

        min_score: Annotated[float, lbt.Search(0.1, 0.9)] = 0.4
        """Scores up to this are ignored."""
        max_cost: Annotated[float, lbt.Search(0.1, 1.0)] = Field(0.4, gt=0)
        """The limit on 0.98 x cosine distance + 0.02 x squared Mahalanobis distance."""
        buffer: Annotated[int, lbt.Search(5, 300, log=True)] = Field(30, ge=0)
        """How long a lost track is kept, in frames at 30 a second."""
        top_k: TopK = 500
        """The most boxes that the network gives in a frame."""
        min_area: float = Field(100, ge=0)
        """With the network, boxes of up to this many square pixels are not reported."""
        max_aspect: float | None = Field(1.6, gt=0)
        """With the network, boxes that are wider than this times their height are not reported."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.appearance = Appearance()

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        now = self.tick(frame)
        detections = self.select(detections, detections.scores > self.options.min_score)
        tracks = self.tracks
        predict(tracks)
        free = open_frame(tracks, len(detections))
        self._match_by_appearance(detections, free)

        predicted = widened(_aspect.boxes(tracks), self.extra_pixel)
        detected = widened(detections.boxes, self.extra_pixel)
        rows, columns, ious = candidates(tracks, predicted, detected, detections.classes, self.other_class)
        confirmed = tracks["confirmed"][rows]
        lost = tracks["misses"][rows] > 0
        match(tracks, free, rows, columns, (ious - 0.5) * (confirmed & ~lost), False)
        match(tracks, free, rows, columns, (ious - 0.3) * ~confirmed, False)

        self.tracks, shown = conclude(
            tracks,
            free,
            detections.boxes,
            detections.scores,
            detections.classes,
            self.ids,
            now,
            self.patience,
            self.other_class,
            self.extra_pixel,
        )
        self.appearance.update(self.tracks, detections.cues["embedding"])
        return self.voted(lbt.Tracks(*shown), detections)

    def _match_by_appearance(self, detections: lbt.Detections, free: Array) -> None:
        """Confirmed tracks, lost ones included, inside the Mahalanobis gate."""
        tracks = self.tracks
        rows, columns, mahalanobis = _aspect.gated(tracks, detections.boxes)
        cosine_distance = 1 - self.appearance.paired_cosines(rows, detections.cues["embedding"][columns])
        cost = APPEARANCE_WEIGHT * cosine_distance + (1 - APPEARANCE_WEIGHT) * mahalanobis
        factors = self.class_factors(tracks["label"][rows], detections.classes[columns])
        match(tracks, free, rows, columns, (self.options.max_cost - cost) * factors, False)


class Gsdt(FairMot):
    """GSDT's rule, or with `weights` its network: FairMOT's, with a wider limit in the first pass."""

    network = "lbt_plugins.trackers.networks.dla.fairmot:GsdtNetwork"

    class Options(FairMot.Options):
        max_cost: Annotated[float, lbt.Search(0.1, 1.0)] = Field(0.7, gt=0)
        """The limit on 0.98 x cosine distance + 0.02 x squared Mahalanobis distance."""
        top_k: TopK = 128
        """The most boxes that the network gives in a frame. The authors take 500 on MOT20."""
        min_area: float = Field(200, ge=0)
        """With the network, boxes of up to this many square pixels are not reported."""
