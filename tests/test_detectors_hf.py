"""The `hf` detector against transformers' own processing. It runs in torch here, where hooks can reach the model."""

import cv2
import numpy as np
import pytest
import torch

import lbt_harness as lbt
from helpers import build
from lbt_harness.kit.matching import match_boxes
from networks import IMAGE, frames, save_detr

SMALL = {"size": {"shortest_edge": 160, "longest_edge": 266}}


def input_shapes(detector):
    shapes = []
    detector.model.register_forward_pre_hook(
        lambda _, __, inputs: shapes.append(inputs["pixel_values"].shape[2:]), with_kwargs=True
    )
    return shapes


def answer_with(detector, logits):
    """Have the model answer with these logits, and with boxes in a row that each fill their share of the picture."""
    count = len(logits)
    boxes = torch.tensor([((query + 0.5) / count, 0.5, 1 / count, 1) for query in range(count)])

    def replace(model, inputs, outputs):
        outputs.logits, outputs.pred_boxes = logits[None], boxes[None]

    detector.model.register_forward_hook(replace)


@pytest.mark.parametrize(
    ("kind", "size"),
    [("Detr", SMALL["size"]), ("DeformableDetr", SMALL["size"]), ("RTDetr", {"height": 192, "width": 256})],
)
def test_small_frames_are_enlarged_and_decoded_as_the_library_does(kind, size):
    detector = build("detector", f"hf:runtime=torch,model={save_detr(kind, {'size': size})},min_score=0,classes=all")
    shapes = input_shapes(detector)
    (found,) = detector.detect(frames())
    with torch.no_grad():
        outputs = detector.model(**detector.processor(IMAGE[..., ::-1].copy(), return_tensors="pt"))
    (expected,) = detector.processor.post_process_object_detection(outputs, 0, [(96, 128)])
    assert shapes[0] == shapes[1] and shapes[0][0] > 96
    rows = np.column_stack([expected["boxes"], expected["scores"], expected["labels"]])
    best = np.array([*found.boxes[0], found.scores[0], found.classes[0]])
    assert np.abs(rows - best).max(1).min() < 1e-3 and found.scores[0] == pytest.approx(rows[:, 4].max())


@pytest.mark.parametrize("kind", ["Detr", "RTDetr"])
def test_the_crop_localizer_enlarges_crops_but_not_to_whole_frames(kind):
    localizer = build("localizer", f"crop:detector=hf:model={save_detr(kind)}")
    localizer.detector.exported = None
    shapes = input_shapes(localizer.detector)
    localizer.localize(lbt.Tracks.of([1], [(10, 10, 40, 70)]), frames()[0])
    assert shapes == [(320, 320)]


@pytest.mark.parametrize(
    ("kind", "own", "option", "side"), [("RfDetr", 168, "", 168), ("RfDetr", 560, 200, 224), ("LwDetr", 640, 150, 192)]
)
def test_sizes_fit_the_models_attention_windows(kind, own, option, side):
    model = save_detr(kind, {"size": {"height": own, "width": own}})
    detector = build("detector", f"hf:runtime=torch,model={model},min_score=0,size={option or 'none'}")
    shapes = input_shapes(detector)
    assert len(detector.detect(frames())[0]) and shapes == [(side, side)]


def test_fixed_anchors_fix_the_size():
    model = save_detr("RTDetr", anchor_image_size=[128, 128])
    assert len(build("detector", f"hf:runtime=torch,model={model},min_score=0").detect(frames())[0])
    with pytest.raises(lbt.UsageError, match="128x128 alone; leave out size"):
        build("detector", f"hf:runtime=torch,model={model},size=256")


def test_boxes_of_a_model_trained_on_padded_pictures_are_fractions_of_the_padded_picture():
    processor = {"size": {"max_height": 256, "max_width": 256}, "pad_size": {"height": 256, "width": 256}}
    detector = build("detector", f"hf:runtime=torch,model={save_detr('Detr', processor)}")
    answer_with(detector, torch.tensor([(9.0, 0, 0, 0)]))
    assert detector.detect(frames())[0].boxes.tolist() == [[0, 0, 128, 128]]


@pytest.mark.parametrize("kind", ["DeformableDetr", "RTDetr"])
def test_neither_a_cap_nor_unwanted_classes_crowd_out_boxes(kind):
    detector = build("detector", f"hf:runtime=torch,model={save_detr(kind)},classes=person,size=128")
    answer_with(detector, torch.tensor([(1.0, -9, 2)] * 250 + [(-9, -9, -9)] * 50))
    assert len(detector.detect(frames())[0]) == 250 and "detector_full" not in detector.context.notes


def test_full_queries_are_recorded_and_said_once(caplog):
    detector = build("detector", f"hf:runtime=torch,model={save_detr('Detr', SMALL)}")
    answer_with(detector, torch.tensor([(9.0, 0, 0, 0)] * 30 + [(0, 0, 9, 0)] * 10))
    for _ in range(2):
        assert len(detector.detect(frames())[0]) == 30
    assert "40 queries" in detector.context.notes["detector_full"] and caplog.text.count("40 queries") == 1


def test_nan_is_not_an_empty_frame():
    detector = build("detector", f"hf:runtime=torch,model={save_detr('Detr', SMALL)}")
    answer_with(detector, torch.full((40, 4), torch.nan))
    with pytest.raises(lbt.HarnessError, match="Detr answered with NaN"):
        detector.detect(frames())


def test_detr_finds_the_people_in_small_frames(data):
    folder = data / "filmed/PETS09-S2L1"
    paths = sorted((folder / "img1").iterdir())
    rows = np.loadtxt(folder / "gt/gt.txt", delimiter=",")
    detector = build("detector", "hf:runtime=torch,classes=person,min_score=0.5")
    people = hits = boxes = 0
    for index in (0, 300, 600):
        image = cv2.resize(cv2.imread(str(paths[index])), (384, 288), interpolation=cv2.INTER_AREA)
        (found,) = detector.detect(frames(1, image))
        truth = rows[rows[:, 0] == index + 1, 2:6] / 2
        truth[:, 2:] += truth[:, :2]
        people += len(truth)
        hits += (match_boxes(truth, found.boxes, 0.5) >= 0).sum()
        boxes += len(found)
    assert hits >= 0.85 * people and hits >= 0.7 * boxes


def test_detr_finds_people_in_crops(data):
    folder = data / "filmed/TUD-Stadtmitte"
    rows = np.loadtxt(folder / "gt/gt.txt", delimiter=",")
    truth = rows[rows[:, 0] == 1, 2:6][:4]
    truth[:, 2:] += truth[:, :2]
    (frame,) = frames(1, cv2.imread(str(min((folder / "img1").iterdir()))))
    found = build("localizer", "crop:detector=hf:runtime=torch").localize(lbt.Tracks.of(range(4), truth + 3), frame)
    assert (found.sights == lbt.Sight.VISIBLE).sum() >= 3


def test_full_queries_are_noted_in_the_result_of_a_replay_too():
    spec = f"hf:runtime=torch,model={save_detr('Detr', SMALL)}"
    first, again = (lbt.run(dataset="demo:frames=2", detector=spec) for _ in range(2))
    assert again["timing"]["replayed"]
    for result in (first, again):
        assert any("40 queries" in note for note in result["config"]["sequences"]["street-0"]["notes"])
