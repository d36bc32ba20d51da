"""Objects that the image's edge cuts."""

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import build, sequence
from lbt_harness.kit.boxes import paired_iou
from lbt_harness.pipeline.between.edges import Edges
from localizers import PERFECT, follow

SIZE = 640, 360
WHOLE = 300, 100, 400, 150


class PerfectTop(PERFECT):
    """It follows each object's top, and keeps the height that it is given."""

    def localize(self, priors, frame):
        found = super().localize(priors, frame)
        found.boxes[:, 3] = found.boxes[:, 1] + priors.boxes[:, 3] - priors.boxes[:, 1]
        return found


@pytest.mark.parametrize(
    ("cut", "whole"),
    [
        ((100, 330, 200, 360), (100, 330, 200, 380)),
        ((100, 0, 200, 30), (100, -20, 200, 30)),
        ((1, 200, 61, 250), (-39, 200, 61, 250)),
        ((580, 200, 640, 250), (580, 200, 680, 250)),
        ((100, 350, 200, 360), (100, 350, 200, 380)),  # A third stays in view.
        ((100, 290, 200, 360), (100, 290, 200, 360)),  # Already taller than its kind.
        ((100, 0, 450, 360), (100, 0, 450, 360)),  # Cut at both ends.
        ((100, 310, 200, 350), (100, 310, 200, 350)),  # Clear of the edge.
    ],
)
def test_a_cut_box_is_completed_to_the_shape_of_its_class_and_cut_again(cut, whole):
    detected = lbt.Tracks.of([1, 2, 3], [cut, WHOLE, (20, 20, 30, 90)], classes=[2, 2, 1])
    edges = Edges(SIZE)
    wholes, _ = edges.completed(detected, np.full((3, 4), np.nan))
    assert wholes[0] == pytest.approx(whole)
    assert edges.as_detected(wholes) == pytest.approx(detected.boxes, abs=1)


def test_the_boxes_of_a_detector_that_goes_beyond_the_edge_are_left_alone():
    edges = Edges(SIZE)
    beyond = lbt.Tracks.of([1, 2], [(-30, 100, 70, 150), WHOLE])
    touching = lbt.Tracks.of([3], [(100, 330, 200, 360)])
    for detected in (beyond, touching):
        wholes, _ = edges.completed(detected, np.full_like(detected.boxes, np.nan))
        assert np.array_equal(edges.as_detected(wholes), detected.boxes)


def test_an_object_that_is_longer_than_its_kind_keeps_its_id_and_does_not_go_on_growing():
    rows = []
    for frame in range(1, 49):
        top = 335 - 5 * frame
        rows += [(frame, 1, 300, 100, 100, 60, 1, 1, 1), (frame, 2, 100, top, 100, min(130, 360 - top), 1, 1, 1)]
    tracks = follow(PerfectTop, sequence(truth=np.array(rows, float), fps=25, size=SIZE), 15, "lapse")
    assert set(tracks.ids) == {1, 2}
    assert tracks.tracks(47).boxes[1] == pytest.approx((100, 95, 200, 225), abs=4)


def test_a_cut_box_grows_as_it_coasts_in_and_shrinks_as_it_coasts_out():
    rows = []
    for frame in range(1, 41):
        rows.append((frame, 1, 300, 100, 60, 120, 1, 1, 1))
        for number, top in ((2, 320 - 3 * frame), (3, 200 + 3 * frame)):
            rows.append((frame, number, 170 * number - 240, top, 60, min(120, 360 - top), 1, 1, 1))
    truth = np.array(rows, float)
    tracks = follow("coast", sequence(truth=truth, fps=25, size=SIZE), 7, "lapse")
    assert set(tracks.ids) == {1, 2, 3} and tracks.boxes[:, 3].max() < 361
    for index in (15, 23, 31):
        left, top, width, height = truth[truth[:, 0] == index + 1, 2:6].T
        expected = np.column_stack([left, top, left + width, top + height])
        assert paired_iou(tracks.tracks(index).boxes, expected).min() > 0.9


def test_siamese_boxes_an_object_that_enters_as_far_as_it_shows():
    """A picture slides up into the frame, from where the lower edge cuts a person in half."""
    scene = build("dataset", "demo:frames=1").sequences(None)[0]
    (picture,), labels = scene.images([0]), scene.truth().table
    is_inside = (labels.boxes[:, :2] > 30).all(1) & (labels.boxes[:, 2:] < np.subtract(SIZE, 10)).all(1)
    people = labels[is_inside & (labels.cues["visibility"] > 0.9) & (labels.classes == 1)].boxes
    people = people[np.argsort(-people[:, 3])]
    edge = int(people[0, [1, 3]].mean())
    people = np.vstack([people[:1], people[people[:, 3] < edge - 10]])

    stream = lbt.Stream(lbt=15, fps=25)
    for step in range(9):
        truth = (people - (0, 3 * step) * 2).clip(None, (SIZE[0], edge) * 2)
        tracks = stream.step(picture[3 * step : 3 * step + edge], detections=None if step else truth)
    assert truth[0, 3] - truth[0, 1] > 1.6 * (edge - people[0, 1])
    assert paired_iou(tracks.boxes, truth)[0] > 0.75
