"""A data set's own rules for scoring, as a third party writes them."""

import pickle
import re
from dataclasses import replace

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import ROOT, write
from lbt_datasets.benchmarks.kitti import PROTOCOL
from lbt_harness.contracts import mostly_inside, share_inside
from lbt_harness.digests.objects import object_digest
from lbt_harness.scoring.protocol import prepared

PLUGIN = """
import lbt_harness as lbt


class Tall(lbt.Protocol):
    def counts(self, rows):
        return rows.boxes[:, 3] > LEAST


class Posts(lbt.Sequence):
    name = "posts"
    length = 3

    def truth(self):
        posts = lbt.Tracks.of([1, 2], [(0, 0, 20, 30), (50, 0, 70, 60)])
        return lbt.Truth(lbt.Table.stack((index, posts) for index in range(3)), Tall("tall"))


class Street(lbt.Dataset):
    def sequences(self, source):
        return [Posts()]


@lbt.hookimpl
def register_datasets(register):
    register("street", Street)
"""


def test_a_protocol_from_a_plugin_file_reaches_workers_and_an_edit_to_it_is_noticed():
    for least, objects in (("20", 6), ("40", 3)):
        write("mine.py", PLUGIN.replace("LEAST", least))
        (run,) = lbt.study(dataset="street", plugin="mine.py", detector="truth", tracker="sort", jobs=1, out="out")[
            "runs"
        ]
        assert run["combined"]["TP"] + run["combined"]["FN"] == objects


def test_a_protocols_own_fields_are_pickled_and_keyed():
    stricter = replace(PROTOCOL, least_height=40)
    unpickled = pickle.loads(pickle.dumps(stricter))
    assert object_digest(unpickled) == object_digest(stricter) != object_digest(PROTOCOL)


def table(frames, boxes, classes=None):
    return lbt.Table.of(frames, lbt.Tracks.of(range(len(frames)), boxes, classes=classes))


def test_regions_that_change_by_frame_can_remove_ground_truth_too():
    """Rows of class 0 are the regions, and whatever lies on their union goes."""

    class ByFrame(lbt.Protocol):
        def ignored(self, comparison):
            return self.inside(comparison.objects, comparison.truth.table)

        def removed_results(self, comparison):
            return {"ignored_regions": self.inside(comparison.results, comparison.truth.table)}

        def inside(self, rows, labels):
            regions = labels[labels.classes == 0]
            mask = np.zeros(len(rows), bool)
            for frame in np.unique(regions.frames):
                span = rows.span(frame)
                mask[span] = mostly_inside(rows.boxes[span], regions.boxes[regions.span(frame)])
            return mask

    box = (0, 0, 10, 10)
    labels = table([0, 0, 0, 1], [box, (0, 0, 3, 10), (7, 0, 10, 10), box], classes=[1, 0, 0, 1])
    pairs, removed = prepared(lbt.Truth(labels, ByFrame(classes=(1,))), table([0, 1], [box, box]), np.arange(2))
    assert pairs.truth.frames.tolist() == pairs.results.frames.tolist() == [1]
    assert removed == {"distractors": 0, "ignored_regions": 1}


def test_the_share_inside_is_that_of_one_region_of_the_same_frame():
    box = (0, 0, 10, 10)
    rows = table([0, 0, 1, 2], [box, (2, 2, 2, 8), box, box])
    regions = table([0, 0, 2, 3], [(0, 0, 3, 10), (6, -5, 20, 20), (20, 20, 30, 30), box])
    assert share_inside(rows, regions).tolist() == [0.4, 0, 0, 0]


def test_rules_by_class_need_the_classes():
    with pytest.raises(ValueError, match="must list its classes"):
        replace(PROTOCOL, classes=None)


def test_the_manuals_protocol_forgives_false_boxes_on_crowds():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/datasets.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    person, elsewhere_in_crowd, outside = (0, 0, 10, 20), (50, 0, 60, 20), (200, 0, 210, 20)
    labels = table([0, 0], [person, (0, 0, 100, 100)], classes=[names["PERSON"], names["CROWD"]])
    results = table([0, 0, 0], [person, elsewhere_in_crowd, outside])
    pairs, _ = prepared(lbt.Truth(labels, names["protocol"]), results, np.arange(1), for_class=names["PERSON"])
    assert pairs.results.boxes.tolist() == [list(person), list(outside)]
