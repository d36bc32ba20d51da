"""What makes a joint method's name its association rule without `weights`, and its whole network with them."""

from typing import ClassVar, Self

from pydantic import FilePath, model_validator

import lbt_harness as lbt
from lbt_plugins.trackers._classes import ClassOptions, PublishedTracker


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


class JointRule(PublishedTracker):
    """The rule. The class that `network` names subclasses it, and `networks.tracker.NetworkTracker`."""

    network: ClassVar[str]
    """As `module:Class`, so that the rule imports no torch."""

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
