"""`offline=true`: each gap between detections is filled from both of its ends."""

from lbt_harness.pipeline.between.offline.both_ends import BothEnds
from lbt_harness.pipeline.between.offline.interpolation import Interpolation

__all__ = ["BothEnds", "Interpolation"]
