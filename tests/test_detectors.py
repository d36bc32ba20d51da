"""Network detectors and embedders, on models made here, and their cache."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.torch
import timm
import torch
import torchvision
import transformers

import lbt_harness as lbt
from helpers import SMALL_DEMO, build, cli
from lbt_harness.kit.tensors import TorchEngine

IMAGE = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)


def frames(count=1, image=IMAGE):
    return [lbt.Frame(index, index, image) for index in range(count)]


def save_detr(kind):
    torch.manual_seed(0)
    stages = ["stage2", "stage3", "stage4"][-1 if kind == "Detr" else 0 :]
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 16, 32], depths=[1] * 4, out_features=stages
    )
    sizes = {
        "d_model": 32,
        "encoder_layers": 1,
        "decoder_layers": 2,
        "encoder_ffn_dim": 32,
        "decoder_ffn_dim": 32,
        "num_queries": 40,
    }
    if kind in ("RTDetr", "DFine"):
        sizes |= {"encoder_in_channels": [16, 16, 32], "encoder_hidden_dim": 32, "decoder_in_channels": [32] * 3}
    config = getattr(transformers, f"{kind}Config")(
        backbone_config=backbone, id2label={0: "person", 1: "car", 2: "kite"}, **sizes
    )
    transformers.AutoModelForObjectDetection.from_config(config).save_pretrained(kind)
    getattr(transformers, f"{kind.replace('DFine', 'RTDetr')}ImageProcessor")().save_pretrained(kind)
    return kind


@pytest.mark.parametrize("kind", ["Detr", "DeformableDetr", "RTDetr", "DFine"])
def test_hf_runs_each_family_in_batches(kind):
    detector = build("detector", f"hf:model={save_detr(kind)},min_score=0,classes=all")
    (alone,), together = detector.detect(frames()), detector.detect(frames(2))
    assert len(alone) and set(alone.classes) <= {0, 1, 2} and np.isfinite(alone.boxes).all()
    assert together[1].scores.max() == pytest.approx(alone.scores.max(), abs=1e-4)


def test_hf_does_not_enlarge_frames():
    detector, shapes = build("detector", f"hf:model={save_detr('Detr')}"), []
    detector.model.register_forward_pre_hook(
        lambda _, __, inputs: shapes.append(inputs["pixel_values"].shape[2:]), with_kwargs=True
    )
    detector.detect(frames())
    detector.detect(frames(image=np.zeros((1080, 1920, 3), np.uint8)))
    assert shapes == [(96, 128), (750, 1333)]


def test_a_model_that_cannot_be_had_is_named_with_the_remedy():
    Path("empty").mkdir()
    message = cli("run", "--dataset", SMALL_DEMO, "--detector", "hf:model=empty", code=1).stderr
    assert "cannot load the model empty" in message and "hf:model=FOLDER" in message


def save_yolox(classes, rows):
    """A 64x96 model that answers with `rows` at their anchors, with x shifted by the input's first value."""
    output = np.zeros((1, 8 * 12 + 4 * 6 + 2 * 3, 5 + classes), np.float32)
    output[0, list(rows)] = list(rows.values())

    class Constant(torch.nn.Module):
        def forward(self, images):
            return torch.tensor(output) + images[0, 0, -1, -1] * torch.eye(5 + classes)[0]

    torch.onnx.export(Constant(), (torch.zeros(1, 3, 64, 96),), "yolox.onnx", dynamo=False)
    onnx.checker.check_model("yolox.onnx")


@pytest.mark.filterwarnings("ignore")
def test_yolox_letterboxes_normalises_and_decodes_its_grid():
    save_yolox(1, {96 + 6 * 2 + 3: (0.5, 0.25, np.log(2), 0, 0.9, 0.5)})
    (found,) = build("detector", "yolox:model=yolox.onnx").detect(frames())
    x, scale = (3.5 + (114 / 255 - 0.485) / 0.229) * 16, 96 / 64
    assert found.boxes[0] == pytest.approx(np.array([x - 16, 28, x + 16, 44]) * scale, abs=1e-3)
    assert found.scores == pytest.approx([0.45])


@pytest.mark.filterwarnings("ignore")
def test_classes_are_chosen_by_name_or_by_the_data_set():
    save_yolox(80, {20 * k: (0, 0, 0, 0, 1, *np.eye(80)[label]) for k, label in enumerate((0, 2, 7, 16))})

    def names(options="", **scored):
        source = lbt.Sequence()
        source.class_names = {key: name for name, key in scored.items()}
        detector = build("detector", f"yolox:model=yolox.onnx{options}", sequence=source)
        return [(key, detector.class_names[key]) for key in detector.detect(frames())[0].classes]

    assert names() == [(0, "person"), (2, "car"), (7, "truck")]
    assert names(",classes=Dog,person") == [(0, "person"), (16, "dog")]
    assert names(vehicle=1) == [(1, "vehicle")] * 2
    assert names(pedestrian=4, car=5, truck=6) == [(4, "pedestrian"), (5, "car"), (6, "truck")]
    with pytest.raises(lbt.UsageError, match="did you mean 'truck'"):
        names(",classes=truk")


@pytest.mark.parametrize("model", ["retinanet", "fasterrcnn"])
def test_torchvision_gives_what_the_library_gives(model):
    torch.manual_seed(0)
    options = {"score_thresh" if model == "retinanet" else "box_score_thresh": 0.0, "min_size": 96, "max_size": 128}
    network = torchvision.models.get_model(f"{model}_resnet50_fpn", weights_backbone=None, num_classes=2, **options)
    picture = torch.tensor(IMAGE[..., ::-1] / 255, dtype=torch.float32).permute(2, 0, 1)
    with torch.no_grad():
        for _ in range(30):  # Untrained batch norms would let the activations overflow.
            network.backbone.body(picture[None] * 4 - 2)
        expected = network.eval()([picture])[0]
    torch.save({"model": network.state_dict()}, "own.pth")
    (found,) = build(
        "detector", f"torchvision:model={model},weights=own.pth,names=thing,person,classes=all,min_score=0"
    ).detect(frames())
    assert found.boxes[0] == pytest.approx(expected["boxes"][0].numpy(), abs=0.01)


def test_centernet_detects_the_demo_alike_in_batches_and_in_torch(monkeypatch):
    plain = lbt.run(dataset=SMALL_DEMO, tracker="kiou", lbt=2)
    assert plain["combined"]["MOTA"] > 70 and not plain["timing"]["replayed"]
    assert lbt.run(dataset=SMALL_DEMO, tracker="kiou", lbt=2, detector="centernet:batch=3")[
        "combined"
    ] == pytest.approx(plain["combined"], abs=0.01)
    monkeypatch.setattr("lbt_plugins.detectors.centernet.engine_for", lambda _: TorchEngine("cpu"))
    assert lbt.run(dataset=SMALL_DEMO, tracker="kiou", lbt=2)["combined"] == pytest.approx(plain["combined"], abs=0.01)


@pytest.mark.parametrize(
    ("tracker", "detector", "cues"),
    [
        ("trades", "centernet", {"displacement": "centernet", "embedding": "centernet"}),
        ("fairmot", "centernet", {"embedding": "centernet"}),
        ("centertrack", "truth", {"displacement": "flow"}),
        ("transtrack", "truth", {"propagated": "localizer"}),
    ],
)
def test_cues_come_from_the_detector_or_a_default_supplier(tracker, detector, cues):
    for d in (0, 2):
        result = lbt.run(dataset=SMALL_DEMO, tracker=tracker, detector=detector, lbt=d)
        assert result["config"]["sequences"]["street-0"]["cues"] == cues and result["combined"]["IDF1"] > 80


def test_motion_cues_measure_a_known_shift():
    image = next(build("dataset", SMALL_DEMO).sequences(None)[0].images([0]))
    first = build("detector", "centernet").detect(frames(1, image))[0]
    first = first[(first.scores > 0.6) & (first.boxes[:, 0] > 30) & (first.boxes[:, 2] < 600)]
    second, later = lbt.Detections.of(first.boxes + (6, 0, 6, 0)), lbt.Frame(1, 1, np.roll(image, 6, 1))
    cues = {}
    for name in ("flow", "camera", "localizer"):
        embedder = build("embedder", name)
        embedder.embed(first, frames(1, image)[0])
        cues |= embedder.embed(second, later)
    assert len(first) and np.allclose(cues["displacement"], (-6, 0), atol=0.5)
    assert np.allclose(cues["camera"], [[1, 0, 6], [0, 1, 0]], atol=0.2)
    assert np.allclose(cues["propagated"][:, 4:], second.boxes, atol=4)


@pytest.mark.filterwarnings("ignore")
def test_own_reid_weights_as_a_state_dict_or_onnx():
    network = timm.create_model("resnet10t", num_classes=0).eval()
    safetensors.torch.save_file(network.state_dict(), "reid.safetensors")
    torch.onnx.export(network, (torch.zeros(1, 3, 96, 48),), "reid.onnx", dynamo=False)
    picture = torchvision.transforms.functional.normalize(
        torch.tensor(IMAGE[:, :48, ::-1] / 255).float().permute(2, 0, 1), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    )
    expected = network(picture[None])[0].detach().numpy()
    for spec in ("timm:model=resnet10t,weights=reid.safetensors", "timm:weights=reid.onnx"):
        embeddings = build("embedder", spec).embed(lbt.Detections.of([(0, 0, 48, 96), (5, 5, 30, 70)]), frames()[0])[
            "embedding"
        ]
        assert np.allclose(embeddings[0], expected, atol=1e-3) and not np.allclose(embeddings[1], expected, atol=1e-3)


def test_a_gpu_that_is_not_there_is_a_wrong_call():
    assert "--device cpu" in cli("run", "--dataset", SMALL_DEMO, "--device", "cuda:99", code=2).stderr


def counting_detector(calls, weights="a"):
    class Counting(lbt.Detector):
        needs, fingerprint = frozenset({"images"}), weights

        class Options(lbt.Options):
            x: float = 0

        def detect(self, due):
            calls.extend(frame.index for frame in due)
            time.sleep(0.01)
            return [lbt.Detections.of([(self.options.x, 0, 50, frame.image.mean())]) for frame in due]

    return Counting


def test_the_cache_is_keyed_by_pixels_weights_and_options_and_keeps_the_first_cost():
    calls = []

    def run(dataset="demo:frames=4", weights="a", x=0, **options):
        calls.clear()
        return lbt.run(dataset=dataset, detector={"name": counting_detector(calls, weights), "x": x}, **options)

    first, again = run(), run()
    assert calls == [] and again["timing"]["replayed"] and not first["timing"]["replayed"]
    assert np.array_equal(again.tracks["street-0"].boxes, first.tracks["street-0"].boxes)
    assert again["timing"]["seconds"]["detect"] == pytest.approx(first["timing"]["seconds"]["detect"], rel=0.5)
    for change in ({"dataset": "demo:frames=4,seed=1"}, {"weights": "b"}, {"x": 1}, {"cache": False}):
        assert not run(**change)["timing"]["replayed"] and calls == [0, 1, 2, 3]
    assert "Counting:x=1" in cli("cache", "list").stdout
    assert "Counting" not in cli("cache", "clear").stdout
    assert not run()["timing"]["replayed"]


def test_runs_that_share_the_cache_detect_each_frame_once():
    calls = []
    lbt.run(dataset="demo:frames=2", detector=counting_detector([], "warm"))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: lbt.run(dataset="demo:frames=8", detector=counting_detector(calls)), range(3)))
    assert sorted(calls) == list(range(8))


def test_a_cache_that_cannot_be_written_is_named(monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("LBT_HARNESS_CACHE", "file/cache")
    with pytest.raises(lbt.HarnessError, match=r"cannot use the cache in file/cache.*--no-cache"):
        lbt.run(dataset="demo:frames=2", detector=counting_detector([]))
