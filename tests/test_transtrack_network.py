"""TransTrack's network against its authors' code, on seeded weights, and as a plugin like any other."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytest
import torch

import lbt_harness as lbt
from helpers import build, cli, refused, write_rows
from lbt_harness.formats import mot
from lbt_plugins.trackers.networks.checkpoints import Checkpoint
from lbt_plugins.trackers.networks.detr import transformer
from lbt_plugins.trackers.networks.detr.attention import WIDTH
from lbt_plugins.trackers.networks.detr.inputs import input_size, network_input, resized
from lbt_plugins.trackers.networks.detr.network import TwoFrameDetr


@pytest.fixture(scope="module")
def spec(references):
    return f"transtrack:weights={references.checkpoint('transtrack')},size=120"


@pytest.fixture(scope="module")
def checkpoint(references):
    return Checkpoint.read(references.checkpoint("transtrack"), "transtrack")


@pytest.fixture(scope="module")
def images(references):
    return [cv2.imread(str(path)) for path in sorted(references.clip.iterdir())]


@pytest.fixture(scope="module")
def fresh(spec):
    """Makes trackers that share one loaded network."""
    shared = {}
    return lambda: build("tracker", spec, device="cpu", shared=shared)


@pytest.fixture(scope="module")
def observations(fresh, images):
    """Made on another thread and ahead of any tracker, as in a live run."""
    frames = [lbt.Frame(k, k / 30, image) for k, image in enumerate(images)]
    with ThreadPoolExecutor(1) as thread:
        return list(thread.map(fresh().observe, frames, [None] * len(frames)))


def network_of(state, spec):
    with patch.object(Checkpoint, "read", lambda path, method: Checkpoint(path, method, state)):
        return build("tracker", spec, device="cpu").model


def written(folder):
    (path,) = Path(folder).glob("**/clip.txt")
    return mot.read_results(path, mot.Extent())


def test_the_forward_pass_gives_the_authors_outputs(references, fresh, monkeypatch):
    monkeypatch.setattr(transformer, "CELLS_AT_ONCE", 100)  # In pieces, as at the published size.
    network = fresh().model
    inputs = references.forward_inputs("transtrack")
    first, second = network.pyramid(inputs["image_1"]), network.pyramid(inputs["image_2"])
    before = network.detect(network.encode(first, first))
    memory = network.encode(second, first)
    found, moved = network.detect(memory), network.propagate(memory, before)
    outputs = {"layer4_2": network.backbone(inputs["image_2"])[-1], "memory_2": memory.tokens[None]}
    for name, queries in {"{}_1": before, "{}_2": found, "track_{}_2": moved}.items():
        outputs[name.format("logits")] = network.logits(queries)[None]
        outputs[name.format("boxes")] = queries.boxes[None]
    references.assert_forward("transtrack", outputs)


def test_frames_are_resized_to_the_authors_pixels(references, images):
    ours = [resized(image, 120)[..., ::-1] for image in images]
    assert np.array_equal(ours, references.arrays("transtrack")["inputs"])


@pytest.mark.parametrize(
    ("frame", "expected"),
    [((1920, 1080), (1333, 750)), ((1080, 1920), (750, 1333)), ((640, 480), (1066, 800)), ((50, 50), (800, 800))],
)
def test_the_published_input_sizes(frame, expected):
    assert input_size(*frame, 800) == expected


def test_detections_and_propagated_boxes_are_the_authors(references, observations):
    arrays = references.arrays("transtrack")
    detections = np.vstack([np.column_stack([each.detections.boxes, each.detections.scores]) for each in observations])
    np.testing.assert_allclose(detections[:, :4], arrays["detections"][:, 1:5], rtol=0, atol=1e-2)
    np.testing.assert_allclose(detections[:, 4], arrays["detections"][:, 5], rtol=0, atol=1e-4)
    propagated = np.vstack([each.cues["propagated"] for each in observations])
    assert np.array_equal(propagated[:, :4], detections[: len(propagated), :4])
    np.testing.assert_allclose(propagated[:, 4:], arrays["propagated"][:, 2:], rtol=0, atol=1e-2)


def test_the_command_gives_the_authors_tracks(references, spec):
    cli("run", references.clip, "--tracker", spec, "--out", "run")
    references.assert_tracks("transtrack", written("run"))


def test_a_stream_gives_the_authors_tracks(references, spec, images):
    stream = lbt.Stream(tracker=spec, fps=30)
    table = lbt.Table.stack([(k, stream.step(image).copy()) for k, image in enumerate(images)])
    references.assert_tracks("transtrack", table)


def test_the_tracker_needs_nothing_of_the_network_but_its_observations(references, fresh, observations):
    tracker = fresh()
    reported = []
    for k, observation in enumerate(observations):
        frame = lbt.Frame(k, k / 30)
        frame.cues.update(observation.cues)
        reported.append((frame.index, tracker.update(observation.detections, frame)))
    references.assert_tracks("transtrack", lbt.Table.stack(reported))


def test_under_lbt_the_detected_frames_are_those_of_a_thinned_run(references, spec):
    cli("run", references.clip, "--tracker", spec, "--stride", 2, "--out", "thinned")
    cli("run", references.clip, "--tracker", spec, "--lbt", "d=1,rescue=false", "--localizer", "coast", "--out", "lbt")
    thinned, whole = written("thinned"), written("lbt")
    detected = whole[whole.frames % 2 == 0]
    assert set(whole.frames.tolist()) == set(range(6))
    assert detected.ids.tolist() == thinned.ids.tolist()
    np.testing.assert_allclose(detected.boxes, thinned.boxes, rtol=0, atol=0.02)


def test_given_its_own_boxes_it_propagates_them_as_before(fresh, images, observations):
    tracker = fresh()
    for k, own in enumerate(observations[:3]):
        found = tracker.observe(lbt.Frame(k, k / 30, images[k]), own.detections[::-1].copy())
        np.testing.assert_allclose(found.cues["propagated"][::-1], own.cues["propagated"], rtol=0, atol=1e-2)


def test_a_given_box_is_propagated_from_where_it_is_and_one_without_a_query_is_not(fresh, images, observations):
    own = observations[0].detections.boxes[0]
    shifted = own + 0.05 * (own[2] - own[0]) * np.array([1, 0, 1, 0])
    given = lbt.Detections.of([(900, 900, 950, 990), shifted, own], [1, 1, 0.1])
    tracker = fresh()
    assert np.array_equal(tracker.observe(lbt.Frame(0, 0, images[0]), given).detections.boxes, given.boxes)
    (row,) = tracker.observe(lbt.Frame(1, 1, images[1]), lbt.Detections.of()).cues["propagated"]
    assert row[:4].tolist() == shifted.tolist()
    own_moved = observations[1].cues["propagated"][0, 4:]
    assert row[4] > own_moved[0] and row[6] > own_moved[2]
    assert not len(tracker.observe(lbt.Frame(2, 2, images[2]), given).cues["propagated"])


def test_a_named_detectors_boxes_replace_the_networks(references, spec):
    rows = np.array([(frame, -1, 20 + 3 * frame, 30, 40, 80, 0.9) for frame in (1, 2)])
    detector = f"public:file={write_rows('boxes.txt', rows)}"
    cli("run", references.clip, "--tracker", spec, "--detector", detector, "--frames", "1:2", "--out", "run")
    assert written("run").boxes[:, 0].tolist() == [23, 26]


def test_a_stream_may_change_its_shape(fresh, images, observations):
    tracker = fresh()
    tracker.observe(lbt.Frame(0, 0, images[0][:100]), None)
    found = tracker.observe(lbt.Frame(1, 1, images[0]), None)
    assert np.array_equal(found.detections.boxes, observations[0].detections.boxes)


def test_no_tensor_is_left_on_the_host(images):
    """The `meta` device takes a GPU's branches, and refuses to mix with the CPU as a GPU does."""
    with torch.device("meta"):
        network = TwoFrameDetr(classes=20, queries=7).eval()
    pyramid = network.pyramid(network_input(images[0], 120, "meta"))
    memory = network.encode(pyramid, pyramid)
    moved = network.propagate(memory, network.detect(memory))
    assert moved.states.shape == (7, WIDTH) and moved.boxes.is_meta


def test_the_numbers_of_queries_and_classes_come_from_the_checkpoint(checkpoint, spec):
    state = {key: values[:2] if key.startswith("class_embed") else values for key, values in checkpoint.state.items()}
    state["query_embed.weight"] = state["query_embed.weight"][:300]
    network = network_of(state, spec)
    pyramid = network.pyramid(torch.zeros(1, 3, 32, 64))
    assert network.logits(network.detect(network.encode(pyramid, pyramid))).shape == (300, 2)


@pytest.mark.parametrize(
    ("key", "values", "cause"),
    [
        ("combine.bias", None, "lacks the key 'combine.bias'"),
        ("transformer.level_embed", torch.zeros(3, 256), "'transformer.level_embed' has the shape (3, 256)"),
        ("class_embed.5.weight", torch.zeros(1, 256), "'class_embed.5.weight' has 1 output"),
    ],
)
def test_a_missing_or_misshapen_key_is_named(checkpoint, spec, key, values, cause):
    state = {name: each for name, each in (checkpoint.state | {key: values}).items() if each is not None}
    with pytest.raises(lbt.HarnessError, match=re.escape(cause)):
        network_of(state, spec)


def test_another_methods_checkpoint_is_named_as_such(references):
    tracker = f"transtrack:weights={references.checkpoint('fairmot')}"
    assert "a checkpoint of FairMOT, not of TransTrack" in refused("run", "--dataset", "demo", "--tracker", tracker)


def test_size_needs_weights():
    assert "add weights=FILE" in refused("run", "--dataset", "demo", "--tracker", "transtrack:size=400", code=2)
