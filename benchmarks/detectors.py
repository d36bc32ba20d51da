"""Real networks on a CPU: DETR in each runtime, YOLOX-nano, and OSNet as DeepSORT's embedder."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

import lbt_harness as lbt
from lbt_harness.setup.registry import Registry
from measure import Rows, seconds

DETR = "facebook/detr-resnet-50"
FILMED = ("TUD-Stadtmitte", "PETS09-S2L1", "ETH-Sunnyday", "MOT20-01")


def hf_speed(data: Path, scratch: Path) -> Rows:
    """Milliseconds for DETR on a frame of 960x540, the best of four turns.

    transformers' call is the model alone, and the detector's includes preparing the picture and decoding the boxes.
    """
    import torch
    import transformers

    image = cv2.imread(str(min((data / "filmed/MOT20-01/img1").iterdir())))
    model = transformers.AutoModelForObjectDetection.from_pretrained(DETR).eval()
    registry = Registry()
    for width, height in ((1333, 750), (960, 540), (640, 360)):
        calls = {"transformers": partial(torch.inference_mode()(model), torch.rand(1, 3, height, width))}
        for precision in ("float32", "bfloat16"):
            choice = registry.choose("detector", f"hf:size={width},precision={precision}")
            calls[precision] = partial(choice.build(lbt.Context(device="cpu")).detect, [lbt.Frame(0, 0, image)])
        turns = [[seconds(call, repeat=1) for call in calls.values()] for _ in range(4)]
        eager, exact, fast = 1000 * np.min(turns, 0)
        yield {
            "Input": f"{width}x{height}",
            "transformers": f"{eager:.0f}",
            "`hf`": f"{exact:.0f} ({eager / exact:.1f}x)",
            "`hf:precision=bfloat16`": f"{fast:.0f} ({eager / fast:.1f}x)",
        }


def hf_accuracy(data: Path, scratch: Path) -> Rows:
    """HOTA with DETR and bytetrack, on every fourth of the first 80 frames. It takes about 3 minutes, unless cached."""
    for spec in ("hf:runtime=torch", "hf", "hf:precision=bfloat16", "hf:size=960", "hf:size=640"):
        hotas = {}
        for name in FILMED:
            options = {"tracker": "bytetrack", "frames": "1:80", "stride": 4, "device": "cpu"}
            hotas[name] = lbt.run(data / "filmed" / name, detector=spec, **options)["combined"]["HOTA"]
        hotas["Mean"] = np.mean(list(hotas.values()))
        yield {"Detector": f"`{spec}`"} | {name: f"{hota:.1f}" for name, hota in hotas.items()}


def real_models(data: Path, scratch: Path) -> Rows:
    """YOLOX-nano on MOT17-09 at 1080p, without the cache: the whole pipeline at 5 fps, and HOTA at 1 fps too."""
    folder = data / "filmed/MOT17-09-SDP"
    detector = {"name": "yolox", "model": data / "models/yolox_nano.onnx"}
    osnet = {"name": "timm", "weights": data / "models/osnet_x0_25_msmt17.onnx"}
    setups = {
        "`bytetrack`": {"tracker": "bytetrack"},
        "`deepsort`, ImageNet's ResNet-18": {"tracker": "deepsort", "embedder": "timm"},
        "`deepsort`, OSNet x0.25": {"tracker": "deepsort", "embedder": osnet},
    }
    for title, options in setups.items():
        run = partial(lbt.run, folder, detector=detector, cache=False, device="cpu", **options)
        slow = run(fps=1)
        result = run(fps=5)
        yield {
            "Tracker": title,
            "HOTA at 5 fps": f"{result['combined']['HOTA']:.1f}",
            "IDF1": f"{result['combined']['IDF1']:.1f}",
            "HOTA at 1 fps": f"{slow['combined']['HOTA']:.1f}",
            "Frames a second": f"{result['timing']['fps']:.0f}",
        }
