"""FairMOT and GSDT as whole networks."""

import lbt_harness as lbt
from lbt_harness import Array
from lbt_plugins.trackers._joint import DlaOptions
from lbt_plugins.trackers.fairmot import FairMot, Gsdt
from lbt_plugins.trackers.networks.checkpoints import Checkpoint
from lbt_plugins.trackers.networks.dla.models import FairMotModel
from lbt_plugins.trackers.networks.dla.tracker import WEAKEST, DlaTracker, Published
from lbt_plugins.trackers.networks.dla.views import View
from lbt_plugins.trackers.networks.tracker import inference


class FairMotNetwork(DlaTracker[FairMotModel], FairMot):
    """FairMOT: one network gives boxes and their embeddings."""

    method = "fairmot"
    needs = frozenset({"images", "embedding"})
    supplies = frozenset({"embedding"})
    stateful = False
    extra_pixel = 1.0

    @classmethod
    def cached_as(cls, options: FairMot.Options) -> FairMot.Options:
        """Without the options of the association and of the output filter."""
        observing = {name: getattr(options, name) for name in ("weights", *DlaOptions.network_only)}
        return cls.Options(**observing, min_score=min(options.min_score, WEAKEST))

    def build(self, checkpoint: Checkpoint) -> FairMotModel:
        return FairMotModel(checkpoint)

    def published(self, class_count: int) -> Published:
        return Published((1088, 608))

    @inference()
    def observe(self, frame: lbt.Frame, given: lbt.Detections | None) -> lbt.Observation:
        view = View.whole(frame.pixels, self.size)
        rgb = self.uploaded(view.letterboxed(frame.pixels)).flip(1)
        features = self.model.features(rgb)
        found = self.locate(features, view, given)
        self.add_embeddings(found, self.model.head("id").at(features, found.cells))
        return found.observation(frame)

    def passes_filter(self, boxes: Array) -> Array:
        width, height = (boxes[:, 2:] - boxes[:, :2]).T
        passes = width * height > self.options.min_area
        if self.options.max_aspect is not None:
            passes &= width <= self.options.max_aspect * height
        return passes


class GsdtNetwork(FairMotNetwork, Gsdt):
    """GSDT as its published scripts run it, which discard the output of its graph."""

    method = "gsdt"
    Options = Gsdt.Options

    def build(self, checkpoint: Checkpoint) -> FairMotModel:
        return FairMotModel(checkpoint, suffix="_0")
