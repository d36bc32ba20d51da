"""Observations, associations, and joint networks."""

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import as_detections, build, sequence, walkers
from lbt_harness import Origin, testing

LENGTH = 24
TEXTURE = np.random.default_rng(0).integers(40, 256, (5, 5, 3)).repeat(8, 0).repeat(8, 1)
TRACKERS = ["lapse", "sort", "kiou", "bytetrack", "deepsort", "centertrack", "trades", "fairmot", "gsdt", "transtrack"]


def square(index):
    return 10.0 + 3 * index, 20.0, 50.0 + 3 * index, 60.0


class Square(lbt.Sequence):
    name, length, fps, has_images = "square", LENGTH, 10.0, True

    def __init__(self):
        self.decoded = []

    def images(self, indices):
        for index in indices:
            self.decoded.append(index)
            image = np.zeros((90, 160, 3), np.uint8)
            left, top, right, bottom = map(int, square(index))
            image[top:bottom, left:right] = TEXTURE
            yield image

    def truth(self):
        return lbt.Truth(lbt.Table.stack((index, lbt.Tracks.of([1], [square(index)])) for index in range(LENGTH)))


def dataset_of(scene):
    return type("Squares", (lbt.Dataset,), {"sequences": lambda self, source: [scene]})


def bright(frame):
    rows, columns = np.nonzero(frame.image[..., 0])
    return np.array([(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)], float)


def joint_tracker(calls):
    class Joint(lbt.JointTracker):
        """Its network remembers the last box, and says where that has gone. Its rule keeps an id only by that cue."""

        needs = frozenset({"images", "propagated"})
        supplies = frozenset({"propagated", "brightness"})
        class_names = {3: "square"}  # noqa: RUF012

        def __init__(self, options, context):
            super().__init__(options, context)
            self.last_box, self.id = np.empty((0, 4)), 0

        def observe(self, frame, given):
            calls.append((frame.index, given is not None))
            boxes = bright(frame) if given is None else given.boxes
            propagated = np.hstack([self.last_box, boxes[: len(self.last_box)]])
            self.last_box = boxes
            found = lbt.Detections.of(boxes, classes=[3])
            return lbt.Observation.of(frame, found, propagated=propagated, brightness=frame.image.mean((0, 1)))

        def update(self, detections, frame):
            assert frame.cues["brightness"].shape == (3,)
            if not np.array_equal(frame.cues["propagated"][:, 4:], detections.boxes):
                self.id += 1
            return lbt.Tracks.of([self.id], detections.boxes, classes=detections.classes)

    return Joint


@pytest.mark.parametrize(
    ("options", "kept", "detected"),
    [
        ({}, 1, 1),
        ({"stride": 3}, 3, 3),
        ({"lbt": 3, "localizer": "coast"}, 1, 4),
        ({"lbt": 2, "stride": 2, "localizer": "flow"}, 2, 6),
    ],
)
def test_a_joint_network_runs_on_the_detected_frames_alone(options, kept, detected):
    calls, scene = [], Square()
    result = lbt.run(dataset=dataset_of(scene), tracker=joint_tracker(calls), **options)
    tracks, record = result.tracks["square"], result["config"]["sequences"]["square"]
    assert calls == [(index, False) for index in range(0, LENGTH, detected)]
    assert scene.decoded == list(range(0, LENGTH, kept if options.get("localizer") == "flow" else detected))
    assert tracks.frames.tolist() == list(range(0, LENGTH, kept)) and set(tracks.ids) == {1}
    assert result["timing"]["detected_share"] == pytest.approx(kept / detected)
    assert result["combined"]["MOTA"] > 90
    assert (record["cues"], record["class_names"]) == ({"propagated": "Joint"}, {"3": "square"})
    assert result["config"]["detector"]["name"] == "Joint"


def test_a_joint_network_supplies_the_cues_of_given_boxes():
    calls = []
    result = lbt.run(dataset=dataset_of(Square()), tracker=joint_tracker(calls), detector="truth", stride=4)
    assert calls == [(index, True) for index in range(0, LENGTH, 4)] and result["combined"]["HOTA"] == 100


def test_given_boxes_keep_their_cues_and_their_threshold():
    class Rescoring(lbt.JointTracker):
        needs = frozenset({"embedding"})

        def observe(self, frame, given):
            return lbt.Observation.of(frame, lbt.Detections.of(given.boxes))

        def update(self, detections, frame):
            return lbt.Tracks.of(detections.cues["embedding"].argmax(1), detections.boxes)

    class Reordering(Rescoring):
        def observe(self, frame, given):
            return super().observe(frame, given[::-1])

    percentages = as_detections(walkers(), np.tile((90, 40, 80), 30))
    folder = sequence(detections=np.column_stack([percentages, -np.ones((90, 3)), np.tile(np.eye(3, 16), (30, 1))]))
    tracks = lbt.run(folder, tracker=Rescoring, detector="public", threshold=50).tracks["walk"]
    assert tracks.ids.tolist() == [0, 2] * 30
    with pytest.raises(lbt.PluginError, match="dropped their cue 'embedding'"):
        lbt.run(folder, tracker=Reordering, detector="public")


def test_the_conformance_checks_run_a_joint_network_without_given_boxes_too():
    class Helpless(lbt.JointTracker):
        def observe(self, frame, given):
            return lbt.Observation.of(frame, given.copy())

        def update(self, detections, frame):
            return lbt.Tracks.of(range(len(detections)), detections.boxes)

    assert "'NoneType' object has no attribute" in testing.check(Helpless, only="unique ids")["unique ids"]


def test_a_joint_network_takes_part_in_a_study():
    result = lbt.study(
        dataset=dataset_of(Square()), tracker=joint_tracker([]), lbt=[0, 3], localizer="coast", out="out", jobs=1
    )
    assert [run["timing"]["detected_share"] for run in result["runs"]] == [1, 0.25]


@pytest.mark.parametrize("place", ["detections", "frame", "observation"])
@pytest.mark.parametrize("options", [{}, {"stride": 8}, {"lbt": 7, "localizer": "flow"}])
def test_a_detectors_frame_cue_reaches_the_tracker_wherever_it_is_put(place, options):
    class Propagating(lbt.Detector):
        needs, supplies, stateful = frozenset({"images"}), frozenset({"propagated"}), True
        last = np.empty((0, 4))

        def observe_frames(self, frames):
            return super().observe_frames(frames) if place != "observation" else [self.observed(*frames)]

        def observed(self, frame):
            boxes, last = bright(frame), self.last
            self.last = boxes
            return lbt.Observation.of(frame, lbt.Detections.of(boxes), propagated=np.hstack([last, boxes[: len(last)]]))

        def detect(self, frames):
            observation = self.observed(*frames)
            (frames[0].cues if place == "frame" else observation.detections.cues).update(observation.cues)
            return [observation.detections]

    result = lbt.run(dataset=dataset_of(Square()), detector=Propagating, tracker="transtrack:max_cost=0.2", **options)
    assert set(result.tracks["square"].ids) == {1} and result["combined"]["MOTA"] == 100


def test_the_cache_gives_back_every_part_of_an_observation():
    calls, seen = [], []

    class Rich(lbt.Detector):
        needs, supplies, fingerprint = frozenset({"images"}), frozenset({"depth", "light"}), "1"

        def observe_frames(self, frames):
            (frame,) = frames
            found = lbt.Detections.of(np.vstack([bright(frame)] * 2), [0.9, 0.8], depth=np.array([[1.0], [2.0]]))
            found.raw_scores = np.array([20.0, 50.0])
            frame.cues["names"] = np.array(["not", "stored"])
            return [lbt.Observation.of(frame, found, light=np.arange(3))]

    class Spy(lbt.Tracker):
        needs = frozenset({"depth", "light"})

        def update(self, detections, frame):
            seen.append((detections.scores.tolist(), detections.cues["depth"].tolist(), frame.cues["light"].tolist()))
            return lbt.Tracks.of()

    for _ in range(2):
        result = lbt.run(dataset=dataset_of(Square()), detector=Rich, tracker=Spy, threshold=30, frames="1:2")
        calls.append(result["timing"]["replayed"])
    assert calls == [False, True] and seen == [([0.8], [[2.0]], [0, 1, 2])] * 4


@pytest.mark.parametrize("name", TRACKERS)
def test_every_built_in_says_which_detection_each_track_took(name):
    """The first row is too weak for most, the rest are not in order of score, and two boxes are the same."""
    tracker = build("tracker", f"{name}:class_vote=false")  # With a vote, lapse takes those two for one object.
    boxes = np.array([(500, 0, 530, 60), (0, 0, 30, 60), (100, 0, 130, 60), (100, 0, 130, 60)], float)
    for index in range(3):
        cues = {"embedding": np.eye(4), "displacement": np.zeros((4, 2))}
        detections = lbt.Detections.of(boxes, [0.01, 0.8, 0.95, 0.9], [1, 2, 3, 4], **cues)
        tracker.update(detections, lbt.Frame(index, index / 10, cues={"propagated": np.tile(boxes, 2)}))
        association = tracker.last_association(detections)
        class_of = dict(zip(tracker.tracks["id"].tolist(), tracker.tracks["label"].tolist(), strict=True))
        assert [class_of[each] for each in association.ids.tolist()] == detections.classes[association.rows].tolist()
        assert {1, 2, 3} <= set(association.rows.tolist())


class Shifting(lbt.Tracker):
    """Its boxes lie far from their detections, so that no overlap could tell which it took."""

    def update(self, detections, frame):
        return lbt.Tracks.of(detections.classes, detections.boxes + 1000)

    def last_association(self, detections):
        return lbt.Association.of(detections.classes, range(len(detections)))


def test_a_tracker_with_update_alone_may_say_which_detection_it_took():
    detections = np.column_stack([as_detections(walkers(), 0.2), walkers()[:, 1]])
    tracks = lbt.run(sequence(detections=detections), tracker=Shifting, lbt=3, localizer="coast").tracks["walk"]
    assert len(tracks) == 90
    assert tracks.origins.tolist() == np.where(tracks.frames % 4, Origin.COASTED, Origin.DETECTED).tolist()


def test_a_wrong_association_names_the_tracker():
    class Wrong(Shifting):
        def last_association(self, detections):
            return lbt.Association.of([1], [len(detections)])

    with pytest.raises(lbt.PluginError, match=r"tracker 'Wrong', walk, frame 1: .*association"):
        lbt.run(sequence(), tracker=Wrong, lbt=3, localizer="coast")
