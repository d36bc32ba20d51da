"""Other people's ONNX files: running them on any number of pictures, and finding what range of pixels they take."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.devices import threads
from lbt_harness.kit.engines import onnx_session
from lbt_plugins._models import IMAGENET

if TYPE_CHECKING:
    from onnx import ModelProto, NodeProto
    from onnxruntime import InferenceSession

TYPES = {"tensor(float16)": np.float16, "tensor(double)": np.float64, "tensor(uint8)": np.uint8}
ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Cast", "Identity")


class OnnxNetwork:
    """A network whose one input is a batch of pictures, n x 3 x height x width. Its first output is its answer."""

    def __init__(self, path: Path, device: str) -> None:
        self.path = path
        self.session = onnx_session(str(path), threads(), device)
        self.device = device if "CUDAExecutionProvider" in self.session.get_providers() else "cpu"
        self.metadata: dict[str, str] = self.session.get_modelmeta().custom_metadata_map
        inputs = self.session.get_inputs()
        shape = [side if isinstance(side, int) and side > 0 else None for side in inputs[0].shape]
        if len(inputs) != 1 or len(shape) != 4 or shape[1] not in (3, None):
            given = " and ".join(str(each.shape) for each in inputs)
            raise lbt.InputError(f"{path} takes {given}; export it with one input, of shape [batch, 3, height, width]")
        self.input = inputs[0].name
        self.dtype = TYPES.get(inputs[0].type, np.float32)
        self.batch, _, self.height, self.width = shape
        """Each is None unless the export fixed it."""

    def __call__(self, pictures: Array) -> Array:
        step = self.batch or len(pictures)
        parts = [pictures[start : start + step] for start in range(0, len(pictures), step)]
        return np.concatenate([self._run(self.session, part) for part in parts])

    def input_gain(self, picture: Array) -> float:
        """The factor by which the arithmetic that opens the graph multiplies a picture's contrast."""
        model = self._model()
        tensor = self.input
        readers = _readers(model, tensor)
        while len(readers) == 1 and readers[0].op_type in ARITHMETIC:
            tensor = readers[0].output[0]
            readers = _readers(model, tensor)
        if tensor == self.input:
            return 1.0
        return _contrast(self._inner_value(model, tensor, picture)) / _contrast(picture)

    def first_response(self, picture: Array) -> float | None:
        """The contrast of the first convolution's output, after its batch norm. None if there is no convolution.

        Training leaves it of the order of 1, and raw pixels have 58 times the contrast of normalised ones.
        """
        model = self._model()
        tensor = next((node.output[0] for node in model.graph.node if node.op_type == "Conv"), None)
        if tensor is None:
            return None
        for node in _readers(model, tensor):
            if node.op_type == "BatchNormalization":
                tensor = node.output[0]
        return _contrast(self._inner_value(model, tensor, picture))

    def _run(self, session: "InferenceSession", pictures: Array) -> Array:
        """A batch that is short of the fixed one is filled with repeats, whose answers are dropped."""
        count = len(pictures)
        if self.batch and count < self.batch:
            pictures = np.resize(pictures, (self.batch, *pictures.shape[1:]))
        answer = session.run(None, {self.input: np.ascontiguousarray(pictures, self.dtype)})[0]
        if len(pictures) == 1 and len(answer) != 1:  # The export squeezed out the batch.
            answer = answer[None]
        return answer[:count]

    def _model(self) -> "ModelProto":
        import onnx

        return onnx.load(self.path)

    def _inner_value(self, model: "ModelProto", tensor: str, picture: Array) -> Array:
        """The value of a tensor inside the graph, for one picture. `model` is cut off after that tensor."""
        graph = model.graph
        last = next(place for place, node in enumerate(graph.node) if tensor in node.output)
        del graph.node[last + 1 :]
        del graph.output[:]
        del graph.value_info[:]
        graph.output.add().name = tensor
        read = {name for node in graph.node for name in node.input}
        for values in (graph.initializer, graph.input):
            for place in reversed(range(len(values))):
                if values[place].name not in read:
                    del values[place]
        session = onnx_session(model.SerializeToString(), 1)
        return self._run(session, picture[None])[0]


def probe_picture(width: int, height: int) -> Array:
    """3 x height x width, from 0 to 255: noise with the 1/f spectrum, the mean and the spread of photographs."""
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    frequency[0, 0] = np.inf
    white = np.random.default_rng(0).normal(size=(4, height, width))
    pink = np.fft.irfft2(np.fft.rfft2(white) / frequency, (height, width))
    colours = pink[0] + 0.3 * pink[1:]
    mean, spread = IMAGENET[..., None, None]
    return (255 * (mean + spread * colours / colours.std())).clip(0, 255).astype(np.float32)


def normalised(pictures: Array) -> Array:
    """From 0 to 255, channels first, to ImageNet's mean and spread."""
    mean, spread = IMAGENET[..., None, None]
    return (pictures / 255 - mean) / spread


def _readers(model: "ModelProto", tensor: str) -> list["NodeProto"]:
    return [node for node in model.graph.node if tensor in node.input and node.op_type != "Shape"]


def _contrast(channels: Array) -> float:
    """The root mean square of the channels' standard deviations."""
    variances = channels.reshape(len(channels), -1).astype(np.float64).var(1)
    return float(np.sqrt(variances.mean()))
