"""Named trackers against plain statements of their authors' rules, and at the edges of their tracks' lives."""

from functools import partial

import numpy as np
import pytest

import lbt_harness as lbt
import plain_trackers
from helpers import build

PROPAGATED = {"propagated": np.empty((0, 8))}


def seen_at(*lefts, score=0.95):
    """Boxes of 40 by 100 in a row, which all look alike."""
    count = len(lefts)
    boxes = [(left, 0, left + 40, 100) for left in lefts]
    return lbt.Detections.of(
        boxes, [score] * count, embedding=np.eye(4)[[0] * count], displacement=np.zeros((count, 2))
    )


def reported(spec, frames, fps=30):
    """For each frame, the boxes by id."""
    tracker = build("tracker", spec, fps=fps)
    shown = [tracker.update(each, lbt.Frame(k, k / fps, cues=dict(PROPAGATED))) for k, each in enumerate(frames)]
    return [dict(zip(tracks.ids.tolist(), tracks.boxes, strict=True)) for tracks in shown]


def crowd(seed, count=7, length=60):
    """Objects that jostle in a small space, with misses that come in runs and scores on either side of each limit."""
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, (120, 30), (count, 2)) + rng.normal(0, 3, (length, count, 2)).cumsum(0)
    looks = rng.normal(size=(count, 8))
    visible = np.ones(count, bool)
    frames = []
    for each in corners:
        visible ^= rng.random(count) < 0.25
        boxes = np.hstack([each, each + rng.normal((40, 100), 1.5, (count, 2))])
        embeddings = looks + rng.normal(0, 0.7, looks.shape)
        embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
        scores = rng.choice([0.1, 0.3, 0.4, 0.6, 0.65, 0.7, 0.8, 0.9, 0.95, 1], count)
        frames.append(lbt.Detections.of(boxes, scores, embedding=embeddings)[visible])
    return frames


def assert_same_tracks(ours, theirs):
    for number, (shown, expected) in enumerate(zip(ours, theirs, strict=True), 1):
        assert shown.keys() == expected.keys(), f"frame {number}"
        assert all(np.allclose(shown[key], expected[key], rtol=0, atol=1e-6) for key in shown), f"frame {number}"


@pytest.mark.parametrize(("fps", "buffer"), [(0.5, 0), (1, 1), (4, 4), (30, 30)])
@pytest.mark.parametrize(
    ("name", "passes"),
    [
        ("bytetrack", plain_trackers.bytetrack_passes),
        ("fairmot", plain_trackers.fairmot_passes),
        ("gsdt", partial(plain_trackers.fairmot_passes, limit=0.7)),
    ],
)
def test_buffered_trackers_equal_their_plain_statements(name, passes, fps, buffer):
    for seed in range(3):
        frames = crowd(seed)
        assert_same_tracks(reported(name, frames, fps), plain_trackers.buffered(frames, passes, buffer))


@pytest.mark.parametrize(("gallery", "max_age"), [(1, 30), (5, 3), (100, 30)])
def test_deepsort_equals_its_plain_statement(gallery, max_age):
    spec = f"deepsort:max_cosine=0.4,gallery={gallery},max_age={max_age}"
    for seed in range(2):
        frames = crowd(seed)
        assert_same_tracks(reported(spec, frames), plain_trackers.deepsort(frames, 0.4, gallery, max_age))


@pytest.mark.parametrize("patience", [0, 3, 24])
def test_kiou_equals_its_plain_statement(patience):
    for seed in range(4):
        frames = crowd(seed)
        assert_same_tracks(reported(f"kiou:patience={patience}", frames), plain_trackers.kiou(frames, patience))


@pytest.mark.parametrize("max_age", [1, 3, 32])
def test_transtrack_equals_its_plain_statement_which_weighs_every_pair(max_age):
    """Boxes come and go all over a wide scene, so pairs that are far apart decide many of the matches."""
    rng = np.random.default_rng(max_age)
    frames = []
    for count in rng.integers(0, 25, 25):
        corners = rng.uniform(0, (600, 300), (count, 2))
        boxes = np.hstack([corners, corners + rng.uniform(20, 100, (count, 2))])
        frames.append(lbt.Detections.of(boxes, rng.uniform(0.3, 1, count), embedding=np.ones((count, 1))))
    assert_same_tracks(reported(f"transtrack:max_age={max_age}", frames), plain_trackers.transtrack(frames, max_age))


def test_kiou_serves_a_continued_track_before_an_older_one_that_was_found_again():
    frames = [seen_at(0, 30), seen_at(30), seen_at(0, 30), seen_at(15)]
    assert list(reported("kiou", frames)[-1]) == [2]


@pytest.mark.parametrize(
    ("spec", "misses"),
    [
        ("bytetrack", 31),
        ("fairmot", 31),
        ("gsdt", 31),
        ("kiou", 23),
        ("centertrack", 0),
        ("trades", 18),
        ("trades:max_age=1", 0),
        ("transtrack", 31),
        ("transtrack:max_age=0", 0),
    ],
)
def test_the_most_misses_that_an_id_survives(spec, misses):
    for gap, expected in ((misses, 1), (misses + 1, 2)):
        frames = [seen_at(0), *[seen_at()] * gap, seen_at(0), seen_at(0)]
        assert list(reported(spec, frames)[-1]) == [expected]


def test_a_track_that_bytetrack_found_again_after_it_expired_ends_at_its_next_miss():
    for gap, expected in ((30, 1), (31, 2)):
        frames = [seen_at(0), *[seen_at()] * gap, *[seen_at(0)] * 5, seen_at(), seen_at(0), seen_at(0)]
        assert list(reported("bytetrack", frames)[-1]) == [expected]


@pytest.mark.parametrize(("name", "ids"), [("centertrack", []), ("trades", []), ("fairmot", []), ("transtrack", [1])])
def test_a_score_at_the_threshold(name, ids):
    assert list(reported(name, [seen_at(0, score=0.4)])[0]) == ids


@pytest.mark.parametrize("name", ["bytetrack", "fairmot"])
def test_a_localization_counts_as_the_same_detection_would(name):
    frames = [seen_at(), *[seen_at(3 * k) for k in range(4)]]
    tracker = build("tracker", name, fps=30)
    for k, detections in enumerate(frames):
        frame = lbt.Frame(k, k / 30)
        if k in (2, 3):
            shown = tracker.follow(lbt.Tracks.of([1], detections.boxes, origins=[lbt.Origin.LOCALIZED]), frame)
        else:
            shown = tracker.update(detections, frame)
    assert shown.boxes[0] == pytest.approx(reported(name, frames)[-1][1])


def test_in_lbt_an_expired_track_is_not_kept_for_another_round():
    tracker = build("tracker", "bytetrack", fps=5)
    for k in range(26):
        frame = lbt.Frame(k, k / 5)
        if k % 8:
            shown = tracker.follow(lbt.Tracks.of(), frame)
        else:
            shown = tracker.update(seen_at(0) if k in (0, 24) else seen_at(), frame)
    assert tracker.sighted().ids.tolist() == [2] and not len(shown)
