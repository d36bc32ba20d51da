"""What the five networks share as plugins: the device, the loaded network, and the names of its classes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.digests import files_digest
from lbt_harness.kit.devices import resolve_device
from lbt_plugins.detectors import _classes
from lbt_plugins.trackers._joint import JointOptions
from lbt_plugins.trackers.networks.checkpoints import Checkpoint
from lbt_plugins.trackers.networks.folding import folded
from lbt_plugins.trackers.networks.pointwise import prefer_onednn

M = TypeVar("M", bound=nn.Module)


class NetworkTracker(lbt.JointTracker):
    """It comes first among a network's bases, before the rule: `class FairMotNetwork(NetworkTracker, FairMot)`."""

    method: ClassVar[str]
    """One of `checkpoints.METHODS`."""
    needs = frozenset({"images"})

    def __init__(self, options: JointOptions, context: lbt.Context) -> None:
        super().__init__(options, context)
        assert options.weights
        self.device = resolve_device(context.device)
        context.notes["device"] = self.device
        context.notes["joint_method"] = "network"
        context.notes["remark"] = f"the network, with the weights of {options.weights.name}"
        self.fingerprint = files_digest([options.weights])

    def load(self, build: Callable[[Checkpoint], M]) -> M:
        """The network that `build` lays out, with its weights and on the device. All sequences of a run share it."""

        def make() -> M:
            checkpoint = Checkpoint.read(self.options.weights, self.method)
            with torch.device("meta"):
                network = build(checkpoint)
            network = folded(checkpoint.fill(network))
            if self.device == "cpu":
                prefer_onednn(network)
            return network.to(self.device)

        return self.context.once((self.method, self.fingerprint, self.device), make)

    def choose_classes(self, names: Sequence[str], asked: Sequence[str] = ()) -> Array:
        """For each of the network's classes, the id that it is reported under, or -1. Detectors choose alike."""
        scored = self.context.sequence.class_names if self.context.sequence else {}
        classes = _classes.choose(dict(enumerate(names)), asked, scored)
        self.class_names = classes.names
        return np.array([classes.ids.get(label, -1) for label in range(len(names))])

    def on_the_host(self, values: Tensor) -> Array:
        """In double precision. NaN passes no threshold, so it would be taken for an empty frame."""
        if not values.isfinite().all():
            raise lbt.PluginError(f"the network of {self.options.weights} answered with NaN; check its weights")
        return values.cpu().numpy().astype(np.float64)


@contextmanager
def inference() -> Iterator[None]:
    """Without gradients, and in full single precision: by default a recent GPU convolves with 10-bit mantissas."""
    with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield
