"""`hf`: any object detector of the transformers library."""

import logging
import math
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.kit.boxes import to_corners
from lbt_harness.kit.warming import warmed
from lbt_plugins._models import loading, refuse_nan, state_digest
from lbt_plugins._openvino import Precision, has_bfloat16
from lbt_plugins.detectors._network import NetworkDetector, NetworkOptions, are_full

if TYPE_CHECKING:
    from torch import Tensor
    from transformers import BaseImageProcessor, BatchFeature, PretrainedConfig, PreTrainedModel

    from lbt_plugins.detectors._hf_export import Exported


class HuggingFace(NetworkDetector):
    """A transformers model by hub name or folder: DETR, Deformable DETR, RT-DETR, D-FINE, RF-DETR and others."""

    class Options(NetworkOptions):
        model: str = "facebook/detr-resnet-50"
        """A name on huggingface.co, or a folder. Code that comes with a model is never run."""
        runtime: Literal["openvino", "torch"] = "openvino"
        """What runs the model on a CPU. For OpenVINO, which is faster, it is exported once."""
        precision: Precision = "float32"
        """OpenVINO's. On a CPU that has it, `bfloat16` is faster, and changes boxes and scores a little."""

    @classmethod
    def inputs(cls, options: Options) -> list[Path]:
        return [Path(options.model)] if Path(options.model).is_dir() else []

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.processor, self.model, self.fingerprint = context.once(
            ("hf", options.model), lambda: _load(options.model, self.device)
        )
        self.choose_classes(self.model.config.id2label)
        self.fixed_size = getattr(self.model.config, "anchor_image_size", None)
        if self.fixed_size and options.size not in (None, max(self.fixed_size)):
            height, width = self.fixed_size
            raise lbt.UsageError(f"{options.model} has anchors for {width}x{height} alone; leave out size")
        if options.runtime == "torch" and options.precision != "float32":
            raise lbt.UsageError(f"precision={options.precision} is for OpenVINO; leave out runtime=torch")
        self.exported = None
        if self.device == "cpu" and options.runtime == "openvino":
            self.exported = context.once(("hf", options.model, options.precision), self._exported)
            self.fingerprint = f"{self.fingerprint} {self.exported.precision}"

    @warmed
    def detect(self, frames: list[lbt.Frame]) -> list[lbt.Detections]:
        from lbt_harness.kit.tensors import uploaded

        height, width = self._size(frames[0])
        sizing = {"size": {"height": height, "width": width}}
        extent = np.array(frames[0].pixels.shape[1::-1], float)
        if self.processor.do_pad and self.processor.pad_size:
            # The model learnt its boxes as fractions of the padded picture.
            canvas = self.processor.pad_size
            padded = {"height": max(height, canvas["height"]), "width": max(width, canvas["width"])}
            sizing["pad_size"] = padded
            extent *= (padded["width"] / width, padded["height"] / height)
        images = [uploaded(frame, self.device).flip(0) for frame in frames]
        inputs = self.processor(images, return_tensors="pt", input_data_format="channels_first", **sizing)
        if "pad_size" not in sizing:
            inputs.pop("pixel_mask", None)  # It masks nothing, and attention is faster without it.
        logits, boxes = self._forward(inputs)
        exclusive = logits.shape[-1] > len(self.class_ids)  # DETR's softmax has a last label for "no object".
        probabilities = logits.softmax(-1)[..., :-1] if exclusive else logits.sigmoid()
        scores = probabilities.cpu().numpy()
        fractions = boxes.cpu().numpy()
        refuse_nan(self.options.model, self.device, scores, fractions)
        centres = fractions * np.tile(extent, 2)
        return [self._decoded(scores[place], centres[place], exclusive) for place in range(len(frames))]

    def _exported(self) -> "Exported":
        from lbt_plugins.detectors._hf_export import Exported

        precision = self.options.precision
        if precision == "bfloat16" and not has_bfloat16():
            logging.getLogger("lbt_harness").warning("This CPU has no bfloat16, so float32 is used.")
            precision = "float32"
        return Exported(self.model, self.options.model, str(self.fingerprint), precision)

    def _forward(self, inputs: "BatchFeature") -> tuple["Tensor", "Tensor"]:
        """Each picture's logits and boxes."""
        import torch

        if self.exported:
            count = len(inputs["pixel_values"])
            pictures = [{name: each[place, None].numpy() for name, each in inputs.items()} for place in range(count)]
            network = self.exported.network(pictures[0])
            if network:
                self.context.notes["runtime"] = f"openvino {self.exported.precision}"
                logits, boxes = zip(*map(network, pictures), strict=True)
                return torch.from_numpy(np.concatenate(logits)), torch.from_numpy(np.concatenate(boxes))
        self.context.notes["runtime"] = "torch"
        with torch.inference_mode():
            outputs = self.model(**inputs.to(self.device, self.model.dtype))
        return outputs.logits.float(), outputs.pred_boxes.float()

    def _decoded(self, scores: Array, centres: Array, exclusive: bool) -> lbt.Detections:
        """One box for each query. transformers' own decoding keeps only the top scores, counting unwanted classes."""
        if are_full(scores.max(1)):
            self.report_full(
                f"the {len(scores)} queries of {self.options.model} were full", "choose a model with more, or yolox"
            )
        if not exclusive:
            scores = np.where(self.class_ids >= 0, scores, -1)
        return self.detections(to_corners(centres), scores.max(1), scores.argmax(1))

    def _size(self, frame: lbt.Frame) -> tuple[int, int]:
        """Height and width for the network."""
        from transformers.image_transforms import get_size_with_aspect_ratio

        trained = self.processor.size
        frame_height, frame_width = frame.pixels.shape[:2]
        if self.fixed_size:
            return self.fixed_size[0], self.fixed_size[1]
        if trained.get("height"):  # The model was trained on pictures stretched to this shape.
            longest = max(trained["height"], trained["width"])
            side = max(self.input_size(frame, longest))
            height = trained["height"] * side / longest
            width = trained["width"] * side / longest
        elif trained.get("max_height"):
            scale = min(trained["max_height"] / frame_height, trained["max_width"] / frame_width)
            width, height = self.input_size(frame, int(scale * max(frame_height, frame_width)))
        elif math.isinf(self.enlarges_to) and not self.options.size and trained.get("shortest_edge"):
            height, width = get_size_with_aspect_ratio(
                (frame_height, frame_width), trained["shortest_edge"], trained.get("longest_edge")
            )
        else:
            width, height = self.input_size(frame, trained.get("longest_edge") or 1333, trained.get("shortest_edge"))
        multiple = _multiple(self.model.config)
        return math.ceil(height / multiple) * multiple, math.ceil(width / multiple) * multiple


def _multiple(config: "PretrainedConfig") -> int:
    """What the sides of the model's input must be multiples of: its attention windows, patches and strides."""
    backbone = getattr(config, "backbone_config", None) or config
    patch = getattr(backbone, "patch_size", 1)
    windows_a_side = getattr(backbone, "num_windows_side", None) or getattr(backbone, "num_windows", 1)
    window = int(np.lcm.reduce(np.atleast_1d(patch))) * windows_a_side
    return math.lcm(window, *getattr(config, "feat_strides", ()))


def _load(name: str, device: str) -> tuple["BaseImageProcessor", "PreTrainedModel", str]:
    """The preprocessing, the model on its device, and the digest of its weights."""
    import transformers

    from lbt_harness.kit.tensors import precision

    transformers.logging.set_verbosity_error()
    with loading(name, "check the name and the network, or give a folder with --detector hf:model=FOLDER"):
        processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModelForObjectDetection.from_pretrained(
            name, trust_remote_code=False, dtype=precision(device)
        )
    return processor, model.to(device).eval(), state_digest(model)
