"""Tracks as one record array, the steps that trackers share, and a base class that adds LBT to them."""

import numpy as np

from lbt_harness.contracts import Array, Association, Context, Detections, FollowingTracker, Frame, Origin, Tracks
from lbt_harness.kit import kalman, votes
from lbt_harness.kit.assignment import assign, assign_greedily
from lbt_harness.kit.boxes import overlaps
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.matching import match_ids, taken

FIELDS = [
    *kalman.FIELDS,
    *votes.FIELDS,
    ("box", np.float64, (4,)),  # As last measured.
    ("score", np.float64),
    ("id", np.int64),
    ("label", np.int64),
    ("detection", np.int64),  # Its row among this frame's detections, or -1.
    ("hits", np.int64),  # Frames in a row with a measurement, the first included.
    ("misses", np.int64),  # Detected frames in a row without one.
    ("born", np.float64),  # `born` and `seen` are on the tracker's own clock.
    ("seen", np.float64),
    ("confirmed", np.bool_),
]
TRACK = np.dtype(FIELDS, align=True)


@compiled
def open_frame(tracks: Array, count: int) -> Array:
    """Start matching against `count` detections. Returns the mask of those that are still free."""
    for track in tracks:
        track.detection = -1
    return np.ones(count, np.bool_)


@compiled
def candidates(
    tracks: Array, predicted: Array, boxes: Array, classes: Array, other_class: float = 0.0
) -> tuple[Array, Array, Array]:
    """Tracks and detections that overlap, and their IoU.

    Where their classes differ, 1 - IoU is divided by `other_class`. So by default the IoU of such a pair is 0.
    """
    rows, columns, ious = overlaps(predicted, boxes)
    for pair in range(len(rows)):
        if tracks[rows[pair]].label != classes[columns[pair]]:
            distance = 1 - ious[pair]
            ious[pair] = 1 - distance / other_class if distance < other_class else 0.0
    return rows, columns, ious


@compiled
def match(tracks: Array, free: Array, rows: Array, columns: Array, gains: Array, greedy: bool) -> None:
    """Give free detections to the tracks that have none, by positive gain."""
    usable = np.empty(len(gains))
    for pair in range(len(gains)):
        usable[pair] = gains[pair] if tracks[rows[pair]].detection < 0 and free[columns[pair]] else 0.0
    if greedy:
        chosen = assign_greedily(rows, columns, usable, len(tracks), len(free))
    else:
        chosen = assign(rows, columns, usable, len(tracks), len(free))
    for row, column in enumerate(chosen):
        if column >= 0:
            tracks[row].detection = column
            free[column] = False


@compiled
def tally(tracks: Array, boxes: Array, scores: Array, now: float) -> Array:
    """Count a hit or a miss for each track. Returns each one's row among the detections, or -1."""
    rows = np.empty(len(tracks), np.int64)
    for i, track in enumerate(tracks):
        rows[i] = track.detection
        if track.detection < 0:
            track.hits = 0
            track.misses += 1
        else:
            track.hits += 1
            track.misses = 0
            track.seen = now
            track.score = scores[track.detection]
            for k in range(4):
                track.box[k] = boxes[track.detection, k]
    return rows


@compiled
def renew(
    tracks: Array, keep: Array, births: Array, boxes: Array, scores: Array, classes: Array, ids: Array, now: float
) -> tuple[Array, Array]:
    """The tracks in the mask `keep`, then one for each detection in the mask `births`; and a view of the latter.

    `ids[0]` is the last id given out. The newborns' filters are still to be started.
    """
    kept = keep.sum()
    if kept == len(tracks) and not births.any():
        return tracks, tracks[kept:]
    renewed = np.zeros(kept + births.sum(), tracks.dtype)
    row = 0
    for i in range(len(tracks)):
        if keep[i]:
            renewed[row] = tracks[i]
            row += 1
    for j in range(len(births)):
        if births[j]:
            ids[0] += 1
            track = renewed[row]
            track.id = ids[0]
            track.label = classes[j]
            track.detection = j
            track.born = now
            row += 1
    tally(renewed[kept:], boxes, scores, now)
    return renewed, renewed[kept:]


@compiled
def measured(tracks: Array) -> Array:
    """Each track's last measured box."""
    boxes = np.empty((len(tracks), 4))
    for i, track in enumerate(tracks):
        for k in range(4):
            boxes[i, k] = track.box[k]
    return boxes


@compiled
def report(tracks: Array, boxes: Array, shown: Array) -> tuple[Array, Array, Array, Array, Array]:
    """The columns of `Tracks` for the rows in the mask `shown`."""
    count = shown.sum()
    ids = np.empty(count, np.int64)
    chosen = np.empty((count, 4))
    scores = np.empty(count)
    classes = np.empty(count, np.int64)
    origins = np.empty(count, np.int8)
    row = 0
    for i, track in enumerate(tracks):
        if shown[i]:
            ids[row] = track.id
            scores[row] = track.score
            classes[row] = track.label
            origins[row] = Origin.DETECTED.value if track.detection >= 0 else Origin.COASTED.value
            for k in range(4):
                chosen[row, k] = boxes[i, k]
            row += 1
    return ids, chosen, scores, classes, origins


class TableTracker(FollowingTracker):
    """A tracker whose state is `self.tracks`. To take part in LBT it gives `advance`, `correct` and `confirm`."""

    dtype = TRACK

    def __init__(self, options: object, context: Context) -> None:
        super().__init__(options, context)
        self.tracks = np.zeros(0, self.dtype)
        self.ids = np.zeros(1, np.int64)
        self.now = 0.0
        self._selected: Array | None = None

    def select(self, detections: Detections, rows: Array) -> Detections:
        """`detections[rows]`, for a tracker that drops or reorders some. Associations keep the original rows."""
        self._selected = np.arange(len(detections))[rows]
        return detections[rows]

    def last_association(self, detections: Detections) -> Association | None:
        if type(self).sighted is not TableTracker.sighted:  # The subclass tells in its own way, perhaps by other ids.
            return None
        matched = self.tracks[self.tracks["detection"] >= 0]
        rows = matched["detection"]
        if self._selected is not None:
            rows = self._selected[rows]
        # A subclass may have matched a copy of the detections that `select` did not make.
        if (rows >= len(detections)).any() or not np.array_equal(detections.boxes[rows], matched["box"]):
            return None
        return Association.of(matched["id"], rows)

    def tick(self, frame: Frame) -> float:
        """Move the clock to `frame`. By default it counts the frames that the tracker is shown, from 1."""
        self.now += 1
        return self.now

    def advance(self, dt: float) -> None:
        """Predict every track."""

    def correct(self, rows: Array, boxes: Array) -> None:
        """Measure track `i` at `boxes[rows[i]]`, where that row is not -1."""

    def confirm(self) -> Array:
        """The mask of tracks that are confirmed, and no longer tentative."""
        return np.ones(len(self.tracks), np.bool_)

    def sighted(self) -> Tracks:
        return Tracks(*report(self.tracks, measured(self.tracks), self.tracks["detection"] >= 0))

    def follow(self, followed: Tracks, frame: Frame) -> Tracks:
        tracks = self.tracks
        before = self.now
        self.advance(self.tick(frame) - before)
        rows = match_ids(tracks["id"], followed.ids)
        localized = taken(followed.origins, rows, Origin.COASTED) == Origin.LOCALIZED
        self.correct(np.where(localized, rows, -1), followed.boxes)
        is_active = tracks["misses"] == 0
        tracks["hits"][is_active] += 1
        tracks["seen"][is_active] = self.now
        return self.reported(followed)

    def reported(self, followed: Tracks) -> Tracks:
        """The rows of `followed` whose tracks are confirmed."""
        tracks = self.tracks
        rows = match_ids(tracks["id"], followed.ids)
        shown = (rows >= 0) & self.confirm()
        reported = followed[rows[shown]]
        has_voted = tracks["vote_weights"][:, 0] > 0
        if has_voted.any():  # A followed box has the class of its last detection.
            reported.classes = tracks["label"][shown]
        return reported


class UnfilteredTracker(TableTracker):
    """A tracker with no motion model and no tentative tracks: it reports the detections themselves."""

    def conclude(self, detections: Detections, births: Array, patience: int) -> Tracks:
        """After matching. A track survives `patience` misses in a row, so it can be matched one step after them."""
        tally(self.tracks, detections.boxes, detections.scores, self.now)
        keep = self.now - self.tracks["seen"] <= patience
        self.tracks, _ = renew(
            self.tracks, keep, births, detections.boxes, detections.scores, detections.classes, self.ids, self.now
        )
        return self.sighted()
