import numpy as np
import pytest

import lbt_harness as lbt
from helpers import build
from lbt_harness import Sight
from lbt_harness.kit.boxes import paired_iou

SIZE = 640, 360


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
