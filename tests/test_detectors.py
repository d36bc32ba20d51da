"""Network detectors and embedders, on models made here, and their cache."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import torchvision

import lbt_harness as lbt
from helpers import SMALL_DEMO, build, cli
from lbt_harness.kit.tensors import TorchEngine
from networks import IMAGE, frames, save_detr


@pytest.mark.parametrize("kind", ["Detr", "DeformableDetr", "RTDetr", "DFine"])
def test_hf_runs_each_family_in_batches(kind):
    detector = build("detector", f"hf:runtime=torch,model={save_detr(kind)},min_score=0,classes=all,size=128")
    (alone,), together = detector.detect(frames()), detector.detect(frames(2))
    assert len(alone) and set(alone.classes) <= {0, 1, 2} and np.isfinite(alone.boxes).all()
    assert together[1].scores.max() == pytest.approx(alone.scores.max(), abs=1e-4)


def test_a_model_that_cannot_be_had_is_named_with_the_remedy():
    Path("empty").mkdir()
    message = cli("run", "--dataset", SMALL_DEMO, "--detector", "hf:model=empty", code=1).stderr
    assert "cannot load the model empty" in message and "hf:model=FOLDER" in message


def test_centernet_detects_the_demo_alike_in_batches_and_in_torch(monkeypatch):
    plain = lbt.run(dataset=SMALL_DEMO, tracker="kiou", lbt=2)
    assert plain["combined"]["MOTA"] > 70 and not plain["timing"]["replayed"]
    assert lbt.run(dataset=SMALL_DEMO, tracker="kiou", lbt=2, detector="centernet:batch=3")[
        "combined"
    ] == pytest.approx(plain["combined"], abs=0.01)
    monkeypatch.setattr("lbt_plugins.detectors.centernet.detector.engine_for", lambda _: TorchEngine("cpu"))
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
