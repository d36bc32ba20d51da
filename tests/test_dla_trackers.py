"""The DLA-34 networks' trackers and output filters, where the reference clip does not reach."""

from functools import partial

import numpy as np
import pytest

import lbt_harness as lbt
import plain_trackers
from lbt_harness.setup.registry import Registry
from lbt_plugins.trackers import _appearance

IMAGE = np.zeros((400, 600, 3), np.uint8)


@pytest.fixture(scope="module")
def reported(references):
    """For each frame of detections, the boxes by id. The network is loaded once, and never run."""
    registry = Registry()
    shared = {}

    def track(spec, frames, fps=30):
        name, _, options = spec.partition(":")
        choice = registry.choose("tracker", f"{name}:weights={references.checkpoint(name)},{options}".rstrip(","))
        tracker = choice.build(lbt.Context(fps=fps, device="cpu", shared=shared))
        shown = [tracker.update(each, lbt.Frame(k, k / fps, IMAGE)) for k, each in enumerate(frames)]
        return [dict(zip(tracks.ids.tolist(), tracks.boxes, strict=True)) for tracks in shown]

    return track


def seen(*boxes, looks=None):
    """Still objects, which by default all look different."""
    still = np.zeros((len(boxes), 2))
    embeddings = np.eye(8)[list(looks or range(len(boxes)))]
    return lbt.Detections.of(boxes, embedding=embeddings, displacement=still, peak=still)


def small_crowd(seed, count=8, length=80):
    """Boxes so small that a pixel counts in IoU, of two classes, with long absences and noisy cues."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(0, 1.6, (length, count, 2))
    corners = rng.uniform(200, 215, (count, 2)) + steps.cumsum(0) / 2 + steps
    looks = rng.normal(size=(count, 8))
    visible = np.ones(count, bool)
    frames = []
    for each in corners:
        visible ^= rng.random(count) < 0.2
        embeddings = looks + rng.normal(0, 0.8, looks.shape)
        detections = lbt.Detections.of(
            np.hstack([each, each + rng.normal((6, 14), 0.5, (count, 2))]),
            rng.uniform(0.3, 1, count),
            np.arange(count) % 4 == 0,
            embedding=embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True),
            displacement=rng.normal(0, 2, (count, 2)),
            peak=rng.normal(0, 3, (count, 2)),
        )
        frames.append(detections[visible])
    return frames


def assert_same_tracks(ours, theirs):
    for number, (shown, expected) in enumerate(zip(ours, theirs, strict=True), 1):
        assert shown.keys() == expected.keys(), f"frame {number}"
        assert all(np.allclose(shown[key], expected[key], rtol=0, atol=1e-6) for key in shown), f"frame {number}"


@pytest.mark.parametrize(("spec", "max_age"), [("centertrack", None), ("trades", 20), ("trades:max_age=4", 4)])
def test_centertrack_and_trades_equal_their_plain_statement(reported, spec, max_age):
    for seed in range(4):
        frames = small_crowd(seed)
        assert_same_tracks(reported(spec, frames), plain_trackers.centres(frames, max_age))


@pytest.mark.parametrize(("name", "limit", "fps"), [("fairmot", 0.4, 30), ("gsdt", 0.7, 4)])
def test_fairmot_and_gsdt_equal_their_plain_statement_with_a_pixel_added_in_iou(
    reported, name, limit, fps, monkeypatch
):
    iou = plain_trackers.iou
    monkeypatch.setattr(plain_trackers, "iou", lambda a, b: iou(a + (0, 0, 1, 1), b + (0, 0, 1, 1)))
    for seed in range(3):
        frames = [each[each.classes == 0] for each in small_crowd(seed)]
        expected = plain_trackers.buffered(frames, partial(plain_trackers.fairmot_passes, limit=limit), fps)
        assert_same_tracks(reported(f"{name}:min_area=0", frames, fps), expected)


def test_a_pixel_is_added_where_a_track_duplicates_a_lost_one(reported):
    """Their IoU is 0.848, and 0.859 with the pixel."""
    frames = [seen((0, 0, 12, 40), (0.985, 0, 12.985, 40)), seen((0, 0, 12, 40))]
    frames.append(frames[0])
    assert list(reported("fairmot", frames)[-1]) == [1]


@pytest.mark.parametrize(("spec", "misses"), [("centertrack", 0), ("trades", 18), ("fairmot", 31), ("gsdt", 31)])
def test_the_most_misses_that_an_id_survives(reported, spec, misses):
    first, second = (0, 0, 40, 100), (300, 0, 340, 100)
    for gap, expected in ((misses, 1), (misses + 1, 3)):
        frames = [seen(first, second), *[seen(second, looks=[1])] * gap, *[seen(first, second)] * 2]
        assert sorted(reported(spec, frames)[-1]) == sorted([expected, 2])


def test_trades_does_not_take_up_the_newest_id(reported):
    frames = [seen((0, 0, 40, 100)), seen(), seen((0, 0, 40, 100))]
    assert list(reported("trades", frames)[-1]) == [2]


def test_trades_keeps_a_bounded_number_of_ended_ids(reported, monkeypatch):
    """An id that is too old is still the most similar, and so bars a recent one, until it is forgotten."""
    box, far, farther = (0, 0, 40, 100), (200, 0, 240, 100), (400, 0, 440, 100)
    alike = seen(box, far, looks=[0, 2])
    alike.cues["embedding"][0, :2] = (0.8, 0.6)
    frames = [seen(box), seen(far, looks=[7]), *[seen()] * 3, alike, seen(farther, looks=[0])]
    assert list(reported("trades:max_age=3", frames)[-1]) == [5]
    monkeypatch.setattr(_appearance, "MOST_ENDED", 1)
    assert list(reported("trades:max_age=3", frames)[-1]) == [3]


@pytest.mark.parametrize(
    ("spec", "width", "height", "is_shown"),
    [
        ("fairmot", 10, 10, False),
        ("fairmot", 10, 10.5, True),
        ("gsdt", 10, 20, False),
        ("gsdt", 10, 20.5, True),
        ("fairmot", 79.5, 50, True),
        ("fairmot", 80.5, 50, False),
        ("fairmot:max_aspect=none", 200, 50, True),
        ("centertrack", 9, 3, True),
    ],
)
def test_small_and_wide_boxes_are_not_reported(reported, spec, width, height, is_shown):
    assert bool(reported(spec, [seen((0, 0, width, height))])[0]) == is_shown


@pytest.mark.parametrize(
    ("box", "inwards"),
    [
        ((-31, 50, 9, 150), (2, 0)),
        ((591, 50, 631, 150), (-2, 0)),
        ((9, -76, 49, 24), (0, 2)),
        ((9, 376, 49, 476), (0, -2)),
    ],
)
def test_trades_hides_a_box_that_is_mostly_past_an_edge_and_keeps_its_id(reported, box, inwards):
    frames = [seen(box), seen(np.add(box, inwards * 2))]
    assert [list(each) for each in reported("trades", frames)] == [[], [1]]
    assert [list(each) for each in reported("trades:min_inside=0", frames)] == [[1], [1]]
