"""Each tracker's published behaviour, and what holds for all."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lbt_harness as lbt
from helpers import as_detections, build, sequence, walkers

TRACKERS = ["lapse", "sort", "kiou", "bytetrack", "deepsort", "centertrack", "trades", "fairmot", "gsdt", "transtrack"]


def box(x, y=0, width=40, height=100):
    return (x, y, x + width, y + height)


def found(*boxes, score=0.95, looks=None, shift=0, classes=None):
    embedding = np.eye(16)[list(range(len(boxes))) if looks is None else looks]
    return lbt.Detections.of(
        boxes,
        np.full(len(boxes), score),
        classes,
        embedding=embedding,
        displacement=np.tile((shift, 0.0), (len(boxes), 1)),
    )


def play(spec, frames, fps=30, cues=None, stride=1):
    """The tracks reported in each frame."""
    tracker, cues = build("tracker", spec, fps=fps), cues or {"propagated": np.empty((0, 8))}
    return [tracker.update(each, lbt.Frame(k * stride, k / fps, cues=dict(cues))) for k, each in enumerate(frames)]


def ids(*arguments, **options):
    return [each.ids.tolist() for each in play(*arguments, **options)]


A, NOTHING = found(box(0)), found()


def with_class_as_a_wall(name):
    return f"{name}:class_vote=false"


@pytest.mark.parametrize("name", TRACKERS)
@settings(max_examples=15)
@given(seed=st.integers(0, 2**31), fps=st.sampled_from([1, 7, 30]))
def test_invariants(name, seed, fps):
    rng = np.random.default_rng(seed)
    corners, frames = rng.uniform(0, 200, (12, 2)) + rng.normal(0, 6, (25, 12, 2)).cumsum(0), []
    for each in corners:
        seen = np.flatnonzero(rng.random(12) < rng.choice([0, 0.7, 1, 1]))
        frames.append(found(*(box(*each[k]) for k in seen), looks=seen, classes=seen % 2, score=rng.uniform(0.3, 1)))
    name = with_class_as_a_wall(name)
    shown, class_of = play(name, frames, fps), {}
    for tracks, again, detections in zip(shown, play(name, frames, fps), frames, strict=True):
        assert len(set(tracks.ids)) == len(tracks) and (tracks.ids >= 1).all()
        assert np.isfinite(tracks.boxes).all()
        assert (tracks.origins == lbt.Origin.DETECTED).sum() <= len(detections)
        assert all(
            class_of.setdefault(key, label) == label for key, label in zip(tracks.ids, tracks.classes, strict=True)
        )
        assert np.array_equal(tracks.boxes, again.boxes) and np.array_equal(tracks.ids, again.ids)


@pytest.mark.parametrize("name", TRACKERS)
def test_an_id_never_passes_to_another_class(name):
    shown = play(with_class_as_a_wall(name), [found(box(0), classes=[1])] * 5 + [found(box(0), classes=[2])] * 5)
    assert shown[4].classes.tolist() == [1]
    assert shown[4].ids[0] not in shown[-1].ids[shown[-1].classes == 2] and 2 in shown[-1].classes


def test_sort_reports_a_late_object_on_its_fourth_detection_and_one_miss_hides_it_twice_more():
    assert ids("sort", [NOTHING] * 3 + [A] * 4 + [NOTHING] + [A] * 3) == [[]] * 6 + [[1], [], [], [], [1]]


def test_sort_forgets_after_two_misses():
    assert ids("sort:min_hits=0", [A, NOTHING, NOTHING, A]) == [[1], [], [], [2]]


def test_kiou_counts_patience_in_frames_of_the_source():
    frames = [A, NOTHING, NOTHING, A]
    assert ids("kiou", frames, stride=8)[-1] == [1]
    assert ids("kiou", frames, stride=9)[-1] == [2]


def test_kiou_offline_step_is_marked_and_can_be_turned_off():
    truth = walkers(count=1)
    folder = sequence(
        truth=truth,
        detections=np.vstack([as_detections(np.delete(truth, [10, 11], 0)), (5, -1, 500, 500, 30, 60, 0.9)]),
    )
    offline, online = (lbt.run(folder, tracker=spec) for spec in ("kiou", "kiou:offline=false"))
    assert (offline["combined"]["FP"], offline["combined"]["FN"], offline["config"]["offline"]) == (0, 0, ["kiou"])
    assert (online["combined"]["FP"], online["combined"]["FN"], online["config"]["offline"]) == (1, 2, [])


def test_bytetrack_low_scores_continue_tracks_and_start_none():
    assert ids("bytetrack", [A, *[found(box(0), box(300), score=0.3)] * 3]) == [[1]] * 4


def test_bytetrack_confirms_on_the_second_detection_and_keeps_wide_boxes():
    assert ids("bytetrack", [NOTHING, *[found(box(0, width=300))] * 2]) == [[], [], [1]]


def test_bytetrack_keeps_a_lost_track_for_a_second_at_any_rate():
    frames = [A, *[NOTHING] * 8, A, A]
    assert (ids("bytetrack", frames, fps=30)[-1], ids("bytetrack", frames, fps=5)[-1]) == ([1], [2])


@pytest.mark.parametrize("name", ["deepsort", "fairmot", "gsdt"])
def test_appearance_decides_between_close_objects(name):
    last = play(name, [found(box(0), box(10))] * 4 + [found(box(0), box(10), looks=[1, 0])] * 6)[-1]
    assert last.ids[np.argsort(last.boxes[:, 0])].tolist() == [2, 1]


def test_deepsort_confirms_on_the_third_detection_and_reports_one_stale_frame():
    assert ids("deepsort", [A, A, A, NOTHING, NOTHING, A]) == [[], [], [1], [1], [], [1]]


def test_gsdt_accepts_a_worse_likeness_than_fairmot():
    changed = found(box(0))
    changed.cues["embedding"] = np.eye(16)[:1] * 0.45 + np.eye(16)[1:2] * 0.893
    frames = [A, A, NOTHING, changed]
    assert (ids("fairmot", frames)[-1], ids("gsdt", frames)[-1]) == ([], [1])


def test_centertrack_follows_the_displacement_and_forgets_at_once():
    assert ids("centertrack", [A, found(box(200), shift=-200), found(box(400)), NOTHING, found(box(400))]) == [
        [1],
        [1],
        [2],
        [],
        [3],
    ]


def test_trades_needs_overlap_and_then_falls_back_on_appearance():
    assert ids("trades", [A, found(box(200), shift=-200, looks=[1]), NOTHING, found(box(900))]) == [[1], [2], [], [1]]


@pytest.mark.parametrize("rounding", [0, 0.01])
def test_transtrack_matches_the_propagated_box(rounding):
    frames = [A, found(box(0), box(500))]
    last = play("transtrack", frames, cues={"propagated": np.array([(*box(rounding), *box(490))], float)})[-1]
    assert last.boxes[last.ids == 1, 0] == 500


def test_lapse_follows_uneven_time():
    tracker, times = build("tracker", "lapse"), [0, 0.1, 0.2, 0.3, 0.4, 1.6, 1.65, 2.9]
    for index, time in enumerate(times):
        shown = tracker.update(lbt.Detections.of([box(120 * time), box(900 - 120 * time, 60)]), lbt.Frame(index, time))
        assert shown.ids.tolist() == [1, 2]


def test_lapse_has_probation_in_seconds():
    frames = [found(box(900)), *[NOTHING] * 2, *[found(box(0), score=0.66)] * 12]
    assert ids("lapse", frames, fps=1)[3] == [2]
    assert ids("lapse", frames, fps=60)[3::11] == [[], [2]]


def test_lapse_finds_a_jolt_of_the_camera_from_the_boxes():
    spots = np.random.default_rng(0).uniform(0, 600, (12, 2))
    frames = [lbt.Detections.of([box(x + jolt, y) for x, y in spots]) for jolt in (0, 0, 0, 55)]
    before, after = play("lapse", frames, fps=1)[-2:]
    assert after.ids.tolist() == before.ids.tolist()
    assert np.allclose(after.boxes - before.boxes, (55, 0, 55, 0), atol=5)


def test_lapse_uses_measured_camera_motion():
    frames = [lbt.Detections.of([box(2000 * k)]) for k in range(3)]
    assert ids("lapse", frames, cues={"camera": np.array([[1.0, 0, 2000], [0, 1, 0]])})[-1] == [1]
    assert 1 not in ids("lapse", frames)[-1]


def test_lapse_uses_embeddings_when_it_has_them():
    jitter = np.random.default_rng(0).normal(0, 6, (24, 2))
    frames = [found(box(a), box(12 + b), looks=[0, 1] if k < 22 else [1, 0]) for k, (a, b) in enumerate(jitter)]
    for each in frames:
        each.cues["embedding"] = each.cues["embedding"] * 0.9 + 0.1
    last = play("lapse", frames, fps=1)[-1]
    assert last.boxes[last.ids == 1, 0] == pytest.approx(
        frames[-1].boxes[1, 0], abs=abs(frames[-1].boxes[1, 0] - frames[-1].boxes[0, 0]) / 2
    )


def test_smoothing_fills_gaps_and_steadies_boxes():
    truth = walkers()
    detections = as_detections(truth[truth[:, 0] % 7 != 5])
    detections[:, 2:4] += np.random.default_rng(0).normal(0, 2, (len(detections), 2))
    plain, smooth = (
        lbt.run(sequence(detections=detections), tracker="kiou:offline=false", smooth=each) for each in (False, True)
    )
    assert (plain["combined"]["FN"], smooth["combined"]["FN"], smooth["config"]["offline"]) == (12, 0, ["smooth"])
    assert smooth["combined"]["MOTP"] > plain["combined"]["MOTP"] + 3
