"""What passes between the core and its plugins.

Boxes are float64 arrays of `x1, y1, x2, y2` in pixels, one array a frame. Time is in seconds. Frames count from 0.
"""

from lbt_harness.contracts.arrays import (
    NO_CLASS,
    Array,
    Detections,
    Frame,
    Localizations,
    Origin,
    Sight,
    Table,
    Tracks,
)
from lbt_harness.contracts.context import Context
from lbt_harness.contracts.observation import FRAME_CUES, Association, Observation
from lbt_harness.contracts.options import Options, Search
from lbt_harness.contracts.plugins import (
    CONTRACT,
    Capabilities,
    Dataset,
    Detector,
    Embedder,
    FollowingTracker,
    JointTracker,
    Localizer,
    Perceiver,
    Plugin,
    Tracker,
)
from lbt_harness.contracts.regions import mostly_inside, share_inside
from lbt_harness.contracts.sequence import Sequence
from lbt_harness.contracts.truth import Comparison, Protocol, Truth

__all__ = [
    "CONTRACT",
    "FRAME_CUES",
    "NO_CLASS",
    "Array",
    "Association",
    "Capabilities",
    "Comparison",
    "Context",
    "Dataset",
    "Detections",
    "Detector",
    "Embedder",
    "FollowingTracker",
    "Frame",
    "JointTracker",
    "Localizations",
    "Localizer",
    "Observation",
    "Options",
    "Origin",
    "Perceiver",
    "Plugin",
    "Protocol",
    "Search",
    "Sequence",
    "Sight",
    "Table",
    "Tracker",
    "Tracks",
    "Truth",
    "mostly_inside",
    "share_inside",
]
