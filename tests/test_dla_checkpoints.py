"""Checkpoints of the DLA-34 networks: their other forms and class counts, and the files that are refused."""

import argparse
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import lbt_harness as lbt
from helpers import build, refused
from lbt_plugins.trackers.networks.checkpoints import Checkpoint

SMALL = "width=160,height=96"


@cache
def _state(references, name):
    return torch.load(references.checkpoint(name))["state_dict"]


def state_of(references, name, without=()):
    return {key: values for key, values in _state(references, name).items() if not key.startswith(without)}


def tracker_of(name, state, options=SMALL, **saving):
    torch.save({"epoch": 70, "state_dict": state}, "weights.pth", **saving)
    return build("tracker", f"{name}:weights=weights.pth,{options}", device="cpu")


def first_detections(references, tracker):
    frame = lbt.Frame(0, 0.0, cv2.imread(str(references.clip / "000001.png")))
    detections = tracker.observe(frame, None).detections
    return detections[detections.scores > 0.4]


def with_classes(state, count, label):
    """As CenterTrack's checkpoints for KITTI and COCO: no amodal head. Only the class `label` ever fires."""
    state = {key: values for key, values in state.items() if not key.startswith("ltrb_amodal")}
    bias = torch.full((count,), -100.0)
    bias[label] = state["hm.2.bias"]
    return state | {"hm.2.weight": state["hm.2.weight"].repeat(count, 1, 1, 1), "hm.2.bias": bias}


@pytest.mark.parametrize(("name", "prefix"), [("fairmot", "module."), ("gsdt", "module.model."), ("trades", "module.")])
def test_prefixes_unused_keys_and_the_format_of_2020_change_nothing(references, name, prefix):
    state = state_of(references, name, without=("base.fc.", "base.level3.project."))
    state = {prefix + key: values for key, values in state.items() if "num_batches_tracked" not in key}
    state[prefix + "classifier.weight"] = torch.zeros(3, 128)
    found = first_detections(references, tracker_of(name, state, _use_new_zipfile_serialization=False))
    expected = references.arrays(name)["detections"]
    np.testing.assert_allclose(found.boxes, expected[expected[:, 0] == 1, 1:5], rtol=0, atol=1e-2)


@pytest.mark.parametrize("is_zip", [True, False])
def test_what_training_saves_beside_the_weights_is_passed_over(is_zip):
    layer = torch.nn.Linear(2, 3)
    optimizer = torch.optim.AdamW(layer.parameters())
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 100)
    layer(torch.ones(2)).sum().backward()
    optimizer.step()
    parts = {"model": layer, "optimizer": optimizer, "lr_scheduler": scheduler}
    saved = {name: part.state_dict() for name, part in parts.items()}
    saved |= {"epoch": 149, "args": argparse.Namespace(lr=2e-4, frozen_weights=None, lr_backbone_names=["backbone.0"])}
    torch.save(saved, "weights.pth", _use_new_zipfile_serialization=is_zip)
    torch.testing.assert_close(Checkpoint.read(Path("weights.pth"), "transtrack").state, layer.state_dict())


def test_a_kitti_checkpoint_has_its_classes_its_size_and_boxes_about_the_refined_centre(references):
    state = with_classes(state_of(references, "centertrack"), 3, label=1)
    state["wh.2.weight"] = torch.zeros(2, 256, 1, 1)
    state["wh.2.bias"] = torch.tensor([6.0, 10.0])
    state["reg.2.weight"] = torch.zeros(2, 256, 1, 1)
    state["reg.2.bias"] = torch.tensor([0.25, 0.5])
    tracker = tracker_of("centertrack", state)
    found = first_detections(references, tracker)
    arrays = references.arrays("centertrack")
    centres = arrays["centres"][arrays["detections"][:, 0] == 1]
    cell = 4 / 0.8
    np.testing.assert_allclose(found.boxes, np.tile(centres, 2) + cell * np.array([-2.75, -4.5, 3.25, 5.5]), atol=1e-2)
    assert {tracker.class_names[each] for each in found.classes} == {"car"}
    assert build("tracker", "centertrack:weights=weights.pth").size == (1280, 384)
    renamed = build("tracker", "centertrack:weights=weights.pth,names=ant,bee,wasp")
    assert renamed.class_names == {0: "ant", 1: "bee", 2: "wasp"}
    with pytest.raises(lbt.UsageError, match="has 3 classes, and names gives 2"):
        build("tracker", "centertrack:weights=weights.pth,names=ant,bee")


def test_a_coco_checkpoint_tracks_road_users_unless_other_classes_are_asked_for(references):
    tracker = tracker_of("centertrack", with_classes(state_of(references, "centertrack"), 80, label=16))
    assert not len(first_detections(references, tracker)) and "person" in tracker.class_names.values()
    tracker = build("tracker", f"centertrack:weights=weights.pth,{SMALL},classes=dog")
    assert {tracker.class_names[each] for each in first_detections(references, tracker).classes} == {"dog"}
    assert build("tracker", "centertrack:weights=weights.pth").size == (512, 512)


def test_fairmots_heads_may_have_other_sizes(references):
    state = state_of(references, "fairmot")
    for key, count in (("wh", 2), ("id", 64)):
        state |= {f"{key}.2.{part}": state[f"{key}.2.{part}"][:count] for part in ("weight", "bias")}
    found = first_detections(references, tracker_of("fairmot", state))
    expected = references.arrays("fairmot")["detections"]
    expected = expected[expected[:, 0] == 1, 1:5]
    assert found.cues["embedding"].shape == (len(expected), 64)
    # The centre lies that far from the old left and top, since those distances are now the width and the height.
    centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
    np.testing.assert_allclose(centres - expected[:, :2], found.boxes[:, 2:] - found.boxes[:, :2], atol=1e-2)


@pytest.mark.parametrize(
    ("name", "key"),
    [("centertrack", "base.pre_hm_layer.0.weight"), ("trades", "ida_up.up_2.weight"), ("gsdt", "hm_0.2.weight")],
)
def test_a_missing_key_is_named(references, name, key):
    with pytest.raises(lbt.InputError, match=f"weights.pth does not fit .* lacks the key '{key}'"):
        tracker_of(name, state_of(references, name, without=(key,)))


@pytest.mark.parametrize(
    ("key", "shape"), [("wh.2.weight", (3, 256, 1, 1)), ("base.level0.1.bias", (32,)), ("hm.2.weight", ())]
)
def test_a_misshapen_key_is_named(references, key, shape):
    with pytest.raises(lbt.InputError) as error:
        tracker_of("fairmot", state_of(references, "fairmot") | {key: torch.zeros(shape)})
    assert f"'{key}' has the shape {shape}" in str(error.value)


@pytest.mark.parametrize(
    ("name", "owner", "title"),
    [
        ("centertrack", "trades", "TraDeS"),
        ("trades", "centertrack", "CenterTrack"),
        ("fairmot", "gsdt", "GSDT"),
        ("gsdt", "fairmot", "FairMOT"),
    ],
)
def test_another_methods_checkpoint_is_named_as_such(references, name, owner, title):
    line = refused(
        "run", references.clip, "--source-fps", 30, "--tracker", f"{name}:weights={references.checkpoint(owner)}"
    )
    assert f"is a checkpoint of {title}" in line and line.endswith(f"give it to the tracker {owner}")


class Touching:
    """Unpickling it would make a file."""

    def __reduce__(self):
        return Path.touch, (Path("touched"),)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes(b""), "is not a PyTorch checkpoint, or is cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:900]), "is not a PyTorch checkpoint, or is cut short"),
        (lambda path: path.write_text("<!DOCTYPE html><title>Drive</title>"), "not a download page"),
        (lambda path: torch.save({"state_dict": {}, "extra": Touching()}, path), "since it could run code"),
        (lambda path: torch.save({"state_dict": {}, "best": np.float64(1)}, path), "multiarray.scalar, which is not"),
        (lambda path: torch.save({"epoch": 3, "args": argparse.Namespace()}, path), "holds no weights"),
        (lambda path: torch.save([torch.zeros(2)], path), "is not a PyTorch checkpoint"),
        (lambda path: None, "lacks the key"),
    ],
)
def test_a_file_that_is_no_checkpoint_gets_a_plain_message(write, cause):
    path = Path("weights.pth")
    torch.save({"state_dict": {"layer.weight": torch.zeros(1000)}}, path)
    write(path)
    line = refused("run", "--dataset", "demo:frames=2", "--tracker", "fairmot:weights=weights.pth")
    assert "weights.pth" in line and cause in line
    assert not Path("touched").exists()


@pytest.mark.parametrize("key", ["hm.2.bias", "dla_up.ida_0.proj_1.conv.conv_offset_mask.bias"])
def test_weights_that_give_nan_are_not_taken_for_an_empty_frame(references, key):
    state = state_of(references, "fairmot")
    state[key] = state[key] * np.nan
    with pytest.raises(lbt.PluginError, match="answered with NaN"):
        first_detections(references, tracker_of("fairmot", state))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("fairmot:width=320", "width is an option of the network; add weights=FILE"),
        ("trades:clip_len=2", "clip_len is an option of the network"),
        ("gsdt:weights=absent.pth", "weights=absent.pth: Path does not point to a file"),
        ("centertrack:weights=weights.pth,height=540", "height=540: Input should be a multiple of 32"),
    ],
)
def test_options_that_cannot_work_are_refused(spec, cause):
    Path("weights.pth").touch()
    assert cause in refused("run", "--dataset", "demo:frames=2", "--tracker", spec, code=2)
