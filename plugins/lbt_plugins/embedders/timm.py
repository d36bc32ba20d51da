"""`timm`: appearance embeddings from a pretrained backbone, or from the user's ReID weights."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field, FilePath

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.digests import file_digest
from lbt_harness.kit.crops import CONTRAST, GREY, crops
from lbt_harness.kit.devices import resolve_device
from lbt_plugins._models import IMAGENET, loading, read_state, refuse_nan, state_digest
from lbt_plugins._onnx import OnnxNetwork, normalised, probe_picture

if TYPE_CHECKING:
    from timm.models import VisionTransformer
    from torch import Tensor, nn

STRIPES = 4
"""A pretrained backbone's features are pooled over this many horizontal stripes."""
BATCH = 32

Embed = Callable[[lbt.Frame, Array], Array]
Pixels = Literal["imagenet", "0-255", "0-1"]
MEAN_AND_SPREAD = {"imagenet": IMAGENET.tolist(), "0-255": [[0] * 3, [1 / 255] * 3], "0-1": [[0] * 3, [1] * 3]}
RAW_RESPONSE = 0.06
"""A first layer's response to normalised pixels is under this if it was trained on raw pixels."""
NORMALISED_RESPONSE = 0.1
"""Otherwise it is over this. OSNet's is 0.28, and those of ImageNet classifiers are from 0.4 to 3."""


@dataclass(frozen=True)
class Network:
    embed: Embed
    """A vector for each of a frame's boxes."""
    fingerprint: str
    pixels: Pixels | None = None
    """What the user's weights are given."""


class TimmEmbedder(lbt.Embedder):
    """Appearance embeddings from a timm backbone, or from your ReID weights."""

    needs = frozenset({"images"})

    class Options(lbt.Options):
        model: str = "timm/resnet18.a1_in1k"
        """A timm model on huggingface.co. With a state dict as `weights`, its architecture."""
        weights: FilePath | None = None
        """A ReID network: an .onnx file, or a state dict."""
        pixels: Pixels | None = None
        """The RGB that `weights` take. By default, found by a probe for an .onnx file, and otherwise `imagenet`."""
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
            self.network = context.once(("timm", options), self._load)
        self.fingerprint = self.network.fingerprint
        if self.network.pixels:
            context.notes["embedder_pixels"] = self.network.pixels

    def embed(self, detections: lbt.Detections, frame: lbt.Frame) -> Mapping[str, Array]:
        wanted = detections.scores >= self.options.min_score
        boxes = detections.boxes[wanted]
        if not len(boxes):  # The length of an embedding must be known even so.
            boxes = np.array([[0.0, 0, 1, 1]])
        batches = [boxes[start : start + BATCH] for start in range(0, len(boxes), BATCH)]
        vectors = np.concatenate([self.network.embed(frame, batch) for batch in batches])
        refuse_nan(self.options.weights or self.options.model, self.device, vectors)
        embeddings = np.zeros((len(detections), vectors.shape[1]), np.float32)
        embeddings[wanted] = vectors[: wanted.sum()]
        return {"embedding": embeddings}

    def _load(self) -> Network:
        options = self.options
        if not options.weights:
            return _from_hub(options, self.device)
        if options.weights.suffix == ".onnx":
            return _from_onnx(options.weights, options, self.device)
        return _from_state(options.weights, options, self.device)


def _from_onnx(path: Path, options: TimmEmbedder.Options, device: str) -> Network:
    graph = OnnxNetwork(path, device)
    width = graph.width or options.width
    height = graph.height or options.height
    pixels = options.pixels or _probed_pixels(graph, probe_picture(width, height))
    mean, spread = np.array(MEAN_AND_SPREAD[pixels], np.float32)[..., None, None]

    def embed(frame: lbt.Frame, boxes: Array) -> Array:
        rgb = (crops(frame.pixels, boxes, width, height)[:, ::-1] * CONTRAST + GREY) / 255
        return graph((rgb - mean) / spread).reshape(len(boxes), -1)

    return Network(embed, file_digest(path), pixels)


def _probed_pixels(graph: OnnxNetwork, probe: Array) -> Pixels:
    """FastReID's graphs open by normalising their input, and a converter may fold that into the first layer."""
    if graph.dtype == np.uint8:
        return "0-255"
    gain = graph.input_gain(probe)
    if gain < 0.05:  # It divides by 255, or by ImageNet's spread of about 58.
        return "0-255"
    if gain > 1.5:  # It divides by a spread of 0.23 or 0.5, or multiplies by 255.
        return "0-1"
    response = graph.first_response(normalised(probe))
    if response is None or response >= NORMALISED_RESPONSE:
        return "imagenet"
    if response <= RAW_RESPONSE:
        return "0-255"
    raise lbt.UsageError(
        f"{graph.path}: its first layer does not show what pixels it takes; add pixels=imagenet, 0-255 or 0-1"
    )


def _from_state(path: Path, options: TimmEmbedder.Options, device: str) -> Network:
    import timm

    architecture = options.model.removeprefix("timm/")
    published = timm.get_pretrained_cfg(architecture)
    sizing = _sizing(published.to_dict() if published else {}, options)
    model = timm.create_model(architecture, num_classes=0, **sizing)
    state = read_state(path)
    if "pos_embed" in state and hasattr(model, "num_prefix_tokens"):
        state["pos_embed"] = _fitted_positions(state["pos_embed"], model, path)
    missing = model.load_state_dict(state, strict=False).missing_keys
    if missing:
        raise lbt.InputError(f"{path} lacks '{missing[0]}' of {options.model}; name its architecture with model=")
    pixels = options.pixels or "imagenet"
    fingerprint = state_digest(model)
    embed = _on_device(model, lambda vectors: vectors, MEAN_AND_SPREAD[pixels], options, device)
    return Network(embed, fingerprint, pixels)


def _from_hub(options: TimmEmbedder.Options, device: str) -> Network:
    """A classifier's last layers discard colour and layout, which are what tells individuals apart."""
    import timm
    from torch.nn.functional import adaptive_avg_pool2d

    published = timm.models.load_model_config_from_hf(options.model)[0]
    model = timm.create_model(
        f"hf_hub:{options.model}", pretrained=True, features_only=True, out_indices=(-2,), **_sizing(published, options)
    )
    channels_last = getattr(model, "output_fmt", None) == "NHWC"

    def stripes(stages: list["Tensor"]) -> "Tensor":
        features = stages[0].permute(0, 3, 1, 2) if channels_last else stages[0]
        return adaptive_avg_pool2d(features, (STRIPES, 1))

    mean_and_spread = [model.pretrained_cfg["mean"], model.pretrained_cfg["std"]]
    fingerprint = state_digest(model)
    return Network(_on_device(model, stripes, mean_and_spread, options, device), fingerprint)


def _sizing(published: Mapping[str, Any], options: TimmEmbedder.Options) -> dict[str, tuple[int, int]]:
    """A transformer must be built for the size of its input, and a convolutional network refuses to be.

    `published` is the JSON of the model's configuration.
    """
    size = options.height, options.width
    if published.get("fixed_input_size") and tuple(published["input_size"][1:]) != size:
        return {"img_size": size}
    return {}


def _fitted_positions(positions: "Tensor", model: "VisionTransformer", path: Path) -> "Tensor":
    """A ViT's position embeddings for the model's grid. Those of a square, as in ImageNet weights, are resampled."""
    from timm.layers import resample_abs_pos_embed

    if positions.shape == model.pos_embed.shape:
        return positions
    grid = model.patch_embed.grid_size
    prefix = model.pos_embed.shape[1] - math.prod(grid)
    patches = positions.shape[1] - prefix
    if math.isqrt(patches) ** 2 != patches:
        raise lbt.UsageError(
            f"{path} was trained on crops of {patches} patches, not {math.prod(grid)}; "
            "give its size, as in width=128,height=256"
        )
    return resample_abs_pos_embed(positions, list(grid), num_prefix_tokens=prefix)


def _on_device(
    model: "nn.Module",
    pool: Callable[..., "Tensor"],
    mean_and_spread: Sequence[Sequence[float]],
    options: TimmEmbedder.Options,
    device: str,
) -> Embed:
    """`mean_and_spread` are of red, green and blue from 0 to 1."""
    import torch

    from lbt_harness.kit.tensors import TorchGraph, device_crops, precision, unit_rgb

    model.to(device, precision(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
    model.eval()
    graph = TorchGraph(lambda pictures: pool(model(pictures)).flatten(1), device)

    def embed(frame: lbt.Frame, boxes: Array) -> Array:
        pictures = unit_rgb(device_crops(frame, boxes, options.width, options.height, device))
        mean, spread = pictures.new_tensor(mean_and_spread)[..., None, None]
        return graph((pictures - mean) / spread)[0]

    return embed
