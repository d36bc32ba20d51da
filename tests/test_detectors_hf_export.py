"""The `hf` detector's exports for the CPU, against the same models in torch."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
import transformers

import lbt_harness as lbt
from helpers import build, cli, process
from lbt_harness.files import exports_folder
from lbt_plugins._openvino import has_bfloat16
from networks import IMAGE, frames, save_detr

DUE = [lbt.Frame(0, 0, IMAGE), lbt.Frame(1, 1, IMAGE // 4)]


def lively_detr(processor=None, **settings):
    """Weights that are large enough for its boxes to depend on the picture."""
    return save_detr("Detr", processor, **{"init_std": 0.2, "decoder_layers": 1} | settings)


def hf(model, options="size=96"):
    return build("detector", f"hf:model={model},min_score=0,classes=all,{options}")


def assert_as_in_torch(model, size, runtime="openvino float32"):
    detector = hf(model, f"size={size}")
    for found, expected in zip(detector.detect(DUE), hf(model, f"size={size},runtime=torch").detect(DUE), strict=True):
        assert len(found) == len(expected) > 0
        assert np.allclose(np.sort(found.boxes, 0), np.sort(expected.boxes, 0), atol=0.01)
        assert np.allclose(found.scores, expected.scores, atol=1e-4)
    assert detector.context.notes["runtime"] == runtime


def exports():
    return list(exports_folder().glob("*.onnx"))


def test_one_export_serves_later_runs_and_other_sizes_but_not_other_weights(caplog):
    model = lively_detr()
    for size in (96, 96, 160):
        assert_as_in_torch(model, size)
    assert caplog.text.count("Exporting Detr") == len(exports()) == 1
    assert_as_in_torch(lively_detr(init_std=0.3), 96)
    assert len(exports()) == 2
    assert "Exported networks" in cli("cache", "list").stdout
    cli("cache", "clear")
    assert not exports()


def test_a_trace_that_holds_for_one_size_is_not_used_at_another(monkeypatch):
    forward = transformers.DetrForObjectDetection.forward

    def by_width(self, pixel_values):
        return forward(self, pixel_values * (int(pixel_values.shape[3]) / 32))

    monkeypatch.setattr(transformers.DetrForObjectDetection, "forward", by_width)
    for size in (96, 160):
        assert_as_in_torch(lively_detr(), size)
    assert len(exports()) == 2


def test_padding_is_masked():
    canvas = {"size": {"max_height": 128, "max_width": 128}, "pad_size": {"height": 192, "width": 192}}
    assert_as_in_torch(lively_detr(canvas), 128)


def test_a_model_that_cannot_be_exported_runs_in_torch_and_is_tried_once(monkeypatch, caplog, capfd):
    forward = transformers.DetrForObjectDetection.forward

    def with_an_operator_that_onnx_lacks(self, pixel_values):
        return forward(self, torch.special.bessel_j0(pixel_values))

    monkeypatch.setattr(transformers.DetrForObjectDetection, "forward", with_an_operator_that_onnx_lacks)
    for _ in range(2):
        assert_as_in_torch(lively_detr(), 96, "torch")
    assert caplog.text.count("cannot be exported") == 1
    assert not exports() and not capfd.readouterr().out


def test_runs_that_start_together_export_once_and_damage_is_repaired(caplog):
    model = lively_detr()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda detector: detector.detect(frames()), [hf(model), hf(model)]))
    assert caplog.text.count("Exporting") == 1
    (export,) = exports()
    export.write_bytes(export.read_bytes()[:5000])
    assert_as_in_torch(model, 96)


def test_without_a_cache_to_write_to_the_model_runs_in_torch(monkeypatch, caplog):
    Path("file").touch()
    monkeypatch.setenv("LBT_HARNESS_CACHE", "file/cache")
    assert_as_in_torch(lively_detr(), 96, "torch")
    assert "no export can be kept" in caplog.text


def test_bfloat16_is_used_only_if_asked_for_and_native(monkeypatch, caplog):
    model = lively_detr()
    exact = hf(model)
    fast = hf(model, "size=96,precision=bfloat16")
    difference = abs(fast.detect(frames())[0].scores[0] - exact.detect(frames())[0].scores[0])
    assert difference < 0.05
    assert (difference > 1e-6) == (fast.fingerprint != exact.fingerprint) == has_bfloat16()
    monkeypatch.setattr("lbt_plugins.detectors.hf.has_bfloat16", lambda: False)
    assert hf(model, "precision=bfloat16").fingerprint == exact.fingerprint
    assert "no bfloat16" in caplog.text


def test_the_runtimes_telemetry_is_never_started():
    script = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect", "os.fork", "subprocess.Popen"):
        os._exit(3)
from lbt_harness.kit.engines import onnx_session
from lbt_plugins._openvino import has_bfloat16
sys.addaudithook(refuse)
has_bfloat16()
assert "openvino" in sys.modules and not [name for name in sys.modules if name.startswith("openvino_telemetry")]
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.modules["onnxruntime"] = None
try:
    onnx_session(b"", 1)
except ImportError:
    print(os.environ["ORT_DISABLE_TELEMETRY"])
"""
    assert process(sys.executable, "-c", script).stdout.strip() == "1"
