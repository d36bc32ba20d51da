"""How localizations, detections and the camera's motion are weighed between detections."""

import numpy as np
import pytest
from filterpy.kalman import KalmanFilter

import lbt_harness as lbt
from helpers import as_detections, sequence, walkers
from lbt_harness import Origin, Sight
from lbt_harness.kit.boxes import paired_iou
from lbt_harness.pipeline.between import filters
from lbt_harness.pipeline.between.camera import Camera
from lbt_harness.pipeline.between.models import MODEL
from localizers import PERFECT, follow, scripted


def test_the_filter_is_the_textbooks():
    random = np.random.default_rng(0)
    models = np.zeros((4, 1), MODEL)
    models[["detection", "random_walk", "acceleration", "localization", "drift", "dof"]] = 2, 0.3, 1.5, 0.7, 4, 4
    own = np.zeros((1, 4, 1), filters.FILTER)
    own["pp"], own["vv"] = 2, 9
    textbook = KalmanFilter(3, 1)
    textbook.P = np.diag([2.0, 9, 0])
    row, ones = np.zeros(1, np.int64), np.ones((1, 4))

    for step in range(12):
        if step % 4 == 0:
            shown = random.normal()
            filters.anchor(own, row, shown * ones)
            anchoring = np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0)])
            textbook.predict(u=shown, B=np.array([[0], [0], [1]]), F=anchoring, Q=0)
        dt, z = random.uniform(0.05, 0.5), random.normal()
        noise = np.zeros((3, 3))
        noise[:2, :2] = 1.5 * np.array([(dt**3 / 3, dt**2 / 2), (dt**2 / 2, dt)]) + np.diag([0.3 * dt, 0])
        filters.predict(own, dt, np.zeros(4), ones, models)
        textbook.predict(F=np.array([(1, dt, 0), (0, 1, 0), (0, 0, 1)]), Q=noise)
        if step % 4 == 3:
            filters.detect(own, row, z * ones, ones, models)
            textbook.update(z, R=2, H=np.array([[1, 0, 0]]))
        else:
            filters.localize(own, row, z * ones, 0.5 * ones, np.array([dt]), models)
            textbook.P[2, 2] += 4 * 0.5 * dt
            textbook.update(z, R=0.7 * 0.5, H=np.array([[1, 0, 1]]))
        state = own[0, 0, 0].tolist()
        assert state[:3] == pytest.approx(textbook.x[:, 0])
        assert state[3:] == pytest.approx(textbook.P[np.triu_indices(3)])


def errors(tracks, truth):
    """Of each box's left side in the last half of the frames, for objects 100 pixels apart."""
    tracks = tracks[(tracks.frames >= truth[:, 0].max() / 2) & (tracks.origins != Origin.DETECTED)]
    lefts = truth[:, 2].reshape(-1, int(truth[:, 1].max()))
    return np.abs(tracks.boxes[:, 0] - lefts[tracks.frames, (tracks.boxes[:, 1] // 100).astype(int)])


def test_a_wandering_localizer_counts_for_little_beside_a_good_detector_and_for_much_in_erratic_motion():
    def wander(found, frame):
        found.boxes[:, ::2] += 0.7 * (frame.index % 8) * (-1) ** (frame.index // 8)
        found.spreads[:] = 1.5

    steady = walkers(160, 6)
    assert errors(follow(scripted(wander), sequence(truth=steady), 7, "lapse"), steady).mean() < 0.7  # It errs by 2.8.

    erratic = walkers(160, 6)
    erratic[:, 2] += 25 * np.sin(erratic[:, 0] / 4 + erratic[:, 1])
    coasted, localized = (follow(each, sequence(truth=erratic), 7, "lapse") for each in ("coast", scripted(wander)))
    assert errors(localized, erratic).mean() < 4 and errors(coasted, erratic).mean() > 12


def test_a_rough_detector_is_averaged_over_its_frames():
    truth = walkers(160, 6)
    detections = as_detections(truth)
    detections[:, 2] += np.random.default_rng(0).normal(0, 3, len(truth))
    tracks = follow("coast", sequence(truth=truth, detections=detections), 1, "lapse")
    assert errors(tracks, truth).mean() < 0.6 * np.abs(detections[:, 2] - truth[:, 2]).mean()


def test_localizations_go_where_the_motion_is_unsure():
    def share_localized(swing):
        truth = walkers(200, 2)
        truth[:, 2] += swing * np.sin(truth[:, 0] / 5)
        localizer = scripted(lambda found, _: found.spreads.fill(1), skips_frames=True)
        tracks = follow(localizer, sequence(truth=truth, fps=30), 7, "lapse")
        assert errors(tracks, truth).mean() < 1.5
        origins = tracks.origins[(tracks.frames >= 100) & (tracks.origins != Origin.DETECTED)]
        return (origins == Origin.LOCALIZED).mean()

    assert 0 < share_localized(0) < 0.3 and share_localized(20) > 0.9


def test_a_localization_that_strays_does_not_take_the_identity_with_it():
    """Two objects walk side by side. In one gap, the localizer follows each onto the other."""
    truth = walkers(48, 2)
    truth[truth[:, 1] == 2, 2:4] = truth[truth[:, 1] == 1, 2:4] + (16, 0)

    def exchange(found, frame):
        if 17 <= frame.index <= 32 and len(found) == 2:
            found.boxes[:, ::2] = 20.5 + 2 * (frame.index + 1) + np.array([(16, 46), (0, 30)])

    tracks = follow(scripted(exchange), sequence(truth=truth, fps=25), 15, "lapse")
    assert tracks.tracks(31).boxes[0, 0] > tracks.tracks(31).boxes[1, 0]
    assert tracks.tracks(32).ids.tolist() == [1, 2] and np.diff(tracks.tracks(32).boxes[:, 0]) > 10


def test_a_localization_carries_the_identity_through_a_turn_that_the_tracker_cannot_foresee():
    truth = walkers(64, 1)
    truth[:, 3] += 12 * (truth[:, 0] - 33).clip(0, 16)
    folder = sequence(truth=truth, fps=25)
    assert len(set(follow("coast", folder, 15, "lapse").ids)) > 1
    assert set(follow(PERFECT, folder, 15, "lapse").ids) == {1}


BACKGROUND = np.random.default_rng(1).integers(0, 256, (60, 140, 3), np.uint8).repeat(8, 0).repeat(8, 1)


class Panning(lbt.Sequence):
    """Two objects stand still, and the camera starts to pan in the middle of a gap."""

    name, length, fps, has_images = "pan", 32, 25.0, True

    def pan(self, index):
        return 6 * max(index - 18, 0)

    def images(self, indices):
        return (BACKGROUND[:, self.pan(index) : self.pan(index) + 640].copy() for index in indices)

    def truth(self):
        boxes = np.array([(300, 100, 340, 180), (450, 250, 490, 330)])
        frames = ((k, lbt.Tracks.of([1, 2], boxes - (self.pan(k), 0) * 2)) for k in range(self.length))
        return lbt.Truth(lbt.Table.stack(frames))


def test_a_hidden_object_moves_with_the_camera():
    def hide(found, frame):
        if frame.index > 16:
            found.sights[:], found.confidences[:] = Sight.HIDDEN, 0.1

    dataset = type("Pan", (lbt.Dataset,), {"sequences": lambda self, source: [Panning()]})
    localizer = scripted(hide, needs=frozenset({"images"}))
    shown = lbt.run(dataset=dataset, detector="truth", lbt=15, localizer=localizer).tracks["pan"].tracks(30)
    assert (shown.origins == Origin.COASTED).all()
    assert shown.boxes == pytest.approx(Panning().truth().table.tracks(30).boxes, abs=1.5)


@pytest.mark.parametrize("moving_share", [0.6, 0])
def test_neither_a_crowd_nor_a_blank_picture_moves_a_still_camera(moving_share):
    camera = Camera()
    for index in range(10):
        image = BACKGROUND[:, :640].copy() if moving_share else np.zeros((480, 640, 3), np.uint8)
        rows = int(moving_share * 480)
        image[:rows] = BACKGROUND[:rows, 4 * index : 4 * index + 640]
        camera.look(lbt.Frame(index, index / 25, image), np.zeros((0, 4)))
    assert not camera.offset.any()


def test_an_object_behind_another_is_reported_through_detected_frames_unless_such_objects_never_return():
    def hidden_boxes(returns):
        """Every 3 seconds, a small object passes behind a large one for 0.8 s, or ends there."""
        rows = [(f, 1, 160, 100, 100, 200, 1, 1, 1) for f in range(1, 301)]
        rows += [(f + 1, 2 + f // 30, 110 + 5 * (f % 30), 150, 40, 40, 1, 1, 1) for f in range(300)]
        truth = np.array(sorted(rows), float)
        is_missed = (truth[:, 1] > 1) & (truth[:, 2] >= 160) & ((truth[:, 2] <= 195) | (not returns))
        tracks = follow("coast", sequence(truth=truth, detections=as_detections(truth[~is_missed])), 1)
        late = tracks[(tracks.frames >= 210) & (tracks.frames % 2 == 0)]
        return (late.origins == Origin.COASTED).sum()

    assert hidden_boxes(returns=True) >= 9 and hidden_boxes(returns=False) == 0


def test_a_long_pause_leaves_boxes_finite():
    stream = lbt.Stream(lbt=3, localizer="coast")
    for step, time in enumerate([0, 0.1, 0.2, 0.3, 0.4, 0.5, 1e4, 1e6]):
        box = [[100, 100, 140 + 20 * step, 180 + 40 * step, 0.9]]
        tracks = stream.step(time=time, detections=box if stream.needs_detections else None)
        assert np.isfinite(tracks.boxes).all() and paired_iou(tracks.boxes, tracks.boxes).all()


def test_a_false_track_behind_another_coasts_for_no_longer_than_it_was_detected():
    truth = np.array([(frame, 1, 160, 100, 100, 200, 1, 1, 1) for frame in range(1, 41)])
    false = [(frame, -1, 180, 150, 40, 40, 0.9) for frame in (1, 5)]
    tracks = follow("coast", sequence(truth=truth, detections=np.vstack([as_detections(truth), false]), fps=25), 3)
    assert tracks.frames[tracks.ids == 2].max() < 12
