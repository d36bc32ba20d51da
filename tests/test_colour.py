"""The `colour` embedder, and the embedder that a tracker names."""

import cv2
import numpy as np
import pytest

import lbt_harness as lbt
from helpers import build, cli, sequence, walkers
from lbt_harness.testing.scripts import Script
from lbt_plugins.embedders.colour import STRIPE_LENGTH, STRIPES

RED, GREEN, BLUE = (30, 30, 200), (40, 180, 40), (200, 60, 20)
BACK = (100, 40, 140, 120)
FRONT = (120, 40, 170, 140)


def picture(*painted):
    image = np.full((240, 320, 3), 128, np.uint8)
    for (left, top, right, bottom), colour in painted:
        image[top:bottom, left:right] = colour
    return image


def embed(image, boxes, scores=None):
    cues = build("embedder", "colour").embed(lbt.Detections.of(boxes, scores), lbt.Frame(0, 0, image))
    return cues["embedding"], cues["visibility"]


def test_a_half_hidden_object_looks_as_it_does_in_the_open():
    (alone,), _ = embed(picture((BACK, RED)), [BACK])
    (back, front), visibility = embed(picture((BACK, RED), (FRONT, BLUE)), [BACK, FRONT])
    assert back.dtype == np.float32 and back.shape == (STRIPES * STRIPE_LENGTH,)
    assert back @ alone == pytest.approx(1) and back @ front < 0.05
    assert visibility.tolist() == [0.5, 1]


def test_an_object_is_seen_through_the_margin_that_a_nearer_one_does_not_fill():
    slim = (130, 40, 160, 140)
    (alone,), _ = embed(picture((BACK, RED)), [BACK])
    (back, _), visibility = embed(picture((BACK, RED), (slim, BLUE)), [BACK, FRONT])
    assert back @ alone == pytest.approx(1) and visibility[0] == 0.75


def test_stripes_that_are_hidden_or_outside_the_image_are_zeros():
    boxes = [BACK, (80, 80, 160, 200), (10, -20, 40, 60), (400, 0, 450, 80), (110, 90, 120, 110)]
    embeddings, visibility = embed(picture((boxes[1], BLUE)), boxes)
    is_filled = embeddings.reshape(len(boxes), STRIPES, STRIPE_LENGTH).any(2)
    assert is_filled.astype(int).tolist() == [[1, 1, 0, 0], [1, 1, 1, 1], [0, 1, 1, 1], [0, 0, 0, 0], [0, 0, 0, 0]]
    assert visibility.tolist() == [0.5, 1, 0.75, 0, 0]
    assert np.linalg.norm(embeddings, axis=1) == pytest.approx([1, 1, 1, 0, 0], abs=1e-5)


@pytest.mark.parametrize(("box", "score"), [((101, 41, 141, 121), 0.85), (FRONT, 0.3)])
def test_a_duplicate_or_a_doubtful_box_hides_nothing(box, score):
    _, visibility = embed(picture((BACK, RED)), [BACK, box], [0.9, score])
    assert visibility[0] == 1


def test_neither_size_nor_shade_matters_as_much_as_colour():
    shaded = tuple(int(0.85 * level) for level in RED)
    boxes = [(0, 0, 200, 100), (250.2, 10.2, 250.6, 10.7), (0, 120, 40, 200), (100, 120, 140, 200)]
    image = picture(((0, 0, 320, 100), RED), (boxes[2], shaded), (boxes[3], GREEN))
    (large, minute, darker, green), _ = embed(image, boxes)
    assert large @ minute == pytest.approx(1) and large @ darker > 0.8 and large @ green < 0.05


def test_grey_objects_are_told_apart_by_shade_and_by_layout():
    boxes = [(left, 0, left + 40, 80) for left in (0, 50, 100)]
    image = picture(((0, 0, 90, 40), 40), ((0, 40, 90, 80), 200), ((100, 0, 140, 40), 200), ((100, 40, 140, 80), 40))
    (first, twin, upside_down), _ = embed(image, boxes)
    assert first @ twin == pytest.approx(1) and first @ upside_down == 0


def test_the_order_of_the_boxes_does_not_matter():
    rng = np.random.default_rng(0)
    image = rng.integers(100, 160, (240, 320, 3), np.uint8)
    corners = rng.uniform(-30, 250, (40, 2))
    boxes = np.hstack([corners, corners + rng.uniform(5, 120, (40, 2))])
    scores = rng.uniform(0.5, 1, 40)
    order = rng.permutation(40)
    embeddings, visibility = embed(image, boxes, scores)
    assert np.array_equal(embed(image, boxes[order], scores[order])[0], embeddings[order])
    assert visibility.min() == 0 and visibility.max() == 1


def test_it_passes_the_conformance_checks():
    cli("plugins", "check", "colour")


class Pair(lbt.Detector):
    """Two boxes, of which the nearer scores a little less."""

    needs = frozenset({"images"})

    def detect(self, frames):
        return [lbt.Detections.of([BACK, FRONT], [0.9, 0.8]) for _ in frames]


class Looking(lbt.Tracker):
    """Reports each box with its visibility as the score, or with -1 if there is none."""

    uses = frozenset({"embedding", "visibility", "camera"})
    embedder = "colour"

    def update(self, detections, frame):
        scores = detections.cues.get("visibility", np.full(len(detections), -1))
        return lbt.Tracks.of(1 + np.arange(len(detections)), detections.boxes, scores)


class Ones(lbt.Embedder):
    def embed(self, detections, frame):
        return {"embedding": np.ones((len(detections), 2))}


@pytest.mark.parametrize(
    ("options", "scores"), [({}, [0.5, 1]), ({"threshold": 0.85}, [1]), ({"embedder": "none"}, [-1, -1])]
)
def test_a_stream_has_the_trackers_embedder_and_a_dropped_box_hides_nothing(options, scores):
    stream = lbt.Stream(detector=Pair, tracker=Looking, **options)
    assert stream.step(picture((BACK, RED), (FRONT, BLUE))).scores.tolist() == scores


def filmed():
    truth = walkers(frames=8, count=2)
    folder = sequence(truth=truth, size=(320, 240))
    (folder / "img1").mkdir()
    script = Script([np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]) for rows in np.split(truth, 8)])
    for index, image in enumerate(script.images(np.arange(8))):
        cv2.imwrite(f"{folder}/img1/{index + 1:06}.jpg", image)
    return folder


@pytest.mark.parametrize(
    ("options", "source"),
    [
        ({}, None),
        ({"render": True, "out": "out"}, None),
        ({"lbt": 1, "localizer": "coast"}, None),
        ({"lbt": 1, "localizer": "flow"}, "colour"),
        ({"lbt": 1, "localizer": "flow", "embedder": "none"}, None),
        ({"lbt": 1, "localizer": "flow", "embedder": Ones}, "Ones"),
        ({"embedder": "camera"}, "colour"),
        ({"embedder": ["camera", "none"]}, None),
    ],
)
def test_the_trackers_embedder_runs_only_where_images_are_decoded_anyway(options, source):
    record = lbt.run(filmed(), tracker=Looking, **options)["config"]["sequences"]["walk"]
    assert record["cues"].get("embedding") == source


def test_a_rescued_box_has_the_cues_of_its_last_detection():
    class Blinking(Pair):
        stateful = True

        def detect(self, frames):
            return [lbt.Detections.of([FRONT] if frame.index == 10 else [BACK, FRONT]) for frame in frames]

    class Still(lbt.Localizer):
        def localize(self, priors, frame):
            found = lbt.Localizations.unseen(priors)
            found.sights[:] = lbt.Sight.VISIBLE
            found.confidences[:] = 1
            return found

    stream = lbt.Stream(fps=25, detector=Blinking, tracker=Looking, lbt=1, localizer=Still)
    steps = [stream.step(picture((BACK, RED), (FRONT, BLUE))) for _ in range(11)]
    rescued = steps[-1][steps[-1].origins == lbt.Origin.LOCALIZED]
    assert rescued.scores.tolist() == [0.5]


def test_a_detectors_own_embeddings_come_first():
    class Embedding(Pair):
        supplies = frozenset({"embedding"})

        def detect(self, frames):
            return [lbt.Detections.of([BACK], embedding=np.ones((1, 2))) for _ in frames]

    assert lbt.Stream(detector=Embedding, tracker=Looking).step(picture()).scores.tolist() == [-1]


def test_a_study_keeps_cells_with_and_without_it_apart():
    source = filmed()
    for embedder, is_used in [(None, True), ("none", False), (None, True)]:
        study = lbt.study(source, tracker=Looking, lbt=1, localizer="flow", control=False, embedder=embedder, out="s")
        row = study.table[0]
        assert ("embedding from colour" in row["cues"]) == is_used
