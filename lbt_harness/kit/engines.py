"""Runs trained networks: with ONNX Runtime on a CPU, and with torch at half precision on a GPU."""

import os
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from lbt_harness.contracts import Array, Frame
from lbt_harness.kit.crops import crops
from lbt_harness.kit.devices import resolve_device, threads
from lbt_harness.kit.weights import Weights

Graph = Callable[..., list[Array]]
"""Takes arrays, or what `crops` returned. Its outputs are on the host, so a timer around it has synchronised."""


class Engine(Protocol):
    def crops(self, frame: Frame, windows: Array, width: int, height: int) -> Any:
        """As `kit.crops.crops`, cut where the network runs."""

    def join(self, batches: list[Any]) -> Any:
        """Several results of `crops` as one."""

    def graph(self, weights: Weights, name: str, module: Callable[[], Any]) -> Graph:
        """One exported part of `weights`. `module` builds the same part in torch. Axis 0 counts the samples."""


def engine_for(device: str, parallel: bool = True) -> Engine:
    """A small network is faster without `parallel`, since waking threads takes longer than it does."""
    if (device := resolve_device(device)) == "cpu":
        return OnnxEngine(threads() if parallel else 1)
    from lbt_harness.kit.tensors import TorchEngine

    return TorchEngine(device)


class OnnxEngine:
    def __init__(self, thread_count: int) -> None:
        self.threads = thread_count

    def crops(self, frame: Frame, windows: Array, width: int, height: int) -> Array:
        return crops(frame.pixels, windows, width, height)

    def join(self, batches: list[Array]) -> Array:
        return batches[0] if len(batches) == 1 else np.concatenate(batches)

    def graph(self, weights: Weights, name: str, module: Callable[[], Any]) -> Graph:
        session = onnx_session(weights.graphs[name], self.threads)
        names = [each.name for each in session.get_inputs()]
        return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def onnx_session(model: bytes | str, thread_count: int, device: str = "cpu") -> Any:
    """A GPU is used only if onnxruntime-gpu is installed."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Its official builds report to their makers otherwise.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Between calls, the cores are for decoding.
    providers: list[Any] = ["CPUExecutionProvider"]
    if device.startswith("cuda") and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, ("CUDAExecutionProvider", {"device_id": int(device.partition(":")[2] or 0)}))
    return onnxruntime.InferenceSession(model, options, providers)
