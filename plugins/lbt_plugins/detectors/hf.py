"""`hf`: any object detector of the transformers library."""

from pathlib import Path
from typing import Any

import lbt_harness as lbt
from lbt_plugins._models import loading, state_digest
from lbt_plugins.detectors._network import NetworkDetector, NetworkOptions


class HuggingFace(NetworkDetector):
    """A transformers model by hub name or folder: DETR, Deformable DETR, RT-DETR, D-FINE and others."""

    class Options(NetworkOptions):
        model: str = "facebook/detr-resnet-50"
        """A name on huggingface.co, or a folder. Code that comes with a model is never run."""

    @classmethod
    def inputs(cls, options: Options) -> list[Path]:
        return [Path(options.model)] if Path(options.model).is_dir() else []

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.processor, self.model, self.fingerprint = context.once(
            ("hf", options.model), lambda: _load(options.model, self.device)
        )
        self.choose_classes(self.model.config.id2label)

    def detect(self, frames: list[lbt.Frame]) -> list[lbt.Detections]:
        import torch

        from lbt_harness.kit.tensors import uploaded

        with torch.inference_mode():
            images = [uploaded(frame, self.device).flip(0) for frame in frames]
            inputs = self.processor(
                images, size=self._size(frames[0]), return_tensors="pt", input_data_format="channels_first"
            )
            outputs = self.model(**inputs.to(self.device, self.model.dtype))
            outputs.logits, outputs.pred_boxes = outputs.logits.float(), outputs.pred_boxes.float()
            sizes = [frame.pixels.shape[:2] for frame in frames]
            found = self.processor.post_process_object_detection(
                outputs, threshold=self.options.min_score, target_sizes=sizes
            )
        return [self.detections(*(each[key].cpu().numpy() for key in ("boxes", "scores", "labels"))) for each in found]

    def _size(self, frame: lbt.Frame) -> dict[str, int]:
        own = self.processor.size
        if own.get("height"):  # The model was trained on stretched squares, and its strides must divide them.
            side = self.options.size or min(own["height"], max(*frame.pixels.shape[:2], 320))
            return dict.fromkeys(("height", "width"), -(-side // 32) * 32)
        width, height = self.input_size(frame, own.get("longest_edge") or 1333, own.get("shortest_edge"))
        return {"height": height, "width": width}


def _load(name: str, device: str) -> tuple[Any, Any, str]:
    import transformers

    from lbt_harness.kit.tensors import precision

    transformers.logging.set_verbosity_error()
    with loading(name, "check the name and the network, or give a folder with --detector hf:model=FOLDER"):
        processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModelForObjectDetection.from_pretrained(
            name, trust_remote_code=False, dtype=precision(device)
        )
    return processor, model.to(device).eval(), state_digest(model)
