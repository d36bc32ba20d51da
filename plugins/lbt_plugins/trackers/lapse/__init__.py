"""`lapse`: an online tracker for any frame rate. It follows real time, and matches by likelihood."""

from typing import Literal

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.compiled import compiled
from lbt_harness.kit.tracks import TableTracker, match, open_frame, renew, report, tally
from lbt_plugins.trackers._appearance import Looks
from lbt_plugins.trackers.lapse import camera, evidence, lives, motion
from lbt_plugins.trackers.lapse.model import CONSTANTS, MODEL, SCENE, TRACK

PARTS: dict[str, dict[str, float]] = {
    "learning": {"learning": 0},
    "camera": {"camera": 0, "camera_floor": 0},
    "flow": {"flow_reach": 1e-3},
    "perspective": {"perspective": 0},
    "overlap": {"overlap": 0},
    "scores": {"weak_noise": 0, "score_change": 0, "crowded_birth": 0},
    "coasting": {"coast": 0},
}
"""The constants that turn each part off."""
_NO_LOOKS = np.empty((0, 0), np.float32)


class Lapse(TableTracker):
    """Matches by likelihood over real elapsed time, and learns each scene's noise. For any frame rate."""

    uses = frozenset({"embedding", "camera"})
    metric = "distance"
    dtype = TRACK

    class Options(lbt.Options):
        min_score: float = Field(CONSTANTS["min_score"], ge=0, lt=1)
        """Weaker detections are ignored."""
        birth: float = Field(CONSTANTS["birth"], gt=0, le=1)
        """The least score that starts a track."""
        lifetime: float = Field(CONSTANTS["lifetime"], ge=0)
        """Seconds for which a missed track is kept."""
        without: tuple[Literal["learning", "camera", "flow", "perspective", "overlap", "scores", "coasting"], ...] = ()
        """Parts of the model to turn off, to see what they are worth."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        constants = CONSTANTS | options.model_dump(exclude={"without"}, exclude_defaults=True)
        constants["quality"] = min(constants["quality"], constants["birth"])
        for part in options.without:
            constants |= PARTS[part]
        self.model, self.scene = np.array([tuple(constants.values())], MODEL), np.zeros(1, SCENE)
        self.scene["shake"], self.scene["size"] = 1, (context.sequence and context.sequence.size) or 0
        self.looks, self.now, self.dt, self.followed = Looks(), -np.inf, 0.0, False

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        d, now, embeddings = detections, self.tick(frame), detections.cues.get("embedding")
        cosines = _NO_LOOKS if embeddings is None else self.looks.similarity(embeddings).astype(np.float32)
        if "camera" in frame.cues and not self.followed:
            camera.warp(self.tracks, frame.cues["camera"])
        self.tracks, shown = _step(
            self.tracks, d.boxes, d.scores, d.classes, cosines, self.ids, now, self.dt, self.scene, self.model
        )
        if embeddings is not None:
            self.looks.absorb(self.tracks, embeddings)
        self.followed = False
        return lbt.Tracks(*shown)

    def tick(self, frame: lbt.Frame) -> float:
        if frame.image is not None:
            self.scene["size"] = frame.image.shape[1::-1]
        self.now, self.dt = frame.time, min(max(frame.time - self.now, 1e-4), 60.0)
        return self.now

    def advance(self, dt: float) -> None:
        motion.predict(self.tracks, self.dt, self.scene[0], self.model[0])
        self.followed, self.scene["pan"] = True, 0

    def correct(self, rows: Array, boxes: Array) -> None:
        motion.correct(self.tracks, rows, motion.states_of(boxes), self.scene[0], self.model[0], False)

    def confirm(self) -> Array:
        lives.confirm(self.tracks, self.now, self.dt, self.model[0])
        return self.tracks["confirmed"] & (self.tracks["quality"] >= self.model["quality"])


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
    scenes: Array,
    models: Array,
) -> tuple[Array, tuple[Array, ...]]:
    scene, m, states, scores = scenes[0], models[0], motion.states_of(boxes), np.minimum(scores, 1.0)
    motion.predict(tracks, dt, scene, m)
    slack = camera.expect(tracks, dt, scene, m)

    rows, columns, terms = evidence.weigh(tracks, boxes, states, scores, classes, now, dt, slack, scene, m)
    evidence.add_appearance(rows, columns, terms, cosines, scene, m)
    x, y = camera.search(rows, columns, terms, len(boxes), slack, m)
    free = open_frame(tracks, len(boxes))
    match(tracks, free, rows, columns, evidence.gains(terms, x, y, m), False)
    evidence.learn_appearance(tracks, rows, columns, cosines, scene)

    camera.settle(tracks, rows, columns, terms, x, y, slack, dt, scene, m)
    motion.correct(tracks, tally(tracks, boxes, scores, now), states, scene, m, True)
    keep = lives.age(tracks, now, dt, scene, m)
    tracks, born = renew(tracks, keep, lives.births(free, boxes, scores, m), boxes, scores, classes, ids, now)
    lives.start(born, states, scene, m)
    lives.confirm(tracks, now, dt, m)
    estimates = motion.boxes_of(tracks)
    return tracks, report(tracks, estimates, lives.shown(tracks, estimates, now, scene, m))
