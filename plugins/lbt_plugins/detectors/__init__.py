"""The built-in detectors."""

from lbt_harness import Register, hookimpl


@hookimpl
def register_detectors(register: Register) -> None:
    register("public", f"{__name__}.public:Public")
    register("truth", f"{__name__}.truth:TruthDetector")
    register("hf", f"{__name__}.hf:HuggingFace", default=True)
    register("centernet", f"{__name__}.centernet:CenterNet")
    register("torchvision", f"{__name__}.torchvision:Torchvision")
    register("yolo", f"{__name__}.yolo:Yolo")
    register("yolox", f"{__name__}.yolox:Yolox")
    register("none", f"{__name__}.none:NoDetector")
