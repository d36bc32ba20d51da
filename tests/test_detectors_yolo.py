"""The `yolo` detector, on small graphs that are laid out as Ultralytics' exports are."""

import os
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import lbt_harness as lbt
from helpers import SMALL_DEMO, build, refused, write
from networks import frames

NAMES = {0: "Person", 1: "car", 2: "kite"}
IMAGE = np.zeros((100, 256, 3), np.uint8)
"""At 128x128 it is halved, and lies 39 pixels from the top."""
OBJECTS = np.array([(10, 44, 30, 84, 0.9, 0), (100, 59, 140, 79, 0.6, 1), (50, 50, 60, 60, 0.5, 2)])
IN_THE_IMAGE = [[20, 10, 60, 90], [200, 40, 256, 80]]
"""The car is cut off at the edge, and a kite is no road user."""


def cells(objects=OBJECTS, extra=0, classes=3):
    output = np.zeros((4 + classes + extra, 336))
    output[4 + classes :] = 7
    for cell, (left, top, right, bottom, score, label) in enumerate(objects):
        output[:4, cell] = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        output[4 + int(label), cell] = score
    return output


def rows(extra=0, count=300):
    return np.pad(OBJECTS, ((0, count - len(OBJECTS)), (0, extra)))


def export(output, shape=(1, 3, 128, 128), dtype=np.float32, **metadata):
    """A graph that always answers with `output`. A value of None leaves that metadata out."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    batch = shape[0] if isinstance(shape[0], int) else 1
    constants = {"output0": np.stack([output] * batch)}
    if metadata.get("task") == "segment":
        constants["output1"] = np.zeros((batch, 32, 2, 2))
    graph = helper.make_graph(
        [
            helper.make_node("Constant", [], [name], value=numpy_helper.from_array(values.astype(dtype)))
            for name, values in constants.items()
        ],
        "yolo",
        [helper.make_tensor_value_info("images", kind, shape)],
        [helper.make_tensor_value_info(name, kind, values.shape) for name, values in constants.items()],
    )
    return save(graph, **metadata)


def save(graph, **metadata):
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    metadata = {"task": "detect", "names": NAMES, "stride": 32, "imgsz": [128, 128], "batch": 1} | metadata
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items() if value is not None})
    onnx.save(model, "model.onnx")
    return "yolo:model=model.onnx"


KINDS = {
    "plain": lambda: export(cells()),
    "half": lambda: export(cells(), dtype=np.float16),
    "a batch of two": lambda: export(cells(), (2, 3, 128, 128)),
    "segment": lambda: export(cells(extra=32), task="segment"),
    "pose": lambda: export(cells(extra=51), task="pose", kpt_shape=[17, 3]),
    "nms": lambda: export(rows(), args={"nms": True}),
    "segment with nms": lambda: export(rows(32), task="segment", args={"nms": True}),
    "end to end": lambda: export(rows(), end2end=True),
    "end to end, unmarked": lambda: export(rows()),
    "pose, end to end": lambda: export(rows(51), task="pose", kpt_shape=[17, 3], end2end=True),
    "YOLOv5": lambda: export(np.insert(cells(), 4, 1, 0).T, task=None, imgsz=None, batch=None),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_export_gives_the_same_boxes(kind):
    detector = build("detector", KINDS[kind]())
    answers = detector.detect(frames(3, IMAGE))
    assert [found.boxes.tolist() for found in answers] == [IN_THE_IMAGE] * 3
    assert answers[0].scores == pytest.approx([0.9, 0.6], abs=1e-3)
    assert [detector.class_names[label] for label in answers[0].classes] == ["person", "car"]
    assert "detector_full" not in detector.context.notes


def red_finder(shape):
    """A graph whose one object spans the reddest pixels of its input, with their value as its score."""
    constants = {"zero": np.int64(0), "one": [1], "row": [1, 1, 6], "label": np.float32([0])}
    node = helper.make_node
    nodes = [
        node("Gather", ["images", "zero"], ["red"], axis=1),
        node("ReduceMax", ["red"], ["by_column"], axes=[0, 1], keepdims=0),
        node("ReduceMax", ["red"], ["by_row"], axes=[0, 2], keepdims=0),
        node("ReduceMax", ["by_row"], ["score"]),
        node("ArgMax", ["by_column"], ["left"]),
        node("ArgMax", ["by_row"], ["top"]),
        node("ArgMax", ["by_column"], ["last_column"], select_last_index=1),
        node("ArgMax", ["by_row"], ["last_row"], select_last_index=1),
        node("Add", ["last_column", "one"], ["right"]),
        node("Add", ["last_row", "one"], ["bottom"]),
        node("Concat", ["left", "top", "right", "bottom"], ["corners"], axis=0),
        node("Cast", ["corners"], ["box"], to=TensorProto.FLOAT),
        node("Concat", ["box", "score", "label"], ["values"], axis=0),
        node("Reshape", ["values", "row"], ["output0"]),
    ]
    return helper.make_graph(
        nodes,
        "red",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.asarray(values), name) for name, values in constants.items()],
    )


@pytest.mark.parametrize(
    ("shape", "options", "canvas"),
    [
        ((1, 3, 128, 128), "", (128, 128)),
        ((1, 3, 64, 192), "", (64, 192)),
        (("batch", 3, "height", "width"), "", (64, 128)),
        (("batch", 3, "height", "width"), ",size=512", (224, 512)),
    ],
)
def test_a_red_object_is_found_where_it_is_whatever_the_canvas(shape, options, canvas, monkeypatch):
    image = IMAGE.copy()
    image[20:60, 100:180] = 0, 0, 204
    image[:10, :10] = 255, 255, 0
    detector = build("detector", save(red_finder(shape), args={"nms": True}) + options)
    session = detector.model.network.session
    shapes = []
    run = session.run
    monkeypatch.setattr(session, "run", lambda _, feed: shapes.append(feed["images"].shape[2:]) or run(None, feed))
    for found in detector.detect(frames(2, image)):
        assert found.boxes[0] == pytest.approx([100, 20, 180, 60], abs=1.5)
        assert found.scores == pytest.approx([0.8])
    assert shapes == [canvas] * 2


def test_overlapping_boxes_are_suppressed_within_a_class_and_the_padding_holds_none():
    person = 10, 44, 50, 84
    beside = 15, 44, 55, 84  # Their IoU is 0.78.
    spec = export(cells([(*person, 0.9, 0), (*beside, 0.8, 0), (*beside, 0.7, 1), (10, 0, 50, 30, 0.9, 0)]))
    assert build("detector", spec).detect(frames(1, IMAGE))[0].scores == pytest.approx([0.9, 0.7])
    assert build("detector", f"{spec},max_iou=0.8").detect(frames(1, IMAGE))[0].scores == pytest.approx([0.9, 0.8])


def test_an_export_that_fills_its_rows_says_so(caplog):
    detector = build("detector", export(rows(count=3), args={"nms": True}))
    detector.detect(frames(1, IMAGE))
    assert "3 rows" in detector.context.notes["detector_full"] and "max_det" in caplog.text


def test_without_metadata_the_names_are_cocos_or_the_users():
    bare = dict.fromkeys(("task", "names", "stride", "imgsz", "batch"))
    assert build("detector", export(cells(classes=80), **bare) + ",classes=all").class_names[79] == "toothbrush"
    assert build("detector", export(cells(), **bare) + ",names=cod,eel,ray").class_names[2] == "ray"


@pytest.mark.parametrize(
    ("make", "words", "code"),
    [
        (lambda: export(cells(extra=1), task="obb"), "task 'obb'", 1),
        (lambda: export(np.zeros(3), task="classify"), "task 'classify'", 1),
        (lambda: export(rows(), head="RTDETRDecoder"), "RT-DETR", 1),
        (lambda: export(cells(extra=2)), "shape [9, 336]", 1),
        (lambda: export(np.zeros((336, 85)), task=None, names=None), "use the yolox detector", 1),
        (lambda: export(cells() * np.nan), "NaN", 1),
        (lambda: export(cells(), names="__import__('os')"), "cannot load the model", 1),
        (lambda: f"yolo:model={write('model.onnx', 'text')}", "cannot load the model", 1),
        (lambda: export(cells()) + ",size=640", "exported for 128x128", 2),
        (lambda: export(cells()) + ",names=cod", "3 classes", 2),
    ],
)
def test_what_cannot_be_read_is_named(make, words, code):
    assert words in refused("run", "--dataset", SMALL_DEMO, "--detector", make(), code=code)


def test_a_checkpoint_needs_the_users_own_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "ultralytics", None)
    Path("best.pt").touch()
    message = refused("run", "--dataset", SMALL_DEMO, "--detector", "yolo:model=best.pt")
    assert "pip install ultralytics" in message and "yolo export model=best.pt format=onnx" in message
    assert lbt.run(dataset="demo:frames=2", detector=export(cells()))["timing"]["frames"] == 2


STAND_IN = """
    import os
    from types import SimpleNamespace as Fields

    import torch

    assert os.environ["YOLO_OFFLINE"] == "true" and os.environ["YOLO_AUTOINSTALL"] == "false"


    class YOLO:
        task = "detect"
        names = {0: "kite", 1: "car"}
        overrides = {"imgsz": 320}
        stride = [8, 16, 32]

        def __init__(self, path):
            pass

        def predict(self, images, imgsz, conf, **others):
            rows = torch.tensor([(1, 2, imgsz / 10, 40, conf + 0.5, 1), (5, 5, 9, 9, 0.9, 0)])
            return [Fields(boxes=Fields(data=rows)) for image in images]
"""


def test_a_checkpoint_is_given_to_the_library_with_its_own_size(monkeypatch):
    monkeypatch.syspath_prepend(write("site/ultralytics.py", STAND_IN).parent.absolute())
    monkeypatch.setattr(os, "environ", {key: value for key, value in os.environ.items() if "YOLO" not in key})
    Path("best.pt").touch()
    try:
        detector = build("detector", "yolo:model=best.pt,min_score=0.25")
    finally:
        sys.modules.pop("ultralytics", None)
    (found,) = detector.detect(frames(1, IMAGE))
    assert found.boxes.tolist() == [[1, 2, 32, 40]] and found.scores.tolist() == [0.75]
    assert detector.class_names == {1: "car"}
