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
from lbt_harness.contracts.plugins import (
    CONTRACT,
    FRAME_CUES,
    Context,
    Dataset,
    Detector,
    Embedder,
    FollowingTracker,
    Localizer,
    Options,
    Plugin,
    Tracker,
)
from lbt_harness.contracts.sequence import Protocol, Sequence, Truth

__all__ = [
    "CONTRACT",
    "FRAME_CUES",
    "NO_CLASS",
    "Array",
    "Context",
    "Dataset",
    "Detections",
    "Detector",
    "Embedder",
    "FollowingTracker",
    "Frame",
    "Localizations",
    "Localizer",
    "Options",
    "Origin",
    "Plugin",
    "Protocol",
    "Sequence",
    "Sight",
    "Table",
    "Tracker",
    "Tracks",
    "Truth",
]
