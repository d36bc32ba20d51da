"""`timm`: appearance embeddings from a pretrained backbone, or from the user's ReID weights."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, FilePath

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.digests import file_digest
from lbt_harness.kit.devices import resolve_device, threads
from lbt_harness.kit.engines import onnx_session
from lbt_plugins._models import imagenet_normalised, loading, read_state, state_digest

STRIPES = 4
BATCH = 32


class TimmEmbedder(lbt.Embedder):
    """Appearance embeddings from a timm backbone, or from your ReID weights."""

    needs = frozenset({"images"})

    class Options(lbt.Options):
        model: str = "timm/resnet18.a1_in1k"
        """A timm model on huggingface.co. With a state dict as `weights`, its architecture."""
        weights: FilePath | None = None
        """A ReID network: an .onnx file, or a state dict. Either takes RGB with ImageNet's mean and spread."""
        width: int = Field(48, ge=16, le=1024)
        """Of the crops. An .onnx file's own size wins."""
        height: int = Field(96, ge=16, le=1024)
        """Of the crops."""
        min_score: float = 0.1
        """Weaker detections get an embedding of zeros, which resembles nothing."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.device = resolve_device(context.device)
        with loading(
            options.weights or options.model,
            "check the name and the network, or give a file with --embedder timm:weights=FILE",
        ):
            self.network, self.size, self.fingerprint = context.once(("timm", options), self._load)

    def embed(self, detections: lbt.Detections, frame: lbt.Frame) -> Mapping[str, Array]:
        import torch

        from lbt_harness.kit.tensors import device_crops, unit_rgb

        wanted = detections.scores >= self.options.min_score
        boxes = (
            detections.boxes[wanted] if wanted.any() else np.array([[0.0, 0, 1, 1]])
        )  # The length must be known even so.
        with torch.inference_mode():
            pictures = imagenet_normalised(unit_rgb(device_crops(frame, boxes, *self.size, self.device)))
            vectors = np.concatenate([self.network(batch) for batch in pictures.split(BATCH)])
        embeddings = np.zeros((len(detections), vectors.shape[1]), np.float32)
        embeddings[wanted] = vectors[: wanted.sum()]
        return {"embedding": embeddings}

    def _load(self) -> tuple[Callable[[Any], Array], tuple[int, int], str]:
        o = self.options
        if o.weights and o.weights.suffix == ".onnx":
            return *_onnx(o.weights, self.device, (o.width, o.height)), file_digest(o.weights)
        import timm
        import torch

        from lbt_harness.kit.tensors import precision

        if o.weights:
            model = timm.create_model(o.model.removeprefix("timm/"), num_classes=0)
            if missing := model.load_state_dict(read_state(o.weights), strict=False).missing_keys:
                raise lbt.InputError(
                    f"{o.weights} lacks '{missing[0]}' of {o.model}; name its architecture with model="
                )
        else:  # A classifier's last layers discard colour and layout, which are what tells individuals apart.
            model = timm.create_model(f"hf_hub:{o.model}", pretrained=True, features_only=True, out_indices=(-2,))
        fingerprint, dtype = state_digest(model), precision(self.device)
        model = model.to(self.device, dtype, memory_format=torch.channels_last).eval()

        def network(pictures: Any) -> Array:
            output = model(pictures.to(dtype, memory_format=torch.channels_last))
            vectors = output if o.weights else torch.nn.functional.adaptive_avg_pool2d(output[0], (STRIPES, 1))
            return vectors.flatten(1).float().cpu().numpy()

        return network, (o.width, o.height), fingerprint


def _onnx(path: Path, device: str, size: tuple[int, int]) -> tuple[Callable[[Any], Array], tuple[int, int]]:
    session = onnx_session(str(path), threads(), device)
    name, (batch, _, height, width) = session.get_inputs()[0].name, session.get_inputs()[0].shape

    def network(pictures: Any) -> Array:
        parts = pictures.float().cpu().split(1 if isinstance(batch, int) else BATCH)
        return np.concatenate([session.run(None, {name: part.numpy()})[0].reshape(len(part), -1) for part in parts])

    return network, (width, height) if isinstance(width, int) else size
