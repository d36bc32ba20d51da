"""The DLA-34 networks as plugins: the authors' tracks on the reference clip, and every way to run a tracker."""

import csv
import json
import shutil
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytest
import torch

import lbt_harness as lbt
from helpers import as_detections, build, cli, cli_json, process, sequence
from lbt_harness.formats.mot import as_written
from lbt_plugins.trackers.networks.dla.heads import Head
from lbt_plugins.trackers.networks.dla.views import View

NAMES = ["centertrack", "trades", "fairmot", "gsdt"]
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
LOADED = {}
"""The networks, which the trackers that are built here share as those of one run do."""


@pytest.fixture(scope="module")
def spec(references):
    return lambda name, *more: ",".join([f"{name}:weights={references.checkpoint(name)},width=160,height=96", *more])


@pytest.fixture(scope="module")
def images(references):
    return [cv2.imread(str(path)) for path in sorted(references.clip.iterdir())]


def built(spec):
    return build("tracker", spec, device="cpu", shared=LOADED)


def frames_of(images):
    return [lbt.Frame(k, k / 30, image) for k, image in enumerate(images)]


def labelled(references, name):
    """The clip as a sequence, with the authors' tracks as its ground truth and their detections as the public ones."""
    arrays = references.arrays(name)
    tracks, found = arrays["tracks"], arrays["detections"]
    truth = np.column_stack([tracks[:, :4], tracks[:, 4:] - tracks[:, 2:4], np.ones((len(tracks), 3))])
    rows = np.column_stack([found[:, 0], found[:, :3], found[:, 3:5] - found[:, 1:3]])
    folder = sequence("data/clip", truth, as_detections(rows, found[:, 5]), fps=30, size=(200, 150))
    shutil.copytree(references.clip, folder / "img1", copy_function=shutil.copyfile)
    (folder / "img1").chmod(0o755)
    return folder


def assert_same(table, other):
    assert len(table) and np.array_equal(table.ids, other.ids) and np.array_equal(table.frames, other.frames)
    np.testing.assert_allclose(table.boxes, other.boxes, rtol=0, atol=0.02)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", NAMES)
def test_the_command_gives_the_authors_tracks(references, spec, name, device):
    shown = cli("run", references.clip, "--tracker", spec(name), "--device", device, "--out", "out").stdout
    (file,) = Path("out").rglob("clip.txt")
    rows = np.loadtxt(file, delimiter=",")
    boxes = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])
    references.assert_tracks(name, lbt.Table.of(rows[:, 0] - 1, lbt.Tracks.of(rows[:, 1], boxes)))
    assert "on its own detections" in shown and f"Tracker: the network, with the weights of {name}.pth." in shown


@pytest.mark.parametrize("name", NAMES)
def test_observations_are_the_authors_on_another_thread_and_ahead_of_the_tracker(references, spec, images, name):
    tracker = built(spec(name))
    tracker.warm_up()  # It must leave nothing behind.
    frames = frames_of(images)
    with ThreadPoolExecutor(1) as thread:
        observations = list(thread.map(tracker.observe, frames, [None] * len(frames)))
    found = lbt.Detections.join([each.detections[each.detections.scores > 0.4] for each in observations])
    arrays = references.arrays(name)
    np.testing.assert_allclose(found.boxes, arrays["detections"][:, 1:5], rtol=0, atol=1e-2)
    np.testing.assert_allclose(found.scores, arrays["detections"][:, 5], rtol=0, atol=1e-4)
    if "embeddings" in arrays:
        np.testing.assert_allclose(found.cues["embedding"], arrays["embeddings"], rtol=0, atol=1e-4)
    if "offsets" in arrays:
        centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2 + found.cues["peak"]
        np.testing.assert_allclose(centres, arrays["centres"], rtol=0, atol=1e-2)
        np.testing.assert_allclose(found.cues["displacement"], arrays["offsets"], rtol=0, atol=1e-2)

    tracked = []
    for frame, observation in zip(frames, observations, strict=True):
        frame.cues.update(observation.cues)
        tracked.append((frame.index, tracker.update(observation.detections, frame)))
    references.assert_tracks(name, lbt.Table.stack(tracked))


def test_a_stream_gives_the_authors_tracks_though_its_caller_reuses_the_image(references, spec, images):
    stream = lbt.Stream(fps=30, tracker=spec("centertrack"))
    buffer = np.empty_like(images[0])
    tracked = []
    for index, image in enumerate(images):
        buffer[:] = image
        tracked.append((index, stream.step(buffer)))
    references.assert_tracks("centertrack", lbt.Table.stack(tracked))
    assert stream.class_names == {0: "person"}


@pytest.mark.parametrize("name", ["centertrack", "trades"])
def test_the_state_is_that_of_the_last_detected_frame(references, spec, images, name):
    stream = lbt.Stream(fps=15, tracker=spec(name))
    expected = as_written(lbt.Table.stack((index, stream.step(images[index])) for index in (0, 2, 4)))
    assert_same(lbt.run(references.clip, tracker=spec(name), stride=2).tracks["clip"], expected)
    followed = lbt.run(references.clip, tracker=spec(name), lbt="d=1,rescue=false", localizer="coast").tracks["clip"]
    assert_same(followed[followed.frames % 2 == 0], expected)
    assert set(followed.frames) == set(range(6))


@pytest.mark.parametrize("name", ["trades", "fairmot"])
def test_late_detections_and_rescued_boxes_reach_the_tracker(references, spec, name):
    table = lbt.run(references.clip, tracker=spec(name), lbt="d=1,delay=1", localizer="flow").tracks["clip"]
    first = references.arrays(name)["tracks"]
    assert set(table.ids[table.frames == 1]) <= set(first[first[:, 0] == 1, 1])
    assert set(table.frames) == set(range(1, 6))


@pytest.mark.parametrize("name", ["centertrack", "fairmot"])
def test_a_live_run(references, spec, name):
    result = lbt.run(references.clip, tracker=spec(name), live=True, source_fps=6, localizer="coast")
    assert len(result.tracks["clip"])
    assert result["config"]["sequences"]["clip"]["joint_method"] == "network"


def test_trades_with_one_earlier_frame_forgets_the_one_before(spec, images):
    """With given boxes, since the network's own carry older frames on through the prior."""
    given = lbt.Detections.of([(60, 40, 100, 100)])

    def third_scores(options, first):
        tracker = built(spec("trades", options))
        before, middle, last = frames_of([first, *images[1:3]])
        tracker.observe(before, given)
        tracker.observe(middle, given)
        return tracker.observe(last, None).detections.scores.tolist()

    assert third_scores("clip_len=2", images[0]) == third_scores("clip_len=2", images[5])
    assert third_scores("clip_len=3", images[0]) != third_scores("clip_len=3", images[5])


@pytest.mark.parametrize("name", NAMES)
def test_given_boxes_get_the_cues_at_their_middles_and_are_drawn_in_the_prior(spec, images, name):
    """Boxes about the cells of the network's own peaks must get those peaks' cues."""
    own, told = (built(spec(name)) for _ in range(2))
    first, second = frames_of(images[:2])
    told.observe(first, own.observe(first, None).detections)
    with patch.object(Head, "at", autospec=True, side_effect=Head.at) as reading:
        found = own.observe(second, None).detections
    cells = reading.call_args.args[2].numpy() + 0.5
    view = (View.whole if name in ("fairmot", "gsdt") else View.by_longer_side)(second.image, own.size)
    given = lbt.Detections.of(view.from_cells(np.hstack([cells - 0.25, cells + 0.25])), classes=np.full(len(cells), 7))
    answer = told.observe(second, given).detections
    assert np.array_equal(answer.boxes, given.boxes) and set(answer.classes) == {7} and set(answer.scores) == {1}
    for cue in own.supplies - {"peak"}:
        np.testing.assert_allclose(answer.cues[cue], found.cues[cue], rtol=0, atol=1e-4)
    assert not len(told.observe(second, lbt.Detections.of()).detections)


def test_a_given_box_that_the_input_cuts_off_stands_still(spec, images):
    tracker = built(spec("centertrack"))
    given = lbt.Detections.of([(10, 0, 30, 12), (10, 20, 30, 60)])
    cues = tracker.observe(frames_of(images)[0], given).detections.cues
    assert cues["displacement"].any(axis=1).tolist() == [False, True] and not cues["peak"][0].any()


def test_trades_does_not_recognise_a_given_box_by_what_lies_at_the_inputs_edge(spec, images):
    """Two objects in the top rows, which the input cuts off."""
    tracker = built(spec("trades"))
    seen = (80, 40, 120, 100)
    for frame, cut_off in zip(frames_of(images), [(10, 0, 30, 12), (150, 0, 170, 12)], strict=False):
        tracks = tracker.update(tracker.observe(frame, lbt.Detections.of([cut_off, seen])).detections, frame)
    assert sorted(tracks.ids) == [2, 3]


@pytest.mark.parametrize(("name", "detector"), [("centertrack", "truth"), ("trades", "public"), ("gsdt", "public")])
def test_a_named_detectors_boxes_replace_the_networks(references, spec, name, detector):
    folder = labelled(references, name)
    result = cli_json(
        "run",
        folder,
        "--tracker",
        spec(name, "min_score=0.3", "top_k=1"),
        "--detector",
        detector,
        "--embedder",
        "colour",
    )
    record = result["config"]["sequences"]["clip"]
    assert record["detector"]["name"] == detector and not record["embedders"]
    assert record["cues"] and all(source.startswith(f"{name}:weights=") for source in record["cues"].values())
    assert result["combined"]["TP"] > 0.7 * len(references.arrays(name)["tracks"])


def test_a_network_without_state_is_cached_for_any_association(references, spec):
    def run(*options):
        return lbt.run(references.clip, tracker=spec(*options))

    assert not run("fairmot", "min_score=0.6", "max_cost=0.2")["timing"]["replayed"]
    again = run("fairmot")
    assert again["timing"]["replayed"]
    references.assert_tracks("fairmot", again.tracks["clip"])
    few = run("fairmot", "top_k=2")
    assert not few["timing"]["replayed"] and np.bincount(few.tracks["clip"].frames).max() == 2
    assert "more peaks than top_k=2" in str(run("fairmot", "top_k=2")["config"]["sequences"]["clip"]["notes"])
    assert not again["config"]["sequences"]["clip"]["notes"]
    assert not any(run("centertrack")["timing"]["replayed"] for _ in range(2))


def test_a_result_says_what_a_portrait_frame_loses(spec, images):
    Path("tall").mkdir()
    cv2.imwrite("tall/000001.png", np.rot90(images[0]))
    (note,) = lbt.run("tall", tracker=spec("centertrack"))["config"]["sequences"]["tall"]["notes"]
    assert "sees only the middle 60% of the frame's height (height=160 shows all)" in note
    whole = spec("centertrack").replace("height=96", "height=160")
    assert not lbt.run("tall", tracker=whole)["config"]["sequences"]["tall"]["notes"]


def test_the_output_filter_holds_between_detections_and_is_named_if_it_hides_most(references, spec):
    result = lbt.run(references.clip, tracker=spec("fairmot", "max_aspect=0.1"), lbt=1, localizer="coast")
    assert not len(result.tracks["clip"])
    assert "the output filter hid many boxes" in result["config"]["sequences"]["clip"]["notes"][0]


@pytest.mark.parametrize(("cars", "is_named"), [(1, False), (3, True)])
def test_the_output_filter_is_named_if_it_hides_over_a_tenth_of_the_boxes(spec, cars, is_named):
    tracker = built(spec("fairmot"))
    boxes = [(100 * k, 0, 100 * k + (90 if k < cars else 20), 40) for k in range(12)]
    for k in range(30):
        tracker.update(lbt.Detections.of(boxes, embedding=np.eye(12)), lbt.Frame(k, k / 30))
    assert ("detector_full" in tracker.context.notes) == is_named


def test_a_study_says_which_tracker_was_the_rule_and_which_the_network(references, spec):
    trackers = ["--tracker", "centertrack:label=A", "--tracker", spec("centertrack", "label=B")]
    shown = cli("study", labelled(references, "centertrack"), *trackers, "--out", "out", "--jobs", 1).stdout
    for text in (shown, Path("out/report.html").read_text()):
        assert "A: the association rule alone, not the network." in text
        assert "B: the network, with the weights of centertrack.pth." in text
    with Path("out/results.csv").open() as file:
        rows = {row["tracker"]: row for row in csv.DictReader(file)}
    assert "rule" in rows["A"]["remark"] and float(rows["B"]["IDF1"]) == 100
    inspected = cli("inspect", "out", "--out", "page.html").output
    for text in (inspected, Path("page.html").read_text()):
        assert "public: the association rule alone, not the network" in text and "B: the network, with" in text
    lbt.export("out", out="out.zip")
    assert zipfile.ZipFile("out.zip").namelist() == ["tracker=A,detector=public/clip.txt", "tracker=B/clip.txt"]


def test_a_study_without_ground_truth_says_so_too(references):
    folder = labelled(references, "centertrack")
    shutil.rmtree(folder / "gt")
    shown = cli("study", folder, "--tracker", "centertrack", "--stride", "1,2", "--jobs", 1, "--out", "out").stdout
    assert "centertrack: the association rule alone, not the network." in shown


def test_tune_searches_a_networks_association(references, spec):
    options = ("--tracker", spec("fairmot"), "--trials", 2, "--jobs", 1, "--out", "out")
    shown = cli("tune", labelled(references, "fairmot"), *options).stdout
    assert "Tracker: the network, with the weights of fairmot.pth." in shown
    result = json.loads(Path("out/tune.json").read_text())
    assert f"weights={references.checkpoint('fairmot')}" in result["tracker"]
    assert result["validation"]["default"]["TP"] > 0


def test_without_weights_a_run_on_stored_boxes_is_the_rule_and_imports_no_torch():
    sequence()
    program = """if True:
        import sys, numpy, lbt_harness as lbt
        class Alike(lbt.Embedder):
            supplies = frozenset({"embedding", "displacement"})
            def embed(self, detections, frame):
                count = len(detections)
                return {"embedding": numpy.ones((count, 4)), "displacement": numpy.zeros((count, 2))}
        for name in sys.argv[1:]:
            print(lbt.run("data/walk", tracker=name, embedder=Alike)["config"]["sequences"]["walk"]["joint_method"])
        print("torch" in sys.modules)
    """
    assert process(sys.executable, "-c", program, *NAMES).stdout.split() == ["rule"] * 4 + ["False"]
