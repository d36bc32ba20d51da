"""The camera's pan and shake, from the optical flow of the background."""

import cv2
import numpy as np

from lbt_harness.contracts import Array, Frame
from lbt_harness.kit.flow import Grey, track_points

SIDE = 320
"""Frames are reduced to this length of their longer side."""
LEVELS = 2
POINTS = np.array([(x, y) for y in np.linspace(0.1, 0.9, 5) for x in np.linspace(0.07, 0.93, 8)])
"""Where the flow is measured, as shares of the image's width and height."""
ENOUGH_POINTS = 6
NOISE = 0.07
STILL_SHARE = 0.25
"""The camera is still if this share of the points move by less than so many reduced pixels. The rest may be a crowd."""
LEAST_SPAN = 0.4
"""Tracked points that span less of the image's longer side may all be on one object before a blank background."""
LEFT_BY_LIGHT = 0.5
"""Two frames differ only in their light if matching their brightness leaves less than this share of the difference."""
AT_REST_AFTER = 1.0
LOOK_EVERY = 0.2
"""A camera that has been still for so many seconds is looked at no more often than this, until it moves."""


class Camera:
    def __init__(self) -> None:
        self.offset: Array = np.zeros(2)
        """How far the background has moved since the first frame, in pixels."""
        self._before: Grey | None = None
        self._looked_at = -np.inf
        self._moved_at = -np.inf
        self._has_skipped = False

    def look(self, frame: Frame, objects: Array) -> None:
        """At each frame, in order. The boxes of `objects` are no background."""
        is_at_rest = frame.time - self._moved_at > AT_REST_AFTER
        if is_at_rest and frame.time - self._looked_at < LOOK_EVERY:
            self._has_skipped = True
            return
        height, width = frame.pixels.shape[:2]
        scale = SIDE / max(width, height)
        twice_the_size = (max(round(2 * scale * width), 2), max(round(2 * scale * height), 2))
        now = Grey(cv2.resize(frame.pixels, twice_the_size), SIDE)  # Two steps are far quicker than averaging it all.
        if self._before is None or self._before.image.shape != now.image.shape:
            self._moved_at = frame.time
        else:
            points = POINTS * (width, height)
            shift = _shift(self._before, now, 2 * scale * points[~_is_inside(points, objects)]) / (2 * scale)
            if shift.any():
                self._moved_at = frame.time
            if not self._has_skipped:  # Otherwise the objects have been followed through that motion already.
                self.offset = self.offset + shift
        self._before = now
        self._looked_at = frame.time
        self._has_skipped = False


def _shift(before: Grey, now: Grey, points: Array) -> Array:
    moved, is_tracked = track_points(before, now, points, points, LEVELS)
    shifts = (moved - points)[is_tracked]
    if len(shifts) < ENOUGH_POINTS or (np.abs(shifts).max(1) * now.scale < NOISE).mean() >= STILL_SHARE:
        return np.zeros(2)
    size = now.image.shape[::-1]
    spans = np.ptp(points[is_tracked], axis=0) * now.scale / size
    if spans[np.argmax(size)] < LEAST_SPAN or _differ_in_light(before, now):
        return np.zeros(2)
    return np.median(shifts, 0)


def _differ_in_light(before: Grey, now: Grey) -> bool:
    """Optical flow takes flicker or a fade on a shaded surface for motion."""
    old, new = (grey.image[::8, ::8].astype(float) for grey in (before, now))
    gain = new.mean() / max(old.mean(), 1)
    return bool(np.abs(new - gain * old).mean() < LEFT_BY_LIGHT * np.abs(new - old).mean())


def _is_inside(points: Array, boxes: Array) -> Array:
    is_between = (points[:, None] > boxes[:, :2]) & (points[:, None] < boxes[:, 2:])
    return np.any(np.all(is_between, 2), 1)
