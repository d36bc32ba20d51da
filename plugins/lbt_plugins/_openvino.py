"""Running an ONNX graph with OpenVINO, which is the fastest on a CPU for large networks."""

import sys
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Literal

from lbt_harness import Array
from lbt_harness.kit.devices import threads

if TYPE_CHECKING:
    from openvino import Core

Precision = Literal["float32", "bfloat16"]
Inputs = Mapping[str, Array]
Network = Callable[[Inputs], tuple[Array, ...]]

TYPE_NAMES = {"float32": "f32", "bfloat16": "bf16"}


def compile_graph(graph: bytes, example: Inputs, precision: Precision) -> Network:
    """For inputs of the example's shapes alone, so that masks and position embeddings are computed only once."""
    model = _core().read_model(graph)
    model.reshape({name: list(values.shape) for name, values in example.items()})
    settings = {
        "INFERENCE_PRECISION_HINT": TYPE_NAMES[precision],
        "INFERENCE_NUM_THREADS": threads(),
        "ENABLE_CPU_PINNING": False,  # A study's workers would all be pinned to the same cores.
    }
    network = _core().compile_model(model, "CPU", settings)
    return lambda inputs: network(dict(inputs)).to_tuple()


def has_bfloat16() -> bool:
    """Whether this CPU has instructions for it."""
    return "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


@cache
def _core() -> "Core":
    """Importing OpenVINO reports to its makers, unless it finds that its telemetry package cannot be imported."""
    hidden = "openvino_telemetry" not in sys.modules
    if hidden:
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    try:
        import openvino
    finally:
        if hidden:
            del sys.modules["openvino_telemetry"]
    return openvino.Core()
