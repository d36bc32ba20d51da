"""`torchvision`: RetinaNet, which the LBT paper uses, and Faster R-CNN."""

from typing import Any, Literal

from pydantic import FilePath

import lbt_harness as lbt
from lbt_harness.kit.weights import Weights
from lbt_plugins._models import loading, read_state, state_digest
from lbt_plugins.detectors._network import NetworkDetector, NetworkOptions

LONGEST, SHORTEST = 1333, 800


class Torchvision(NetworkDetector):
    """RetinaNet or Faster R-CNN on a ResNet-50 FPN, with torchvision's COCO weights or yours."""

    class Options(NetworkOptions):
        model: Literal["retinanet", "fasterrcnn"] = "retinanet"
        """The architecture."""
        weights: FilePath | None = None
        """From `lbt-harness train detector`, or a state dict of torchvision's model."""
        names: tuple[str, ...] | None = None
        """A state dict's classes in order from label 0. By default, COCO's."""
        backbone: Literal["resnet50", "resnet18", "small"] = "resnet50"
        """For training a new RetinaNet."""

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        self.model, names, self.fingerprint = context.once(
            ("torchvision", options), lambda: _load(options, self.device)
        )
        self.choose_classes(dict(enumerate(names)))

    def detect(self, frames: list[lbt.Frame]) -> list[lbt.Detections]:
        import torch

        from lbt_harness.kit.tensors import uploaded

        width, height = self.input_size(frames[0], LONGEST, SHORTEST)
        scale = (frames[0].pixels.shape[1] / width, frames[0].pixels.shape[0] / height) * 2
        with torch.inference_mode(), torch.autocast("cuda", enabled=self.device != "cpu"):
            pictures = torch.stack([uploaded(frame, self.device) for frame in frames]).flip(1) / 255
            found = self.model(
                list(torch.nn.functional.interpolate(pictures, (height, width), mode="bilinear", antialias=True))
            )
        columns = ([each[key].cpu().numpy() for key in ("boxes", "scores", "labels")] for each in found)
        return [self.detections(boxes * scale, scores, labels) for boxes, scores, labels in columns]

    @classmethod
    def lesson(cls, options: Options, context: lbt.Context, from_scratch: bool) -> Any:
        from lbt_plugins._retinanet import RetinaLesson

        if options.model != "retinanet":
            raise lbt.UsageError("of torchvision's models, only retinanet can be trained")
        start = Weights.load(options.weights, "retinanet") if options.weights and not from_scratch else None
        return RetinaLesson(options.backbone, start, from_scratch, options.size or LONGEST)


def _load(options: Torchvision.Options, device: str) -> tuple[Any, list[str], str]:
    from torchvision import models

    from lbt_plugins import _retinanet

    name = f"{options.model}_resnet50_fpn"
    published = models.get_model_weights(name)["DEFAULT"]
    names = list(options.names or published.meta["categories"])
    remedy = "check the network, or give a file with --detector torchvision:weights=FILE, and its classes with names="
    with loading(options.weights or name, remedy):
        if options.weights and Weights.is_ours(options.weights):
            weights = Weights.load(options.weights, "retinanet")
            model, names = _retinanet.load(weights), weights.facts["classes"]
        elif options.weights:
            model = models.get_model(name, weights=None, weights_backbone=None, num_classes=len(names))
            model.load_state_dict(read_state(options.weights))
        else:
            model = models.get_model(name, weights=published)
    getattr(model, "roi_heads", model).score_thresh = options.min_score
    return _retinanet.unresized(model).to(device).eval(), names, state_digest(model)
