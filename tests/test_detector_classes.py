"""Which of a model's labels are reported, and as what."""

import pytest

import lbt_harness as lbt
from helpers import build
from lbt_plugins.detectors._classes import choose
from networks import save_detr

COCO = ["person", "bicycle", "car", "motorcycle", "airplane", "bus", "truck", "couch", "potted plant", "tv", "dog"]
VOC = ["person", "bicycle", "car", "motorbike", "aeroplane", "bus", "truck", "sofa", "pottedplant", "tvmonitor", "dog"]
VISDRONE = ["Pedestrian", "people", "bicycle", "car", "van", "truck", "bus", "motor", "others"]


def reported(labels, asked="", **scored):
    """For each reported label, its class's id and name."""
    scored = {key: name for name, key in scored.items()}
    classes = choose(dict(enumerate(labels)), asked.split(",") if asked else (), scored)
    assert set(classes.ids.values()) == set(classes.names)
    return {labels[label]: (key, classes.names[key]) for label, key in classes.ids.items()}


@pytest.mark.parametrize(("labels", "asked"), [(COCO, VOC), (VOC, COCO)])
def test_either_spelling_of_a_class_finds_the_other(labels, asked):
    assert reported(labels, ",".join(asked)) == dict(zip(labels, enumerate(asked), strict=True))
    scored = {name: 20 + key for key, name in enumerate(asked)}
    assert reported(labels, **scored) == dict(zip(labels, enumerate(asked, 20), strict=True))


def test_road_users_are_the_default_however_they_are_spelt():
    assert list(reported(COCO).values()) == list(reported(VOC).values())
    assert reported(VOC)["motorbike"] == (3, "motorcycle") and "dog" not in reported(VOC)
    assert set(reported(VISDRONE)) == set(VISDRONE) - {"others"}
    assert reported(["N/A", "fish", "Fish", "crab"]) == {"fish": (1, "fish"), "Fish": (1, "fish"), "crab": (3, "crab")}


def test_a_data_sets_classes_keep_their_ids():
    assert reported(COCO, vehicle=1) == dict.fromkeys(["car", "bus", "truck"], (1, "vehicle"))
    assert reported(COCO, "person", pedestrian=4, car=5) == {"person": (4, "pedestrian")}
    assert reported(COCO, pedestrian=1, people=2) == {"person": (1, "pedestrian")}
    assert reported(COCO, "Dog,person", pedestrian=4) == {"dog": (10, "dog"), "person": (0, "person")}


def test_a_broad_class_leaves_other_classes_their_labels():
    assert reported(COCO, "car", car=5, truck=6) == {"car": (5, "car"), "bus": (5, "car")}
    assert reported(COCO, "vehicle,car") == {"car": (2, "car"), "bus": (5, "vehicle"), "truck": (5, "vehicle")}
    assert reported(VISDRONE, "pedestrian,people") == {"Pedestrian": (0, "pedestrian"), "people": (1, "people")}


@pytest.mark.parametrize(
    ("asked", "message"),
    [("truk", "did you mean 'truck'"), ("all,truk", "no class 'truk'"), ("person,pedestrian", "'pedestrian'; leave")],
)
def test_a_class_that_cannot_be_reported_stops(asked, message):
    with pytest.raises(lbt.UsageError, match=message):
        reported(COCO, asked)


def test_a_detector_reports_under_the_data_sets_ids():
    source = lbt.Sequence()
    source.class_names = {7: "motorcycle"}
    model = save_detr("RTDetr", id2label={0: "dog", 1: "motorbike"})
    detector = build("detector", f"hf:runtime=torch,model={model}", sequence=source)
    assert detector.class_names == {7: "motorcycle"} and detector.class_ids.tolist() == [-1, 7]
