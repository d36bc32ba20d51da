"""What makes a joint method's name its association rule without `weights`, and its whole network with them."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, FilePath, model_validator

import lbt_harness as lbt
from lbt_harness import limits
from lbt_plugins.trackers._classes import ClassOptions, PublishedTracker

TopK = Annotated[int, Field(ge=1, le=limits.BOXES_A_FRAME)]


class JointOptions(ClassOptions):
    network_only: ClassVar[tuple[str, ...]] = ()
    """The options that mean nothing to the rule."""

    weights: FilePath | None = None
    """The authors' checkpoint, to run their network. Without it, their association rule runs on other plugins' cues."""

    @model_validator(mode="after")
    def _network_has_weights(self) -> Self:
        if self.weights is None:
            for name in self.network_only:
                if getattr(self, name) != type(self).model_fields[name].default:
                    raise ValueError(f"{name} is an option of the network; add weights=FILE, or leave it out")
        return self


class DlaOptions(JointOptions):
    """Of the four methods whose network is a DLA-34."""

    network_only: ClassVar[tuple[str, ...]] = ("width", "height", "top_k", "classes", "names")

    width: int | None = Field(None, ge=32, le=4096, multiple_of=32)
    """Of the network's input, a multiple of 32. By default, as the authors run the checkpoint."""
    height: int | None = Field(None, ge=32, le=4096, multiple_of=32)
    """Of the network's input, likewise."""
    top_k: TopK = 100
    """The most boxes that the network gives in a frame."""
    classes: tuple[str, ...] | None = None
    """The network's classes to track, or `all`. By default the scored ones, or else people and road vehicles."""
    names: tuple[str, ...] | None = None
    """The names of the checkpoint's classes, in order. By default person for 1, and COCO's for 80."""


class JointRule(PublishedTracker):
    """The rule. The class that `network` names subclasses it, and `networks.tracker.NetworkTracker`."""

    network: ClassVar[str]
    """As `module:Class`, so that the rule imports no torch."""
    extra_pixel = 0.0
    """What IoU adds to each width and height. Some authors add 1, and so do their networks here."""

    def __init__(self, options: JointOptions, context: lbt.Context) -> None:
        super().__init__(options, context)
        context.notes["joint_method"] = "rule"
        context.notes["remark"] = "the association rule alone, not the network"

    @classmethod
    def variant(cls, options: JointOptions) -> str | None:
        if options.weights is None or issubclass(cls, lbt.JointTracker):
            return None
        if "network" not in vars(cls):  # Its parent's network would run, without its own changes.
            raise lbt.UsageError(f"{cls.__name__} is an association rule without a network, so it takes no weights")
        return cls.network
