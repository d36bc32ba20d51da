"""`class_vote`: class as evidence, and a track's class as the vote of its detections."""

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import as_detections, build, sequence, walkers
from lbt_harness.kit import tracks, votes

PUBLISHED = ["sort", "kiou", "bytetrack", "deepsort", "centertrack", "trades", "fairmot", "gsdt", "transtrack"]
BOX = (10.0, 10.0, 60.0, 60.0)


def one_track(first_class):
    track = np.zeros(1, tracks.TRACK)
    track["label"] = first_class
    return track


def labels(track, classes, scores):
    """The track's class after each detection."""
    so_far = []
    for label, score in zip(classes, np.broadcast_to(scores, len(classes)), strict=True):
        votes.vote(track, np.array([label]), np.array([score], float))
        so_far.append(int(track["label"][0]))
    return so_far


@pytest.mark.parametrize("score", [1, 0.25, 0])
def test_a_short_run_of_another_class_changes_nothing_and_a_wrong_start_is_put_right(score):
    assert labels(one_track(2), [2, 2, 2, 7, 7, 7, 7, 2, 2], score) == [2] * 9
    assert labels(one_track(7), [7, 2, 2, 2, 2, 7], score) == [7, 7, 7, 7, 2, 2]


def test_the_commonest_class_wins_among_more_classes_than_are_counted():
    rng = np.random.default_rng(0)
    for _ in range(20):
        classes = np.where(rng.random(150) < 0.4, 0, rng.integers(1, 12, 150))
        assert labels(one_track(classes[0]), classes, 0.8)[-1] == 0


def test_votes_are_weighted_by_score():
    track = one_track(1)
    assert labels(track, [1, 1, 3], [0.125, 0.125, 1])[-1] == 3
    assert [votes.share(track[0], label) for label in (3, 1, 0)] == [0.8, 0.2, 0]


def step(tracker, index, boxes, classes):
    count = len(boxes)
    cues = {"embedding": np.ones((count, 1)), "displacement": np.zeros((count, 2))}
    frame = lbt.Frame(index, index / 30, cues={"propagated": np.empty((0, 8))})
    return tracker.update(lbt.Detections.of(boxes, np.full(count, 0.9), classes, **cues), frame)


@pytest.mark.parametrize("name", PUBLISHED)
def test_an_object_whose_class_flickers_is_one_track_of_one_class_only_with_the_option(name):
    def identities(spec):
        tracker = build("tracker", spec)
        reported = [step(tracker, index, [BOX], [label]) for index, label in enumerate([2] * 6 + [7] * 6 + [2] * 3)]
        return {pair for each in reported for pair in zip(each.ids, each.classes, strict=True)}

    assert identities(f"{name}:class_vote=true") == {(1, 2)}
    assert {(1, 2), (2, 7)} <= identities(name)


@pytest.mark.parametrize("name", PUBLISHED)
def test_of_two_detections_that_fit_alike_a_track_takes_that_of_its_class(name):
    tracker = build("tracker", f"{name}:class_vote=true")
    for index in range(5):
        step(tracker, index, [BOX, np.add(BOX, (4, 0, 4, 0))], [2, 7])
    between = np.add(BOX, (2, 0, 2, 0))
    step(tracker, 5, [between, between], [7, 2])
    association = tracker.last_association(lbt.Detections.of([between, between]))
    assert dict(zip(association.ids, association.rows, strict=True)) == {1: 1, 2: 0}


@pytest.mark.parametrize("name", ["sort", "kiou", "bytetrack", "centertrack", "transtrack"])
@pytest.mark.parametrize(("earlier", "taken"), [([2] * 100, []), ([2, 2, 2, 5] * 25, [1])])
def test_a_loose_match_of_another_class_is_taken_only_from_a_detector_that_mixes_classes(name, earlier, taken):
    tracker = build("tracker", f"{name}:class_vote=true")
    for index, label in enumerate(earlier):
        step(tracker, index, [BOX], [label])
    beside = [np.add(BOX, (16, 0, 16, 0))]
    step(tracker, len(earlier), beside, [7])
    ids = tracker.last_association(lbt.Detections.of(beside)).ids
    assert ids[ids == 1].tolist() == taken


def run(classes, vote, **options):
    truth = walkers(len(classes), count=1)
    detections = np.column_stack([as_detections(truth), classes, np.full((len(classes), 2), -1)])
    result = lbt.run(sequence(truth=truth, detections=detections), tracker=f"sort:class_vote={vote}", **options)
    return result.tracks["walk"].classes.tolist(), result["config"]["offline"]


def test_a_run_is_marked_offline_only_if_earlier_frames_were_relabelled():
    assert run([2, 2, 7, 7, 2, 2], "true") == ([2] * 6, [])
    assert run([7, 2, 2, 2, 2, 2], "true") == ([2] * 6, ["class vote"])
    assert run([7, 2, 2, 2, 2, 2], "online") == ([7, 7, 7, 7, 2, 2], [])


def test_frames_between_detections_have_the_voted_class():
    assert run([2, 2, 2, 2, 7, 7, 2, 2], "online", lbt=1, localizer="coast") == ([2] * 8, [])
