"""Whole pipelines on pixels: LBT's speed-up, the harness's own cost, and memory."""

import json
import time
from itertools import cycle, islice
from pathlib import Path

import av
import cv2

import lbt_harness as lbt
from measure import HARNESS, Rows, process
from twenty import Twenty

DETR = {"detector": "hf", "tracker": "bytetrack", "cache": False}


def speedup(data: Path, scratch: Path) -> Rows:
    """DETR, no cache, bytetrack and siamese: frames a second for the whole pipeline. This takes about 6 minutes."""
    lbt.run(data / "filmed/TUD-Stadtmitte", frames="1:9", lbt=3, **DETR)
    for name in ("TUD-Stadtmitte", "MOT20-01"):
        plain = None
        for d in (0, 3, 7):
            result = lbt.run(data / "filmed" / name, frames="1:64", lbt=d, **DETR)
            fps = result["timing"]["fps"]
            plain = plain or fps
            scores = {key: f"{result['combined'][key]:.1f}" for key in ("HOTA", "MOTA")}
            yield {
                "Sequence": name,
                "Frames": result["timing"]["frames"],
                "d": d,
                "fps": f"{fps:.2f}",
                "Speed-up": f"{fps / plain:.2f}x",
                **scores,
            }


def overhead(data: Path, scratch: Path) -> Rows:
    """Seconds for 8 frames of TUD-Stadtmitte with DETR in torch, the best of three turns each."""
    import torch
    import transformers

    folder = data / "filmed/TUD-Stadtmitte"
    name = "facebook/detr-resnet-50"
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    model = transformers.AutoModelForObjectDetection.from_pretrained(name).eval()
    bare = []
    ours = []
    for _ in range(3):
        start = time.perf_counter()
        for path in sorted((folder / "img1").iterdir())[:8]:
            with torch.inference_mode():
                outputs = model(
                    **processor(cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB), return_tensors="pt")
                )
                processor.post_process_object_detection(outputs, threshold=0.1, target_sizes=[(480, 640)])
        bare.append(time.perf_counter() - start)
        ours.append(8 / lbt.run(folder, frames="1:8", **DETR | {"detector": "hf:runtime=torch"})["timing"]["fps"])
    yield {
        "A bare loop": f"{min(bare):.2f}",
        "The harness": f"{min(ours):.2f}",
        "Its share": f"{1 - min(bare) / min(ours):.1%}",
    }


def video(data: Path, scratch: Path) -> Rows:
    """All but the detector: a 1080p H.264 video with 20 objects, bytetrack and siamese at d=3. Then the demo."""
    for frames in (300, 3000):
        path = _encoded(data / "filmed/MOT17-09-SDP/img1", scratch / f"{frames}.mp4", frames)
        options = (
            "--plugin",
            Path(__file__).with_name("twenty.py"),
            "--detector",
            "twenty",
            "--tracker",
            "bytetrack",
            "--lbt",
            "d=3",
            "--out",
            scratch / f"{frames}",
        )
        lbt.run(path, frames="1:9", detector=Twenty, tracker="bytetrack", lbt=3)
        done = process(*HARNESS, "run", path, *options, "--json")
        yield {
            "Run": f"{frames} frames of 1080p",
            "fps": f"{json.loads(done.output)['timing']['fps']:.0f}",
            "Peak MB": f"{done.megabytes:.0f}",
        }
    for d in (0, 3):
        done = process(*HARNESS, "run", "--tracker", "kiou", "--lbt", f"d={d}", "--json", repeat=2)
        yield {
            "Run": f"the demo, d={d}",
            "fps": f"{json.loads(done.output)['timing']['fps']:.0f}",
            "Peak MB": f"{done.megabytes:.0f}",
        }


def _encoded(folder: Path, path: Path, frames: int) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast"}, width=1920, height=1080)
        for file in islice(cycle(sorted(folder.iterdir())), frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.imread(str(file)), "bgr24")))
        container.mux(stream.encode())
    return path
