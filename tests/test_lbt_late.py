"""Detections that arrive late."""

import weakref

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import SMALL_DEMO, sequence, walkers
from lbt_harness import Origin
from lbt_harness.pipeline.between.layer import MOST_WAITING
from lbt_harness.pipeline.loop import Pipeline
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.settings import Recipe, Settings
from lbt_harness.setup.sources import open_source
from localizers import PERFECT, Numbering, follow, scripted


@pytest.mark.parametrize("delay", [1, 3, 5])
@pytest.mark.parametrize(("tracker", "localizer"), [("lapse", "flow"), ("bytetrack", "siamese"), (Numbering, "flow")])
def test_a_late_detection_is_carried_forward_to_the_present(tracker, localizer, delay):
    def run(options):
        (tracks,) = lbt.run(
            dataset=SMALL_DEMO, detector="truth", tracker=tracker, localizer=localizer, lbt=options
        ).tracks.values()
        return tracks

    on_time, late = run("d=7"), run(f"d=7,delay={delay}")
    assert late.frames.min() == delay and Origin.DETECTED not in late.origins
    for index in range(24):
        if index % 8 >= delay:  # Every detection so far has come.
            assert late.tracks(index).ids.tolist() == on_time.tracks(index).ids.tolist()
            assert late.tracks(index).boxes == pytest.approx(on_time.tracks(index).boxes, abs=0.5)


def test_objects_are_followed_while_several_detections_are_on_their_way():
    truth = walkers(80)
    truth[:, 2] += 15 * np.sin(truth[:, 0] / 5)
    tracks = follow(PERFECT, sequence(truth=truth), "d=3,delay=20", "lapse")
    assert set(tracks.ids) == {1, 2, 3}
    settled = tracks[tracks.frames >= 24]  # From the second detection on, the motion is known to be erratic.
    assert settled.boxes[:, 0] == pytest.approx(truth[truth[:, 0] > 24, 2], abs=1.5)


def test_a_stalled_detector_costs_neither_memory_nor_a_long_replay():
    asked = []
    scene = open_source(Registry(), sequence(truth=walkers(300)), None)[1][0]
    localizer = scripted(lambda found, frame: asked.append(frame.index))
    pipeline = Pipeline(Recipe(Registry(), Settings(localizer=localizer, lbt=3)), scene, scene.fps)
    first = lbt.Frame(0, 0.0)
    pipeline.between.postpone(first)
    images = []
    for index in range(1, 300):
        image = np.zeros((400, 700, 3), np.uint8)
        images.append(weakref.ref(image))
        pipeline.between.follow(lbt.Frame(index, index / 10, image))
    assert sum(image() is not None for image in images) <= MOST_WAITING + 1
    pipeline.between.arrive(pipeline.perception.observe(first))
    assert len(asked) <= MOST_WAITING + 1 and asked[-1] == 299 and np.diff(asked).max() < 3 * 300 / MOST_WAITING
