"""The plugin, and the steps of one frame."""

import math

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit import kalman, votes
from lbt_harness.kit.boxes import from_log_centres, log_variances, overlaps, to_log_centres
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.matching import match_ids
from lbt_harness.kit.tracks import TableTracker, match, open_frame, renew, report, tally
from lbt_plugins.trackers.lapse import (
    adaptation,
    appearance,
    association,
    camera,
    lifecycle,
    measurements,
    motion,
    perspective,
    recovery,
    registration,
    reporting,
)
from lbt_plugins.trackers.lapse.association import CameraMotion
from lbt_plugins.trackers.lapse.options import LapseOptions, Model, model_of
from lbt_plugins.trackers.lapse.state import SCENE, TRACK, Detection, Pair, Records, Scene

MIN_DT = 1e-4
MAX_DT = 60.0
"""The bounds on a time step, in seconds. The first frame's step is the longest."""
FOLLOWED_WEIGHT = 0.7
"""The prior probability that a track is where a localizer is sure to have followed it, against its own prediction."""
_NO_VISIBILITY = np.empty(0)


class Lapse(TableTracker):
    """Matches by likelihood over real elapsed time, and learns each scene's noise. For any frame rate."""

    Options = LapseOptions
    uses = frozenset({"embedding", "visibility", "camera"})
    embedder = "colour"
    metric = "distance"
    dtype = TRACK
    fitted_on = (
        *("MOT17-04*", "MOT17-09*", "MOT17-10*", "MOT20-01", "ETH-Sunnyday", "PETS09-S2L1", "MVI_20032", "MVI_39801"),
        *("dancetrack0004", "dancetrack0019", "dancetrack0030", "dancetrack0043", "dancetrack0065", "dancetrack0094"),
        *("0000", "0002", "0006", "0008", "0012", "0014", "0016", "0020"),  # KITTI's
        *("v_-6Os86HzwCs_c001", "v_1LwtoLPw2TU_c012", "v_2j7kLB-vEEk_c002"),  # SportsMOT's
        *("v_4LXTUim5anY_c002", "v_CW0mQbgYIF4_c004", "v_HdiyOtliFiw_c003"),
    )

    def __init__(self, options: LapseOptions, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.one_class_a_track = options.class_vote is True
        self.model = model_of(options)
        self.scene = np.zeros(1, SCENE)
        self.scene["camera_scale"] = 1
        if context.sequence and context.sequence.size:
            self.scene["image_size"] = context.sequence.size
        self.means = np.zeros((0, 0), np.float32)
        """Each track's mean embedding. It has no columns until embeddings come."""
        self.now = -np.inf
        self.frame_interval = 0.0
        self.detected_at = -np.inf

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        self.tick(frame)
        dt = min(max(self.now - self.detected_at, MIN_DT), MAX_DT)
        self.detected_at = self.now
        if "camera" in frame.cues:
            camera.warp(self.tracks, frame.cues["camera"])

        embeddings = self._embeddings(detections)
        visibility = _NO_VISIBILITY
        if "visibility" in detections.cues:
            visibility = np.ascontiguousarray(detections.cues["visibility"], np.float64)
        self.tracks, self.means, reported = _step(
            self.tracks,
            self.means,
            detections.boxes,
            detections.scores,
            detections.classes,
            embeddings,
            visibility,
            self.ids,
            self.now,
            dt,
            self.frame_interval,
            self.scene,
            self.model,
        )
        return lbt.Tracks(*reported)

    def _embeddings(self, detections: lbt.Detections) -> Array:
        """With as many columns as `means`, and zeros for a frame that has none."""
        embeddings = detections.cues.get("embedding")
        if embeddings is None or not len(detections):
            return np.zeros((len(detections), self.means.shape[1]), np.float32)
        if embeddings.shape[1] != self.means.shape[1]:
            self.means = np.zeros((len(self.tracks), embeddings.shape[1]), np.float32)
        return np.ascontiguousarray(embeddings, np.float32)

    def tick(self, frame: lbt.Frame) -> float:
        if frame.image is not None:
            height, width = frame.image.shape[:2]
            self.scene["image_size"] = (width, height)
        self.frame_interval = min(max(frame.time - self.now, MIN_DT), MAX_DT)
        self.now = frame.time
        return self.now

    def follow(self, followed: lbt.Tracks, frame: lbt.Frame) -> lbt.Tracks:
        """The filters are left alone: a localization that has strayed would take the track's identity with it."""
        self.scene["now"] = self.tick(frame)
        self.scene["frame_interval"] = self.frame_interval
        return self.reported(followed)

    def confirm(self) -> Array:
        lifecycle.confirm(self.tracks, self.scene[0], self.model[0])
        return self.tracks["confirmed"]

    def expect(self, expected: lbt.Localizations, frame: lbt.Frame) -> None:
        rows = match_ids(self.tracks["id"], expected.ids)
        is_followed = rows >= 0
        expected = expected[rows[is_followed]]
        self.tracks["followed_position"][is_followed] = to_log_centres(expected.boxes)
        self.tracks["followed_variance"][is_followed] = log_variances(expected.boxes, expected.spreads)
        self.tracks["followed_weight"][is_followed] = FOLLOWED_WEIGHT * expected.confidences


@compiled
def _step(
    tracks: Array,
    means: Array,
    boxes: Array,
    scores: Array,
    classes: Array,
    embeddings: Array,
    visibility: Array,
    ids: Array,
    now: float,
    dt: float,
    frame_interval: float,
    scenes: Records[Scene],
    models: Records[Model],
) -> tuple[Array, Array, tuple[Array, ...]]:
    """One detected frame. Returns the tracks and their mean embeddings for the next, and the columns to report."""
    scene = scenes[0]
    model = models[0]
    has_embeddings = embeddings.shape[1] > 0
    scene.now = now
    scene.dt = dt
    scene.frame_interval = frame_interval
    scene.continuity = math.exp(-dt / model.continuity_time)
    detections = measurements.measure(boxes, scores, classes, visibility, scene, model)

    motion.predict(tracks, scene, model)
    camera.predict(tracks, scene, model)
    free = _associate(tracks, means, detections, boxes, embeddings, scene, model)

    births = lifecycle.births(free, boxes, detections, scene, model)
    if births.any():
        recovery.match_overlapping(tracks, births, boxes, classes, scene)
        recovery.match_fast(tracks, births, detections, scene)
        if has_embeddings:
            recovery.match_resting(tracks, means, births, detections, boxes, embeddings, scene, model)
    matches = tally(tracks, boxes, scores, now)
    for track in tracks:
        track.followed_weight = 0.0

    # Learn from the matches, and correct.
    perspective.correct(tracks, detections, scene, model)
    reporting.estimate(tracks, detections, scene, model)
    adaptation.adapt(tracks, detections, scene, model)
    motion.correct(tracks, matches, detections["position"], detections["noise"])

    # Delete, start, confirm and report.
    survivors = lifecycle.age(tracks, detections, scene, model)
    tracks, born = renew(tracks, survivors, births, boxes, scores, classes, ids, now)
    lifecycle.start(born, detections, scene, model)
    lifecycle.confirm(tracks, scene, model)
    votes.vote(tracks, classes, scores)
    if has_embeddings:
        means = appearance.remember(tracks, means, survivors, detections, embeddings, scene)
        recovery.note_places(tracks, scene)
    estimates = reporting.estimated_boxes(tracks)
    return tracks, means, report(tracks, estimates, reporting.reported(tracks, estimates, scene, model))


@compiled
def _associate(
    tracks: Array,
    means: Array,
    detections: Records[Detection],
    boxes: Array,
    embeddings: Array,
    scene: Scene,
    model: Model,
) -> Array:
    """Match the predicted tracks, and move them with the camera. Returns the mask of the detections that are left."""
    has_embeddings = embeddings.shape[1] > 0
    predicted = from_log_centres(kalman.positions(tracks))
    rows, columns, _ = overlaps(association.gates(tracks, scene), association.centre_pixels(detections))
    pairs = association.compare(tracks, predicted, rows, columns, detections, boxes, scene, model)
    if has_embeddings:
        appearance.add_evidence(pairs, tracks, means, detections, embeddings, scene, model)

    moved = registration.STILL
    free = _assign(tracks, len(boxes), pairs, rows, columns, moved, model)
    if registration.is_worth_a_search(tracks, pairs, scene):
        moved = registration.best_motion(pairs, len(boxes), scene, model)
        _assign(tracks, len(boxes), pairs, rows, columns, moved, model)
        # All the matches measure the motion better than the one pair that proposed it.
        moved, _ = registration.fit(tracks, pairs, moved, scene, model)
        free = _assign(tracks, len(boxes), pairs, rows, columns, moved, model)
    moved, nis = registration.fit(tracks, pairs, moved, scene, model)
    camera.correct(tracks, moved, nis, scene)

    if has_embeddings:
        appearance.calibrate(tracks, pairs, scene)
    return free


@compiled
def _assign(
    tracks: Array, count: int, pairs: Records[Pair], rows: Array, columns: Array, moved: CameraMotion, model: Model
) -> Array:
    """Match the tracks anew with `count` detections, under a motion of the camera. Returns the mask of those left."""
    free = open_frame(tracks, count)
    match(tracks, free, rows, columns, association.log_likelihood_ratios(pairs, moved, model), False)
    return free
