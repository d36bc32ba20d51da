"""Slow, plain statements of the published rules: an object a track, filterpy's filter and SciPy's assignment.

They share no code with the product. Each takes a list of `Detections` of one class, and yields for each frame the
reported boxes by id.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np
from filterpy.kalman import KalmanFilter
from scipy.optimize import linear_sum_assignment


def iou(a, b):
    shared = np.prod(np.clip(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0, None))
    return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)


def centre(box):
    return (box[:2] + box[2:]) / 2


def centre_aspect_height(box):
    width, height = box[2:] - box[:2]
    return np.r_[centre(box), width / height, height]


@dataclass(eq=False)
class Detection:
    box: np.ndarray
    score: float
    embedding: np.ndarray


def listed(detections):
    columns = (detections.boxes, detections.scores, detections.cues["embedding"])
    return [Detection(*row) for row in zip(*columns, strict=True)]


class BufferedTrack:
    def __init__(self, key, detection, step):
        self.id = key
        self.born = self.seen = step
        self.state = "tracked" if step == 1 else "unconfirmed"
        self.expired = False
        self.hits = 1
        self.gallery = [detection.embedding]
        self.embedding = detection.embedding
        self.filter = KalmanFilter(8, 4)
        self.filter.F = np.eye(8) + np.eye(8, k=4)
        self.filter.H = np.eye(4, 8)
        self.filter.x = np.r_[centre_aspect_height(detection.box), np.zeros(4)]
        self.filter.P = np.diag(np.r_[self.variances(1 / 10, 1e-2), self.variances(1 / 16, 1e-5)])

    def variances(self, share_of_height, of_aspect):
        deviation = share_of_height * self.filter.x[3]
        return np.square([deviation, deviation, of_aspect, deviation])

    @property
    def box(self):
        x, y, aspect, height = self.filter.x[:4]
        return np.array([x - aspect * height / 2, y - height / 2, x + aspect * height / 2, y + height / 2])

    def predict(self):
        if self.state == "lost":
            self.filter.x[7] = 0
        self.filter.predict(Q=np.diag(np.r_[self.variances(1 / 20, 1e-2), self.variances(1 / 160, 1e-5)]))

    def mahalanobis(self, box):
        innovation = centre_aspect_height(box) - self.filter.x[:4]
        return innovation @ np.linalg.solve(self.filter.P[:4, :4] + np.diag(self.variances(1 / 20, 0.1)), innovation)

    def take(self, detection, step):
        self.filter.update(centre_aspect_height(detection.box), R=np.diag(self.variances(1 / 20, 0.1)))
        self.state = "tracked"
        self.seen = step
        self.hits += 1
        self.gallery.append(detection.embedding)
        self.embedding = 0.9 * self.embedding + 0.1 * detection.embedding
        self.embedding /= np.linalg.norm(self.embedding)


def iou_cost(track, detection):
    return 1 - iou(track.box, detection.box)


def scored_iou_cost(track, detection):
    return 1 - iou(track.box, detection.box) * detection.score


def appearance_cost(track, detection):
    distance = track.mahalanobis(detection.box)
    return np.inf if distance > 9.4877 else 0.98 * (1 - track.embedding @ detection.embedding) + 0.02 * distance


def associate(tracks, states, detections, cost, limit, step):
    """Match those still unmatched whose state is among `states`. Returns the detections that are left."""
    tracks = [track for track in tracks if track.state in states and track.seen < step]
    gains = np.array([max(limit - cost(track, each), 0) for track in tracks for each in detections])
    gains = gains.reshape(len(tracks), len(detections))
    left = list(detections)
    for row, column in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
        if gains[row, column] > 0:
            tracks[row].take(detections[column], step)
            left.remove(detections[column])
    return left


def bytetrack_passes(tracks, detections, step):
    high = [each for each in detections if each.score > 0.6]
    low = [each for each in detections if 0.1 < each.score < 0.6]
    high = associate(tracks, ("tracked", "lost"), high, scored_iou_cost, 0.9, step)
    associate(tracks, ("tracked",), low, iou_cost, 0.5, step)
    high = associate(tracks, ("unconfirmed",), high, scored_iou_cost, 0.7, step)
    return [each for each in high if each.score >= 0.7]


def fairmot_passes(tracks, detections, step, limit=0.4):
    left = [each for each in detections if each.score > 0.4]
    left = associate(tracks, ("tracked", "lost"), left, appearance_cost, limit, step)
    left = associate(tracks, ("tracked",), left, iou_cost, 0.5, step)
    return associate(tracks, ("unconfirmed",), left, iou_cost, 0.7, step)


def buffered(frames, passes, buffer):
    tracks = []
    ids = count(1)
    for step, detections in enumerate(frames, 1):
        for track in tracks:
            if track.state != "unconfirmed":
                track.predict()
        births = passes(tracks, listed(detections), step)

        for track in [track for track in tracks if track.seen < step]:
            if track.state == "unconfirmed" or track.expired:
                tracks.remove(track)
            elif track.state == "tracked":
                track.state = "lost"
            elif step - track.seen > buffer:
                track.expired = True
        tracks += [BufferedTrack(next(ids), each, step) for each in births]

        duplicates = [
            lost if other.seen - other.born > lost.seen - lost.born else other
            for lost in tracks
            for other in tracks
            if lost.state == "lost" and other.state != "lost" and iou(lost.box, other.box) > 0.85
        ]
        tracks = [track for track in tracks if track not in duplicates]
        yield {track.id: track.box for track in tracks if track.state == "tracked"}


def gallery_cost(track, detection):
    if track.mahalanobis(detection.box) > 9.4877:
        return np.inf
    return 1 - max(each @ detection.embedding for each in track.gallery)


def deepsort(frames, max_cosine, gallery, max_age):
    tracks = []
    ids = count(1)
    for step, detections in enumerate(frames, 2):  # In step 1 a `BufferedTrack` would be confirmed at once.
        for track in tracks:
            track.predict()
        left = [each for each in listed(detections) if each.score >= 0.3]
        for age in range(1, max_age + 1):
            level = [track for track in tracks if track.hits >= 3 and step - track.seen == age]
            left = associate(level, ("tracked",), left, gallery_cost, max_cosine + 1e-5, step)
        recent = [track for track in tracks if step - track.seen == 1]
        left = associate(recent, ("tracked", "unconfirmed"), left, iou_cost, 0.7 + 1e-5, step)
        tracks = [track for track in tracks if step - track.seen <= (max_age if track.hits >= 3 else 0)]
        tracks += [BufferedTrack(next(ids), each, step) for each in left]
        for track in tracks:
            track.gallery = track.gallery[-gallery:]
        yield {track.id: track.box for track in tracks if track.hits >= 3 and step - track.seen <= 1}


class KiouTrack:
    def __init__(self, key, box, step):
        self.id = key
        self.box = box
        self.seen = step
        self.filter = KalmanFilter(4, 2)
        self.filter.F = np.eye(4) + 0.5 * np.eye(4, k=2)
        self.filter.H = np.eye(2, 4)
        self.filter.x = np.r_[centre(box), 0, 0]
        self.filter.P = np.diag([100.0, 100, 25, 25])

    def predict(self):
        self.box = self.box + 0.5 * np.tile(self.filter.x[2:], 2)
        self.filter.predict()

    def choose(self, detections, step):
        """Take the best of `detections` out of that list, if it is good enough."""
        best = max(detections, key=lambda each: iou(self.box, each.box), default=None)
        if best is None or iou(self.box, best.box) < 0.3:
            return False
        detections.remove(best)
        self.filter.update(centre(best.box))
        self.box = best.box
        self.seen = step
        return True


def kiou(frames, patience):
    """With the deviations that docs/trackers.md lists."""
    active, pending = [], []
    ids = count(1)
    for step, detections in enumerate(frames):
        left = [each for each in listed(detections) if each.score >= 0.4]
        for track in active + pending:
            track.predict()
        continued = [track for track in active if track.choose(left, step)]
        pending += [track for track in active if track not in continued]
        pending = [track for track in pending if step - track.seen <= patience]
        found_again = [track for track in pending if track.choose(left, step)]
        pending = [track for track in pending if track not in found_again]
        active = continued + found_again + [KiouTrack(next(ids), each.box, step) for each in left]
        yield {track.id: track.box for track in active}


def generalised_iou(a, b):
    hull = np.prod(np.maximum(a[2:], b[2:]) - np.minimum(a[:2], b[:2]))
    union = (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2])) / (1 + iou(a, b))
    return iou(a, b) - (hull - union) / hull


def transtrack(frames, max_age):
    """With no box propagated."""
    boxes, misses = {}, {}
    ids = count(1)
    for detections in frames:
        found = [each.box for each in listed(detections) if each.score >= 0.4]
        keys = list(boxes)
        costs = np.array([1 - generalised_iou(box, boxes[key]) for box in found for key in keys])
        costs = costs.reshape(len(found), len(keys))
        assigned = dict(zip(*linear_sum_assignment(costs), strict=True))
        undone = [row for row, column in assigned.items() if costs[row, column] > 1.2]
        unassigned = [row for row in range(len(found)) if row not in assigned]
        shown = {keys[column]: found[row] for row, column in assigned.items() if row not in undone}
        shown |= {next(ids): found[row] for row in unassigned + undone}
        misses = {key: number + 1 for key, number in misses.items()} | dict.fromkeys(shown, 0)
        boxes = {key: box for key, box in (boxes | shown).items() if misses[key] < max_age}
        yield shown


@dataclass(eq=False)
class Identity:
    id: int
    label: int
    embedding: np.ndarray
    box: np.ndarray = None
    peak: np.ndarray = None
    seen: int = 0


def area(box):
    return np.prod(box[2:] - box[:2])


def centres(frames, max_age=None):
    """CenterTrack's tracker as its network runs it or, with `max_age`, TraDeS's. Detections may have classes."""
    identities = []
    for step, found in enumerate(frames, 1):
        rows = [row for row in np.argsort(-found.scores) if found.scores[row] > 0.4]
        peaks = {row: centre(found.boxes[row]) + found.cues["peak"][row] for row in rows}
        taken = {}
        for row in rows:
            box = found.boxes[row]
            distances = {}
            for each in identities:
                distance = np.sum((peaks[row] + found.cues["displacement"][row] - each.peak) ** 2)
                is_free = each.seen == step - 1 and each not in taken.values() and each.label == found.classes[row]
                overlaps = not max_age or iou(box + (0, 0, 1, 1), each.box + (0, 0, 1, 1)) >= 0.05
                if is_free and overlaps and distance <= min(area(box), area(each.box)):
                    distances[each] = distance
            if distances:
                taken[row] = min(distances, key=distances.get)

        for row in [row for row in rows if row not in taken]:
            embedding = found.cues["embedding"][row]
            cosines = {
                each: embedding @ each.embedding / np.linalg.norm(each.embedding)
                for each in identities[:-1]
                if each not in taken.values() and each.label == found.classes[row]
            }
            best = max(cosines, key=cosines.get, default=None)
            if not (max_age and best and cosines[best] >= 0.3 and step - best.seen < max_age):
                best = Identity(len(identities) + 1, found.classes[row], embedding)
                identities.append(best)
            taken[row] = best

        for row, each in taken.items():
            each.embedding = 0.9 * each.embedding + 0.1 * found.cues["embedding"][row]
            each.box, each.peak, each.seen = found.boxes[row], peaks[row], step
        yield {each.id: each.box for each in taken.values()}
