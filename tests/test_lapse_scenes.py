"""Scenes on which any viewer knows the right tracks."""

import numpy as np
import pytest

import lbt_harness as lbt

SIZE = (1920, 1080)


def box(x, y, width=40, height=100):
    return [x - width / 2, y - height / 2, x + width / 2, y + height / 2]


def track(frames, fps=30, tracker="lapse"):
    """Each frame is `Detections`, or a list of boxes that score 0.9."""
    stream = lbt.Stream(tracker=tracker, fps=fps)
    given = [
        each if isinstance(each, lbt.Detections) else lbt.Detections.of(each, [0.9] * len(each)) for each in frames
    ]
    return [stream.step(detections=each) for each in given]


def all_ids(results):
    return {each for tracks in results for each in tracks.ids.tolist()}


def identities(results, frames):
    """For each object, the ids of the reported boxes that lay nearest to it. Objects keep their order in `frames`."""
    given = [set() for _ in frames[0]]
    for tracks, boxes in zip(results, frames, strict=True):
        for ids, each in zip(given, boxes, strict=True):
            ids.add(int(tracks.ids[np.abs(tracks.boxes - each).sum(1).argmin()]))
    return given


@pytest.mark.parametrize("seed", range(3))
def test_a_flickering_class_neither_splits_a_track_nor_changes_its_class(seed):
    random = np.random.default_rng(seed)
    classes = [2, 2, 2, *random.choice([2, 5, 7], 87, p=[0.7, 0.15, 0.15])]
    results = track([lbt.Detections.of([box(300 + 8 * k, 500, 180, 110)], [0.85], [c]) for k, c in enumerate(classes)])
    assert all_ids(results) == {1}
    assert {each for tracks in results for each in tracks.classes.tolist()} == {2}


def test_two_names_for_one_object_start_one_track():
    both = lbt.Detections.of([box(300, 500, 180, 110), box(302, 500, 182, 110)], [0.99, 0.98], [2, 7])
    assert all_ids(track([both] * 10)) == {1}
    assert all_ids(track([both] * 10, tracker="lapse:class_vote=false")) == {1, 2}


def test_class_decides_between_objects_that_are_alike_in_all_else():
    apart = lbt.Detections.of([box(300, 500), box(330, 500)], classes=[0, 1])
    met = lbt.Detections.of([box(314, 500), box(316, 500)], classes=[1, 0])
    last = track([apart] * 20 + [met], fps=1)[-1]
    assert last.boxes[last.ids == 1, 0] > last.boxes[last.ids == 2, 0]


def weak(seed, frames=40):
    scores = np.random.default_rng(seed).uniform(0.35, 0.58, (frames, 2))
    return [lbt.Detections.of([box(300 + 2 * k, 400), box(1300 - 2 * k, 600)], each) for k, each in enumerate(scores)]


@pytest.mark.parametrize("seed", range(3))
def test_a_detector_with_low_scores_starts_tracks(seed):
    results = track(weak(seed))
    assert all_ids(results) == {1, 2}
    assert all(len(tracks) == 2 for tracks in results[8:])


def test_the_same_scores_start_none_from_a_detector_that_is_sure_of_others():
    sure = lbt.Detections.of([box(800, 200)], [0.95])
    assert all_ids(track([lbt.Detections.join([sure, each]) for each in weak(0)])) == {1}


def test_clutter_in_an_empty_scene_starts_no_track():
    assert all_ids(track([lbt.Detections.of([box(800, 200)], [0.3])] * 30)) == set()


def test_a_birth_score_that_is_given_is_the_detectors_own():
    frames = [lbt.Detections.of([box(300, 400), box(900, 400)], [0.5, 0.42])] * 10
    assert all_ids(track(frames, tracker="lapse:birth=0.45")) == {1}
    assert all_ids(track(frames, tracker="lapse:birth=0.4")) == {1, 2}
    assert all_ids(track(frames, tracker="lapse:birth=0.6")) == set()


@pytest.mark.parametrize(("size", "speed"), [(12, 32), (6, 50), (20, 20)])
def test_a_small_fast_ball_keeps_its_id_through_a_bounce_and_a_miss(size, speed):
    random = np.random.default_rng(size)
    frames = []
    y, fall = 500.0, -15.0
    for k in range(36):
        y += fall
        fall += 2
        if y > 700:
            fall = -0.8 * abs(fall)
        ball = np.add(box(100 + speed * k, y, size, size), random.normal(0, 0.4, 4))
        frames.append([box(1500 - 3 * k, 900)] if k == 12 else [box(1500 - 3 * k, 900), ball])
    assert len(all_ids(track(frames, fps=25))) == 2


def crowd(seed, count=40):
    random = np.random.default_rng(seed)
    return np.array([box(*random.uniform((500, 350), (1400, 750))) for _ in range(count)])


@pytest.mark.parametrize("seed", range(3))
def test_a_zoom_is_found_from_the_boxes(seed):
    centre = np.tile(SIZE, 2) / 2
    zooms = [1, 1, 1, 1.2, 1.5, 1.85, 1.6, 1.3]
    frames = [centre + (crowd(seed) - centre) * zoom for zoom in zooms]
    assert all(len(ids) == 1 for ids in identities(track(frames, fps=1), frames))
    assert any(len(ids) > 1 for ids in identities(track(frames, 1, "lapse:without=zoom,perspective"), frames))


def test_parked_cars_keep_their_ids_before_a_camera_that_drives_past():
    """A pinhole camera at 6 m/s and 2 frames a second, with a car every 9 m on each side."""
    cars = [(side, distance) for distance in range(20, 200, 9) for side in (-4, 5)]
    stream = lbt.Stream(fps=2)
    ids = {car: set() for car in cars}
    for k in range(40):
        depths = {car: car[1] - 3 * k for car in cars if 8 < car[1] - 3 * k < 45}
        boxes = [box(960 + 1000 * car[0] / z, 540 + 800 / z, 2200 / z, 1500 / z) for car, z in depths.items()]
        tracks = stream.step(detections=lbt.Detections.of(boxes))
        for car, each in zip(depths, boxes, strict=True):
            ids[car].add(int(tracks.ids[np.abs(tracks.boxes - each).sum(1).argmin()]))
    seen = [each for each in ids.values() if each]
    assert sum(len(each) == 1 for each in seen) >= 0.85 * len(seen)


def test_exact_boxes_are_reported_as_they_are_and_noisy_ones_are_smoothed():
    def error(truth, given, fps):
        return np.abs(np.concatenate([tracks.boxes for tracks in track(given, fps)[20:]]) - truth[20:]).mean()

    running = np.array([box(300 + 15 * k, 500, 50 + 15 * (-1) ** k, 100 + 5 * (k % 3)) for k in range(80)])
    assert error(running, [lbt.Detections.of([each]) for each in running], fps=5) < 0.5

    walking = np.array([box(300 + 2 * k, 500) for k in range(200)])
    noisy = walking + np.random.default_rng(0).normal(0, 2, walking.shape)
    assert error(walking, noisy[:, None].tolist(), fps=30) < 0.8 * np.abs(noisy - walking).mean()


RED, BLUE, GREY = (40, 40, 200), (200, 60, 40), (150, 150, 150)


def parked(second_colour, hidden_seconds=8, fps=10, **options):
    """A lorry covers a parked car from the left, waits, and drives on. Returns the car's first id and its last."""
    stream = lbt.Stream(detector=lambda image: found, fps=fps, **options)
    fronts = [0] * 2 * fps + list(range(140, 330, 15)) + [330] * hidden_seconds * fps + list(range(330, 640, 15))
    ids = []
    for k, front in enumerate(fronts):
        image = np.full((240, 640, 3), (60, 110, 60), np.uint8)
        image[100:160, 200:300] = RED if k < len(fronts) / 2 else second_colour
        back = max(front - 170, 0)
        image[70:190, back:front] = GREY
        visible = [x for x in range(200, 300) if not back <= x < front]
        found = [[visible[0], 100, visible[-1] + 1, 160, 0.9]] if len(visible) > 30 else []
        found += [[back, 70, front, 190, 0.9]] if front else []
        tracks = stream.step(image)
        if len(visible) == 100 and len(tracks):
            ids.append(int(tracks.ids[np.abs(tracks.boxes - (200, 100, 300, 160)).sum(1).argmin()]))
    return ids[0], ids[-1]


@pytest.mark.parametrize("options", [{}, {"lbt": 4, "localizer": "coast"}])
def test_a_parked_car_that_was_hidden_for_long_gets_its_id_back(options):
    assert parked(RED, **options) == (1, 1)


def test_another_car_in_its_place_does_not():
    assert parked(BLUE)[1] != 1


def test_nor_does_the_same_car_without_appearance():
    assert parked(RED, embedder="none")[1] != 1


def looking(*embedding):
    return lbt.Detections.of([box(300, 400)], embedding=np.array([embedding], np.float32))


@pytest.mark.parametrize("lifetime", [0, 0.2])
def test_an_object_that_returns_after_a_short_lifetime_is_reported(lifetime):
    frames = [looking(1, 0)] * 40 + [[]] * 8 + [looking(1, 0)] * 5
    assert len(track(frames, tracker=f"lapse:lifetime={lifetime}")[-1]) == 1


def test_a_detection_under_min_score_starts_no_track():
    assert all_ids(track([lbt.Detections.of([box(300, 400)], [0.7])] * 5, 1, "lapse:min_score=0.8")) == set()


def test_a_birth_score_that_is_given_holds_for_a_detector_whose_scores_are_scaled():
    frames = [lbt.Detections.of([box(300, 400)], [score]) for score in [0.5] * 20 + [0.6]]
    assert all_ids(track(frames, tracker="lapse:birth=0.9")) == set()


@pytest.mark.parametrize("step", [5, 10, 60])
def test_a_still_object_keeps_its_id_in_a_time_lapse(step):
    assert all_ids(track([[box(300, 400)]] * 8, fps=1 / step)) == {1}


def test_looks_are_remembered_through_frames_without_embeddings():
    frames = [looking(1, 0)] * 10 + [looking(0, 0)] * 100 + [[]] * 10 + [looking(1, 0)]
    assert track(frames, fps=1)[-1].ids.tolist() == [1]
