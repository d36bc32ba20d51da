"""What a rendered video shows, and what can be left out."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import cli, refused
from lbt_harness.render.drawing import Painter
from lbt_harness.render.placing import Placer, Wording


def drawn(*without):
    """Where there is ink, after a box has moved 60 pixels to the right."""
    painter = Painter({3: "bicycle"}, marks_mistakes=False, without=without)
    for index, left in enumerate((40, 70, 100)):
        image = np.zeros((200, 300, 3), np.uint8)
        tracks = lbt.Tracks.of([1], [[left, 40, left + 70, 140]], classes=[3])
        painter.draw(image, lbt.Frame(index, index / 10), tracks, {})
    return image.any(axis=2)


@pytest.mark.parametrize(
    ("without", "left"),
    [
        (None, {"id", "name", "trail", "key"}),
        ("labels", {"trail", "key"}),
        ("classes", {"id", "trail", "key"}),
        ("trails", {"id", "name", "key"}),
        ("key", {"id", "name", "trail"}),
    ],
)
def test_each_part_can_be_left_out_alone(without, left):
    ink = drawn(without)
    places = {"id": (33, 103), "name": (33, 135), "trail": (140, 85), "key": (190, 290)}
    assert {part for part, place in places.items() if ink[place]} == left
    assert ink[90, 100]


def test_the_option_renders_and_refuses_an_unknown_part():
    cli("run", "--dataset", "demo:frames=3", "--detector", "truth", "--render-without", "labels,trails", "--out", "a")
    cli("run", "--dataset", "demo:frames=3", "--detector", "truth", "--render", "--out", "b")
    assert Path("a/street-0-tracks.mp4").read_bytes() != Path("b/street-0-tracks.mp4").read_bytes()
    assert "trails" in refused("run", "--render-without", "trail", code=2)


def test_in_a_crowd_no_label_covers_another_or_leaves_the_picture():
    random = np.random.default_rng(0)
    corners = random.integers(-10, 290, (80, 2))
    boxes = dict(enumerate(np.hstack([corners, corners + random.integers(12, 60, (80, 2))]).tolist()))
    wordings = {key: [Wording("long", 50, 13), Wording("short", 18, 13)] for key in boxes}
    labels = [label.box for label in Placer().place(boxes, wordings, (300, 300)).values()]
    assert len(labels) > 30 and np.min(labels) >= 0 and np.max(labels) <= 300
    for one, other in combinations(labels, 2):
        assert one[2] <= other[0] or other[2] <= one[0] or one[3] <= other[1] or other[3] <= one[1]


def test_a_label_stays_where_it_was_pushed():
    placer = Placer()
    wordings = dict.fromkeys((1, 2), (Wording("id", 18, 13),))
    crowded = placer.place({1: [50, 50, 150, 150], 2: [52, 52, 100, 100]}, wordings, (300, 300))
    assert crowded[2].box[1] > 50
    assert placer.place({2: [52, 52, 100, 100]}, wordings, (300, 300))[2] == crowded[2]
