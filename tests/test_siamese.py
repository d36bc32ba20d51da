import numpy as np
import pytest

import lbt_harness as lbt
from helpers import build
from lbt_harness import Sight
from lbt_harness.kit.boxes import paired_iou
from lbt_plugins.localizers.siamese.edges import Edges, completed, cut_again

SIZE = 640, 360
WHOLE = 300, 100, 400, 150


def filmed(spec, indices):
    """The frames of a generated scene, and the true objects of each."""
    scene = build("dataset", spec).sequences(None)[0]
    table = scene.truth().table
    frames = [lbt.Frame(k, k / scene.fps, image) for k, image in zip(indices, scene.images(indices), strict=True)]
    return frames, [table[table.span(k)] for k in indices]


def in_the_open(labels):
    """The ids of the objects that are visible and clear of the edge in every frame."""
    ids = []
    for each in labels:
        is_inside = (each.boxes[:, :2] > 10).all(1) & (each.boxes[:, 2:] < np.subtract(SIZE, 10)).all(1)
        ids.append(set(each.ids[is_inside & (each.cues["visibility"] > 0.9)]))
    return sorted(set.intersection(*ids))


def tracks(labels, ids):
    kept = labels[np.isin(labels.ids, ids)]
    return lbt.Tracks.of(kept.ids, kept.boxes, classes=kept.classes)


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
    cuts = Edges().cuts(detected, SIZE)
    wholes = completed(detected.boxes, cuts)
    assert wholes[0] == pytest.approx(whole)
    assert cut_again(wholes, cuts) == pytest.approx(detected.boxes)


def test_a_cut_box_grows_until_it_is_whole_and_keeps_an_area_as_it_leaves():
    cuts = Edges().cuts(lbt.Tracks.of([1, 2], [(100, 330, 200, 360), WHOLE]), SIZE)[[0, 0, 0]]
    priors = np.array([(100, 320, 200, 350), (100, 280, 200, 310), (100, 370, 200, 400)], float)
    expected = np.array([(100, 320, 200, 360), (100, 280, 200, 330), (100, 370, 200, 371)])
    assert cut_again(completed(priors, cuts), cuts) == pytest.approx(expected)


def test_the_boxes_of_a_detector_that_goes_beyond_the_edge_are_left_alone():
    edges = Edges()
    edges.cuts(lbt.Tracks.of([1, 2], [(-30, 100, 70, 150), WHOLE]), SIZE)
    touching = lbt.Tracks.of([3], [(100, 330, 200, 360)])
    assert completed(touching.boxes, edges.cuts(touching, SIZE)) == pytest.approx(touching.boxes)


@pytest.mark.parametrize("backward", [False, True])
def test_an_object_that_enters_is_boxed_as_far_as_it_shows(backward):
    """A picture slides up into the frame, from where the lower edge cuts a person in half."""
    (frame,), (labels,) = filmed("demo:frames=1", [0])
    people = tracks(labels, in_the_open([labels]))
    people = people[people.classes == 1]
    people = people[np.argsort(-people.boxes[:, 3])]
    _, top, _, bottom = people.boxes[0]
    edge = int((top + bottom) / 2)
    people = people[(people.ids == people.ids[0]) | (people.boxes[:, 3] < edge - 10)]

    def slid(step):
        boxes = (people.boxes - (0, 3 * step, 0, 3 * step)).clip(None, (SIZE[0], edge) * 2)
        time = -step / 25 if backward else step / 25
        return lbt.Frame(step, time, frame.pixels[3 * step : 3 * step + edge].copy()), boxes

    localizer = build("localizer", "siamese", device="cpu")
    first, people_boxes = slid(0)
    priors = lbt.Tracks.of(people.ids, people_boxes, classes=people.classes)
    localizer.anchor(priors, first)
    for step in range(1, 9):
        later, truth = slid(step)
        priors = lbt.Tracks.of(people.ids, localizer.localize(priors, later).boxes)
    assert truth[0, 3] - truth[0, 1] > 1.6 * (people_boxes[0, 3] - people_boxes[0, 1])
    assert paired_iou(priors.boxes, truth)[0] > 0.75


def test_any_objects_can_be_localized_in_frames_of_any_order():
    frames, labels = filmed("demo:frames=25", [0, 12, 24])
    ids = in_the_open(labels)
    assert len(ids) > 3

    def answers(order):
        localizer = build("localizer", "siamese", device="cpu")
        localizer.anchor(tracks(labels[1], labels[1].ids), frames[1])
        found = {}
        for k in order:
            priors = tracks(labels[k], ids[::2])[::-1].copy()
            truth = priors.boxes.copy()
            priors.boxes[:, ::2] += 0.25 * (truth[:, 2:3] - truth[:, :1])
            assert len(localizer.localize(lbt.Tracks.of(), frames[k])) == 0
            found[k] = localizer.localize(priors, frames[k])
            assert (found[k].ids == priors.ids).all() and (found[k].sights == Sight.VISIBLE).all()
            assert paired_iou(found[k].boxes, truth).mean() > 0.75
        return found

    forward, backward = answers([0, 2]), answers([2, 0])
    for k in (0, 2):
        assert forward[k].boxes == pytest.approx(backward[k].boxes)


def test_busy_scenes_repeat_and_have_every_class_and_hidden_objects():
    spec = "demo:style=busy,training=true,scenes=8,frames=2,width=320,height=192"
    scenes, again = (build("dataset", spec).sequences(None) for _ in range(2))
    tables = [scene.truth().table for scene in scenes]
    assert set(np.concatenate([table.classes for table in tables])) == {1, 2, 3}
    visibility = np.concatenate([table.cues["visibility"] for table in tables])
    assert 0.05 < (visibility < 0.25).mean() < 0.5
    assert np.array_equal(next(scenes[0].images([1])), next(again[0].images([1])))
