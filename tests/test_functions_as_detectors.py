"""A plain function is a detector, and a stream takes detections."""

import re
import threading

import cv2
import numpy as np
import pandas
import pytest
import supervision
import torch

import lbt_harness as lbt
from helpers import ROOT, sequence, walkers, write_video
from lbt_harness.formats.in_memory import DetectionsReader

ROWS = [[10, 20, 40, 80, 0.75, 2], [50, 20, 90, 60, 0.5, 0]]
BOXES = [row[:4] for row in ROWS]
SCORES = [0.75, 0.5]
CLASSES = [2, 0]
QUICK = {"tracker": "sort:min_hits=0"}


def in_supervision(boxes=BOXES, classes=CLASSES, names=("car", "person")):
    return supervision.Detections(
        np.array(boxes, np.float32),
        confidence=np.array(SCORES),
        class_id=np.array(classes) if classes else None,
        data={"class_name": np.array(names)},
    )


@pytest.mark.parametrize(
    "given",
    [
        ROWS,
        tuple(map(tuple, ROWS)),
        np.array(ROWS, np.float32),
        np.array([ROWS]),
        list(np.array(ROWS)),
        torch.tensor(ROWS, requires_grad=True),
        torch.tensor(ROWS, dtype=torch.bfloat16),
        list(torch.tensor(ROWS)),
        (BOXES, SCORES, CLASSES),
        (torch.tensor(BOXES), torch.tensor(SCORES), torch.tensor(CLASSES)),
        [{"boxes": torch.tensor(BOXES), "scores": torch.tensor(SCORES), "labels": torch.tensor(CLASSES)}],
        in_supervision(),
        lbt.Detections.of(BOXES, SCORES, CLASSES),
    ],
)
def test_every_form_gives_the_same_detections(given):
    found = DetectionsReader().read(given)
    assert (found.boxes.tolist(), found.scores.tolist(), found.classes.tolist()) == (BOXES, SCORES, CLASSES)


def test_scores_and_classes_may_be_left_out():
    assert DetectionsReader().read(BOXES).scores.tolist() == [1, 1]
    assert DetectionsReader().read(BOXES[0]).boxes.tolist() == BOXES[:1]
    assert DetectionsReader().read(BOXES[:1]).boxes.tolist() == BOXES[:1]
    found = DetectionsReader().read(np.array(ROWS)[:, :5])
    assert (found.scores.tolist(), found.classes.tolist()) == (SCORES, [lbt.NO_CLASS] * 2)


@pytest.mark.parametrize(
    "given", [None, [], (), [[]], np.empty((0, 6)), torch.zeros(0), ([], [], []), supervision.Detections.empty()]
)
def test_empty_answers(given):
    assert DetectionsReader().read(given).boxes.shape == (0, 4)


def test_names_without_numbers_keep_their_numbers_from_frame_to_frame():
    reader = DetectionsReader()
    assert reader.read([[*BOXES[0], 0.9, "car"], [*BOXES[1], 0.9, "bus"]]).classes.tolist() == [0, 1]
    assert reader.read(in_supervision(classes=None, names=("van", "car"))).classes.tolist() == [2, 0]
    assert reader.class_names == {0: "car", 1: "bus", 2: "van"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (np.ones((2, 7)), r"shape \(2, 7\)"),
        ("boxes", "got str"),
        ([[1, 2, 30, 40], [1, 2, 30]], "got list"),
        ([[0.1, 0.1, 0.4, 0.5]], "fractions"),
        ([[300, 200, 30, 60]] * 10, "not a width and a height"),
        ([[1, 2, 30, 40, 1, 0.9]], "no whole number"),
        ([[1, 2, 30, 40, 90]], "a score is 90"),
        ([[1, 2, np.nan, 40]], "NaN"),
        ((BOXES, [0.5]), "2 boxes, but 1 scores"),
    ],
)
def test_what_cannot_be_right_is_refused_and_the_stream_goes_on(given, cause):
    stream = lbt.Stream(10, **QUICK)
    with pytest.raises(lbt.InputError, match=f"frame 1: .*{cause}"):
        stream.step(detections=given)
    assert len(stream.step(detections=ROWS)) == 2


@pytest.fixture
def filmed():
    """One blue walker."""
    truth = walkers(frames=8, count=1).round()
    folder = sequence(truth=truth)
    (folder / "img1").mkdir()
    for frame, _, left, top, width, height in truth[:, :6].astype(int):
        image = np.zeros((90, 120, 3), np.uint8)
        image[top : top + height, left : left + width, 0] = 255
        cv2.imwrite(f"{folder}/img1/{frame:06}.png", image)
    return folder


def blue(image):
    left, top, width, height = cv2.boundingRect(image[..., 0].copy())
    return np.array([[left, top, left + width, top + height]])


def test_a_function_gets_bgr_images_and_is_scored(filmed):
    result = lbt.run(filmed, detector=blue, tracker="kiou", out="out")
    assert result["combined"]["MOTA"] == 100
    assert result["config"]["detector"]["label"] == "blue"


def test_class_names_come_from_the_answers_or_from_an_option(filmed):
    assert set(lbt.run(filmed, detector=lambda _: in_supervision(), as_is=True, **QUICK).table["class"]) == {
        "car",
        "person",
    }
    named = {"name": lambda _: ROWS[:1], "class_names": ["a", "b", "c"]}
    assert set(lbt.run(filmed, detector=named, as_is=True).table["class"]) == {"c"}


def test_a_failure_names_the_function_and_the_frame(filmed):
    with pytest.raises(lbt.PluginError, match="detector 'lambda', walk, frame 1: ZeroDivisionError"):
        lbt.run(filmed, detector=lambda _: 1 / 0)


def test_a_study_names_a_function_that_it_cannot_send(filmed):
    lock = threading.Lock()
    with pytest.raises(lbt.UsageError, match="'lambda' cannot be sent"):
        lbt.study(filmed, detector=lambda _: lock and [], out="out")


def test_no_run_and_no_study_reuses_a_functions_answers(filmed, monkeypatch):
    """Nothing in the function or in what it holds tells of the change."""

    def shifted(image):
        import os

        import cv2

        left, top, width, height = cv2.boundingRect(image[..., 0].copy())
        return [[left, top, left + width + int(os.environ["WIDER"]), top + height]]

    options = {"detector": shifted, "tracker": "kiou", "as_is": True}
    for wider, found in ("0", 8), ("50", 0):
        monkeypatch.setenv("WIDER", wider)
        assert lbt.run(filmed, **options)["combined"]["TP"] == found
        assert lbt.study(filmed, **options, out="study")["runs"][0]["combined"]["TP"] == found


@pytest.mark.parametrize("options", [{}, {"lbt": "d=2", "localizer": "flow"}])
def test_a_stream_that_is_passed_detections_gives_what_a_run_gives(filmed, options):
    stream = lbt.Stream(10, **options)
    steps = []
    asked = 0
    for path in sorted(filmed.glob("img1/*")):
        image = cv2.imread(str(path))
        asked += stream.needs_detections
        stream.step(image, detections=blue(image) if stream.needs_detections else None)
        steps.append(pandas.DataFrame(stream.table))
    result = lbt.run(filmed, detector=blue, **options)
    assert asked == 8 * result["timing"]["detected_share"]
    live = pandas.concat(steps, ignore_index=True).assign(sequence="walk")
    assert len(live) >= 6
    pandas.testing.assert_frame_equal(live, pandas.DataFrame(result.table), check_dtype=False, atol=0.02)


def test_a_stream_needs_no_images_and_keeps_supervisions_names():
    stream = lbt.Stream(10, **QUICK)
    assert pandas.DataFrame(stream.table).empty
    stream.step(detections=in_supervision())
    assert stream.class_names == {2: "car", 0: "person"}
    assert sorted(stream.table["class"]) == ["car", "person"]


def test_detections_that_are_due_must_come_and_early_ones_are_used():
    stream = lbt.Stream(10, lbt="d=2", localizer="coast", **QUICK)
    stream.step(detections=ROWS)
    assert not stream.needs_detections
    assert set(stream.step(detections=ROWS).origins) == {lbt.Origin.DETECTED}
    stream.step()
    stream.step()
    with pytest.raises(lbt.InputError, match="frame 5 needs detections"):
        stream.step()


def test_a_stream_says_what_it_lacks_or_cannot_use():
    image = np.zeros((90, 120, 3), np.uint8)
    with pytest.raises(lbt.InputError, match="localizer='coast' needs none"):
        lbt.Stream(lbt="d=2", localizer="flow").step(detections=ROWS)
    with pytest.raises(lbt.UsageError, match="detects by itself"):
        lbt.Stream(detector=blue).step(image, detections=ROWS)
    with pytest.raises(lbt.InputError, match="detections="):
        lbt.Stream().step(image, ROWS)
    with pytest.raises(lbt.InputError, match="detections="):
        lbt.Stream().step(in_supervision())


def test_the_manuals_examples(filmed):
    write_video("clip.mp4", [cv2.imread(str(path)) for path in sorted(filmed.glob("img1/*"))])
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        if "moving" in block:
            exec(block, names)
    assert names["result"]["timing"]["frames"] == 8
    assert isinstance(names["tracks"], lbt.Tracks)
