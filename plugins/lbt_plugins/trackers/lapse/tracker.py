"""The plugin, and the steps of one frame."""

from dataclasses import astuple, replace

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.boxes import overlaps
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.tracks import TableTracker, match, open_frame, renew, report, tally
from lbt_plugins.trackers._appearance import Appearance
from lbt_plugins.trackers.lapse import adaptation, appearance, association, camera, lifecycle, motion, perspective
from lbt_plugins.trackers.lapse.constants import Constants, Part, without
from lbt_plugins.trackers.lapse.state import SCENE, TRACK, Records, Scene, dtype_of

MIN_DT = 1e-4
MAX_DT = 60.0
"""The bounds on a time step, in seconds. The first frame's step is the longest."""
_CONSTANTS = dtype_of(Constants)
_NO_COSINES = np.empty((0, 0), np.float32)


class Lapse(TableTracker):
    """Matches by likelihood over real elapsed time, and learns each scene's noise. For any frame rate."""

    uses = frozenset({"embedding", "camera"})
    metric = "distance"
    dtype = TRACK
    fitted_on = (
        "MOT17-02*",
        "MOT17-04*",
        "MOT17-10*",
        "MOT20-01",
        "ETH-Sunnyday",
        "PETS09-S2L1",
        "dancetrack0004",
        "dancetrack0019",
        "dancetrack0030",
        "dancetrack0043",
        "dancetrack0065",
        "dancetrack0094",
        "MVI_20032",
        "MVI_39801",
    )

    class Options(lbt.Options):
        min_score: float = Field(Constants.min_score, ge=0, lt=1)
        """Weaker detections are ignored."""
        birth: float = Field(Constants.birth_score, gt=0, le=1)
        """The least score that starts a track."""
        lifetime: float = Field(Constants.lifetime, ge=0)
        """Seconds for which a missed track is kept."""
        without: tuple[Part, ...] = ()
        """Parts of the model to turn off, to see what they are worth."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        # Each is an array of one record, which is the quickest thing to pass to compiled code.
        self.model = np.array([astuple(_constants(options))], _CONSTANTS)
        self.scene = np.zeros(1, SCENE)
        self.scene["camera_scale"] = 1
        if context.sequence and context.sequence.size:
            self.scene["image_size"] = context.sequence.size
        self.appearance = Appearance()
        self.now = -np.inf
        self.dt = 0.0
        self.followed = False
        """Whether LBT has moved the tracks since the last detected frame. They have then moved with the camera."""

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        now = self.tick(frame)
        if "camera" in frame.cues and not self.followed:
            camera.warp(self.tracks, frame.cues["camera"])
        self.followed = False

        embeddings = detections.cues.get("embedding")
        cosines = _NO_COSINES if embeddings is None else self.appearance.cosines(embeddings).astype(np.float32)
        self.tracks, reported = _step(
            self.tracks,
            detections.boxes,
            detections.scores,
            detections.classes,
            cosines,
            self.ids,
            now,
            self.dt,
            self.scene,
            self.model,
        )
        if embeddings is not None:
            self.appearance.update(self.tracks, embeddings)
        return lbt.Tracks(*reported)

    def tick(self, frame: lbt.Frame) -> float:
        if frame.image is not None:
            height, width = frame.image.shape[:2]
            self.scene["image_size"] = (width, height)
        self.dt = min(max(frame.time - self.now, MIN_DT), MAX_DT)
        self.now = frame.time
        return self.now

    def advance(self, dt: float) -> None:
        motion.predict(self.tracks, self.dt, self.scene[0], self.model[0])
        self.scene["camera_velocity"] = 0
        self.followed = True

    def correct(self, rows: Array, boxes: Array) -> None:
        base_noise = motion.scene_noise(self.scene[0], self.model[0])
        motion.correct(self.tracks, rows, motion.measurements_of(boxes), base_noise, self.model[0])

    def confirm(self) -> Array:
        lifecycle.confirm(self.tracks, self.now, self.dt, self.model[0])
        return self.tracks["confirmed"] & (self.tracks["mean_score"] >= self.model["min_mean_score"])


def _constants(options: Lapse.Options) -> Constants:
    model = Constants(min_score=options.min_score, birth_score=options.birth, lifetime=options.lifetime)
    if options.birth < model.min_mean_score:  # What may start a track may also be reported.
        model = replace(model, min_mean_score=options.birth)
    for part in options.without:
        model = without(model, part)
    return model


@compiled
def _step(
    tracks: Array,
    boxes: Array,
    scores: Array,
    classes: Array,
    cosines: Array,
    ids: Array,
    now: float,
    dt: float,
    scenes: Records[Scene],
    models: Records[Constants],
) -> tuple[Array, tuple[Array, ...]]:
    """One detected frame. Returns the tracks for the next, and the columns of those to report."""
    scene = scenes[0]
    model = models[0]
    scores = np.minimum(scores, 1.0)
    measurements = motion.measurements_of(boxes)
    base_noise = motion.scene_noise(scene, model)
    slope = perspective.update_slope(boxes, measurements, scores, scene, model)

    # Predict.
    motion.predict(tracks, dt, scene, model)
    camera_variance = camera.predict(tracks, dt, scene, model)
    predicted = motion.boxes_of(tracks)

    # Gate, and weigh each pair.
    gates = association.gates(tracks, base_noise, camera_variance, model)
    rows, columns, _ = overlaps(gates, association.centre_pixels(measurements, scores, model))
    pairs = association.compare(
        tracks, predicted, rows, columns, boxes, measurements, scores, classes, base_noise, slope, now, dt, scene, model
    )
    if cosines.size:
        appearance.add_evidence(pairs, cosines, scene, model)

    # Assign, under the likeliest camera motion.
    shift_x, shift_y = camera.best_shift(pairs, len(boxes), camera_variance, model)
    free = open_frame(tracks, len(boxes))
    match(tracks, free, rows, columns, association.log_likelihood_ratios(pairs, shift_x, shift_y, model), False)
    matches = tally(tracks, boxes, scores, now)

    # Learn from the matches, and correct.
    if cosines.size:
        appearance.calibrate(tracks, pairs, cosines, scene)
    camera.correct(tracks, pairs, shift_x, shift_y, camera_variance, dt, scene, model)
    adaptation.adapt(tracks, measurements, base_noise, scene, model)
    motion.correct(tracks, matches, measurements, base_noise, model)

    # Delete, start, confirm and report.
    survivors = lifecycle.age(tracks, now, dt, scene, model)
    births = lifecycle.births(free, boxes, scores, model)
    tracks, born = renew(tracks, survivors, births, boxes, scores, classes, ids, now)
    lifecycle.start(born, measurements, scene, model)
    lifecycle.confirm(tracks, now, dt, model)
    estimates = motion.boxes_of(tracks)
    return tracks, report(tracks, estimates, lifecycle.reported(tracks, estimates, now, scene, model))
