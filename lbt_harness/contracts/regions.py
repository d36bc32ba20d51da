"""The ways in which benchmarks measure how far a box lies inside ignored regions."""

from collections.abc import Iterator

import numpy as np

from lbt_harness.contracts.arrays import Array, Table


def share_inside(rows: Table, regions: Table) -> Array:
    """For each row, the greatest share of its area inside any one region of its frame, as in KITTI and BDD100K."""
    areas = _areas(rows.boxes)
    overlaps = np.zeros(len(rows))
    for places, region in _with_each_region(rows, regions):
        overlaps[places] = np.maximum(overlaps[places], _intersections(rows.boxes[places], region))
    return np.divide(overlaps, areas, out=np.zeros(len(rows)), where=areas > np.finfo(float).eps)


def strictly_inside(rows: Table, regions: Table) -> Array:
    """The mask of rows that lie within one region of their frame and touch none of its edges, as in UAVDT."""
    inside = np.zeros(len(rows), bool)
    for places, region in _with_each_region(rows, regions):
        boxes = rows.boxes[places]
        inside[places] |= (boxes[:, :2] > region[:, :2]).all(1) & (boxes[:, 2:] < region[:, 2:]).all(1)
    return inside


def mostly_inside_by_frame(rows: Table, regions: Table) -> Array:
    """As `mostly_inside`, with the regions of each row's own frame. This is VisDrone's rule."""
    boxes = _pixels(rows.boxes)
    largest = np.zeros(len(rows))
    total = np.zeros(len(rows))
    for places, region in _with_each_region(rows, regions):
        overlaps = _intersections(boxes[places], _pixels(region))
        largest[places] = np.maximum(largest[places], overlaps)
        total[places] += overlaps
    half = _areas(boxes) / 2
    inside = (largest > 0) & (largest >= half)
    # The area on the union is at least the largest overlap and at most their sum, which settles nearly every box.
    for frame in np.unique(rows.frames[~inside & (total >= half)]):
        span = rows.span(frame)
        inside[span] = mostly_inside(rows.boxes[span], regions.boxes[regions.span(frame)])
    return inside


def _with_each_region(rows: Table, regions: Table) -> Iterator[tuple[Array, Array]]:
    """For k = 1, 2, ...: the places of the rows whose frame has a k-th region, and that region's box for each."""
    next_regions = regions.frames.searchsorted(rows.frames, "left")
    stops = regions.frames.searchsorted(rows.frames, "right")
    places = np.flatnonzero(next_regions < stops)
    while len(places):
        yield places, regions.boxes[next_regions[places]]
        next_regions[places] += 1
        places = places[next_regions[places] < stops[places]]


def _areas(boxes: Array) -> Array:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def _intersections(boxes: Array, others: Array) -> Array:
    """The area that each box shares with the one in the same place."""
    top_left = np.maximum(boxes[:, :2], others[:, :2])
    bottom_right = np.minimum(boxes[:, 2:], others[:, 2:])
    width, height = (bottom_right - top_left).clip(min=0).T
    return width * height


def mostly_inside(boxes: Array, regions: Array) -> Array:
    """The mask of boxes that, in whole pixels, have at least half of their area on the union of `regions`.

    This is UA-DETRAC's rule.
    """
    if not len(regions) or not len(boxes):
        return np.zeros(len(boxes), bool)
    left, top, right, bottom = _pixels(boxes).T
    corner_x = np.concatenate([right, left, right, left])
    corner_y = np.concatenate([bottom, bottom, top, top])
    covered = _covered_up_to(corner_x, corner_y, _pixels(regions))
    bottom_right, bottom_left, top_right, top_left = covered.reshape(4, -1)
    inside = (bottom_right - bottom_left) - (top_right - top_left)
    outside = (right - left) * (bottom - top) - inside
    return (inside > 0) & (inside >= outside)


def _pixels(boxes: Array) -> Array:
    """Whole pixels. A box whose corners are the wrong way round becomes empty."""
    rounded = np.floor(boxes + 0.5).astype(np.int64)
    rounded[:, 2:] = np.maximum(rounded[:, :2], rounded[:, 2:])
    return rounded


def _covered_up_to(x: Array, y: Array, regions: Array) -> Array:
    """The area of the regions' union that lies left of and above each point: a summed-area table.

    The regions' edges cut the plane into strips (across) and bands (down). One strip of the table is held at a time.
    """
    x_edges, strips = np.unique(regions[:, 0::2], return_inverse=True)
    y_edges, bands = np.unique(regions[:, 1::2], return_inverse=True)
    y = y.clip(y_edges[0], y_edges[-1])
    band = y_edges.searchsorted(y, "right") - 1
    into_band = y - y_edges[band]
    band_heights = np.diff(y_edges, append=y_edges[-1])

    def down_to(points: Array, widths: Array) -> Array:
        """The area above these points, if each band is covered over these widths."""
        areas = widths * band_heights
        above_band = areas.cumsum() - areas
        return above_band[band[points]] + widths[band[points]] * into_band[points]

    x = x.clip(x_edges[0], x_edges[-1])
    order = np.argsort(x)
    points_by_strip = np.split(order, x[order].searchsorted(x_edges[1:]))
    strip_widths = np.diff(x_edges, append=x_edges[-1])
    covered = np.zeros(len(x), np.int64)
    widths_so_far = np.zeros(len(y_edges), np.int64)
    for strip, points in enumerate(points_by_strip):
        crosses_strip = (strips[:, 0] <= strip) & (strip < strips[:, 1])
        tops, bottoms = bands[crosses_strip].T
        beginning = np.bincount(tops, minlength=len(y_edges))
        ending = np.bincount(bottoms, minlength=len(y_edges))
        is_covered = (beginning - ending).cumsum() > 0
        in_earlier_strips = down_to(points, widths_so_far)
        in_this_strip = down_to(points, is_covered) * (x[points] - x_edges[strip])
        covered[points] = in_earlier_strips + in_this_strip
        widths_so_far[is_covered] += strip_widths[strip]
    return covered
