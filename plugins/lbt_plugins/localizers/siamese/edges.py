"""Objects that the image's edge cuts. Many detectors box only the part in view, so the box grows as the object enters.

Such a box is completed beyond the edge, the whole is localized, and the answer is cut at the edge again.
"""

import numpy as np

from lbt_harness import Array, Tracks

MARGIN = 0.008
"""A side within this share of the image's size from its edge lies on the edge."""
OVERHANG = 0.1
"""A box with this share of its size beyond the edge shows that the detector does not cut its boxes."""
LEAST_IN_VIEW = 1 / 3
"""A box is completed no further than leaves this share in view, which is the least that the network is trained on."""
UNKNOWN_IN_VIEW = 2 / 3
"""The share that is taken to be in view until a whole object of the class has been seen."""

CUT = np.dtype(
    [
        ("sides", np.bool_, 4),  # Left, top, right and bottom; at most one of each opposite pair.
        ("box", np.float64, 4),  # As it was detected.
        ("whole_size", np.float64, 2),
    ]
)


class Edges:
    """Learns from the detections whether they are cut, and the shape of a whole object of each class."""

    def __init__(self) -> None:
        self.on_edge = 0
        self.overhanging = 0
        self.aspects: dict[int, float] = {}

    def cuts(self, detected: Tracks, size: tuple[int, int]) -> Array:
        """A `CUT` for each box."""
        boxes = detected.boxes
        sizes = boxes[:, 2:] - boxes[:, :2]
        beyond = np.hstack([-boxes[:, :2], boxes[:, 2:] - size])
        margins = MARGIN * np.tile(size, 2)
        is_on_edge = np.abs(beyond) <= margins
        self.on_edge += is_on_edge.sum()
        self.overhanging += (beyond > np.maximum(margins, OVERHANG * np.tile(sizes, 2))).sum()
        is_whole = (beyond < -margins).all(1)
        for label in set(detected.classes[is_whole].tolist()):
            widths, heights = sizes[is_whole & (detected.classes == label)].T
            self.aspects[label] = float(np.median(widths / heights))

        cuts = np.zeros(len(boxes), CUT)
        cuts["box"] = boxes
        cuts["whole_size"] = sizes
        if self.on_edge > self.overhanging:
            cuts["sides"] = is_on_edge & ~np.roll(is_on_edge, 2, axis=1)
        for row in np.flatnonzero(cuts["sides"].any(1)):
            is_cut = cuts["sides"][row].reshape(2, 2).any(0)
            cuts["whole_size"][row, is_cut] = self._whole_size(sizes[row], detected.classes[row])[is_cut]
        return cuts

    def _whole_size(self, size: Array, label: int) -> Array:
        """The width that goes with this height, and the height that goes with this width."""
        if label not in self.aspects:
            return size / UNKNOWN_IN_VIEW
        width, height = size
        aspect = self.aspects[label]
        return np.clip((height * aspect, width / aspect), size, size / LEAST_IN_VIEW)


def completed(boxes: Array, cuts: Array) -> Array:
    """The whole objects: each cut side is put where the opposite side and the object's present scale say it is."""
    sides = cuts["sides"]
    if not sides.any():
        return boxes
    is_cut = sides[:, :2] | sides[:, 2:]
    ratios = (boxes[:, 2:] - boxes[:, :2]) / (cuts["box"][:, 2:] - cuts["box"][:, :2])
    scales = np.where(is_cut, 1, ratios).prod(1, keepdims=True)  # That of the axis which is not cut, if there is one.
    sizes = scales * cuts["whole_size"]
    return np.where(sides, np.hstack([boxes[:, 2:] - sizes, boxes[:, :2] + sizes]), boxes)


def cut_again(wholes: Array, cuts: Array) -> Array:
    """No cut side reaches further out than it did when detected. An object that has left keeps a pixel."""
    sides = cuts["sides"]
    if not sides.any():
        return wholes
    least = np.minimum(cuts["box"][:, :2], wholes[:, 2:] - 1)
    most = np.maximum(cuts["box"][:, 2:], wholes[:, :2] + 1)
    return np.where(sides, np.hstack([np.maximum(wholes[:, :2], least), np.minimum(wholes[:, 2:], most)]), wholes)
