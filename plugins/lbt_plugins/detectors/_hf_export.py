"""A transformers detector on a CPU: exported to ONNX once, kept in the cache, and run by OpenVINO.

An export is a trace, which may hold only for the size that it was made at. So it serves a size only after it has
agreed with torch at that size. A note for each size names its export, or is empty if none could be made.
"""

import io
import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from filelock import FileLock

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.digests import digest, file_digest
from lbt_harness.errors import describe
from lbt_harness.files import atomic, exports_folder, write_text
from lbt_harness.kit.warming import off_the_clock
from lbt_plugins._onnx import normalised, probe_picture
from lbt_plugins._openvino import Inputs, Network, Precision, compile_graph

if TYPE_CHECKING:
    from transformers import PreTrainedModel

SIZES_KEPT = 2
"""Compiled networks in memory, each with a copy of the weights: one for frames and one for crops."""
TOLERANCE = 1e-3
"""In logits, and in fractions of the picture."""
AGREEING_SHARE = 0.9
"""Of the queries. A model that picks its queries by score may pick a few others where scores tie."""
MISSING_OR_DAMAGED = FileNotFoundError, RuntimeError, ValueError

log = logging.getLogger("lbt_harness")


class Exported:
    def __init__(self, model: "PreTrainedModel", name: str, weights_digest: str, precision: Precision) -> None:
        self.model = model
        self.name = name
        self.precision = precision
        libraries = [version(library) for library in ("torch", "transformers", "timm", "openvino")]
        self.key = digest([weights_digest, model.config.to_json_string(), libraries, file_digest(Path(__file__))])
        self._networks: dict[str, Network | None] = {}

    def network(self, inputs: Inputs) -> Network | None:
        """Maps one picture's inputs, shaped like these, to logits and boxes. None if torch must run the model."""
        height, width = inputs["pixel_values"].shape[2:]
        size = f"{width}x{height}"
        if "pixel_mask" in inputs:
            size += "-padded"
        if size not in self._networks:
            if len(self._networks) == SIZES_KEPT:
                del self._networks[next(iter(self._networks))]
            with off_the_clock():
                self._networks[size] = self._prepare(inputs, size)
        return self._networks[size]

    def _prepare(self, inputs: Inputs, size: str) -> Network | None:
        folder = exports_folder()
        note = folder / f"{self.key}-{size}.txt"
        try:
            with suppress(*MISSING_OR_DAMAGED):
                return self._noted(note, inputs)
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "lock"):
                with suppress(*MISSING_OR_DAMAGED):  # Another worker may have made it meanwhile.
                    return self._noted(note, inputs)
                return self._make(note, inputs, size)
        except (OSError, lbt.HarnessError) as error:
            log.warning("%s runs in torch, which is slower: no export can be kept (%s).", self.name, describe(error))
            return None

    def _noted(self, note: Path, inputs: Inputs) -> Network | None:
        export = note.read_text("ascii")
        if not export:
            return None
        return compile_graph(note.with_name(export).read_bytes(), inputs, self.precision)

    def _make(self, note: Path, inputs: Inputs, size: str) -> Network | None:
        """The check is on a generated picture, since a blank frame would tie all the scores."""
        height, width = inputs["pixel_values"].shape[2:]
        probe = {**inputs, "pixel_values": normalised(probe_picture(width, height))[None]}
        tensors = {name: torch.from_numpy(values) for name, values in probe.items()}
        module = _LogitsAndBoxes(self.model, list(tensors)).eval()
        with torch.no_grad():
            expected = tuple(output.numpy() for output in module(*tensors.values()))
        for path in sorted(note.parent.glob(f"{self.key}-*.onnx")):
            with suppress(RuntimeError):  # It holds for another size alone, or is damaged.
                network = self._checked(path.read_bytes(), probe, expected)
                write_text(note, path.name)
                return network
        log.warning("Exporting %s for this CPU. Later runs skip this step.", self.name)
        try:
            graph = _trace(module, tensors)
            network = self._checked(graph, probe, expected)
        except Exception as error:  # Its type depends on the model, the exporter and OpenVINO.
            write_text(note, "")
            cause = describe(error)[:200]
            log.warning("%s runs in torch, which is slower: it cannot be exported at %s (%s).", self.name, size, cause)
            return None
        path = note.with_suffix(".onnx")
        with atomic(path) as draft:
            draft.write_bytes(graph)
        write_text(note, path.name)
        return network

    def _checked(self, graph: bytes, probe: Inputs, expected: tuple[Array, ...]) -> Network:
        network = compile_graph(graph, probe, "float32")
        if not _agree(network(probe), expected):
            raise RuntimeError("the export's boxes differ from torch's")
        if self.precision != "float32":
            return compile_graph(graph, probe, self.precision)
        return network


class _LogitsAndBoxes(torch.nn.Module):
    def __init__(self, model: "PreTrainedModel", input_names: list[str]) -> None:
        super().__init__()
        self.model = model
        self.input_names = input_names

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        outputs = self.model(**dict(zip(self.input_names, inputs, strict=True)))
        return outputs.logits, outputs.pred_boxes


def _trace(module: torch.nn.Module, inputs: dict[str, torch.Tensor]) -> bytes:
    """With the height and the width left open."""
    axes = {name: {values.ndim - 2: "height", values.ndim - 1: "width"} for name, values in inputs.items()}
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad(), _without_graph_dump():
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    return graph.getvalue()


@contextmanager
def _without_graph_dump() -> Iterator[None]:
    """When the exporter fails, its C++ prints the whole graph where a command's JSON belongs. Other output is kept."""
    with os.fdopen(os.dup(1), "wb") as standard_output, tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(standard_output.fileno(), 1)
            held.seek(0)
            standard_output.write(held.read().partition(b"Torch IR graph at exception")[0])


def _agree(found: tuple[Array, ...], expected: tuple[Array, ...]) -> bool:
    """Whether the queries give the same boxes and best logits, in any order."""
    if [each.shape for each in found] != [each.shape for each in expected]:
        return False
    ours, theirs = (np.column_stack([logits[0].max(1), boxes[0]]) for logits, boxes in (found, expected))
    distances = np.abs(theirs[:, None] - ours).max(2)
    return bool(np.mean(distances.min(1) <= TOLERANCE) >= AGREEING_SHARE)
