"""Live runs: punctuality with a slow detector, and memory over an hour of frames."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import psutil

import lbt_harness as lbt
from measure import HARNESS, Rows, process

HOUR = 90_000
"""Frames, at 25 a second."""
FAST_FPS = 200
CYCLE = 1000
"""Frames after which the generated scene repeats."""


def live(data: Path, scratch: Path) -> Rows:
    """`run traffic.mp4 --live`, with the default DETR. The machine must be idle."""
    for options in ([], ["--localizer", "coast"], ["--detector", "hf:precision=bfloat16"]):
        words = ["run", data / "traffic.mp4", "--live", *options, "--out", scratch / "live", "--overwrite", "--json"]
        timing = json.loads(process(*HARNESS, *words).output)["timing"]
        yield {
            "Options": " ".join(options) or "None",
            "Answered": f"{timing['frames']} of {timing['frames'] + timing['dropped']}",
            "Median latency, ms": f"{1000 * timing['latency']['median']:.0f}",
            "p95, ms": f"{1000 * timing['latency']['p95']:.0f}",
            "Detection delay, s": f"{timing['detection_delay']['median']:.2f}",
        }


def live_memory(data: Path, scratch: Path) -> Rows:
    """Resident megabytes while 90,000 frames come from an MJPEG server, rendered and saved. This takes 8 minutes."""
    megabytes = []

    def bright(image: np.ndarray) -> list[list[int]]:
        time.sleep(0.05)
        megabytes.append(psutil.Process().memory_info().rss / 2**20)
        mask = (image[..., 0] > 100).astype(np.uint8)
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return [[x, y, x + width, y + height] for x, y, width, height in map(cv2.boundingRect, outlines)]

    with ThreadingHTTPServer(("127.0.0.1", 0), _Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        result = lbt.run(url, live=True, detector=bright, frames=(1, HOUR), render=True, out=scratch / "hour")
        server.shutdown()
    tenths = np.array_split(megabytes, 10)
    yield {
        "Answered": f"{result['timing']['frames']:,}",
        "Rows": f"{len(result.tracks['127.0.0.1']):,}",
        "Tracks": result["config"]["sequences"]["127.0.0.1"]["tracks"],
        "First tenth": f"{tenths[0].max():.0f}",
        "Fifth": f"{tenths[4].max():.0f}",
        "Last": f"{tenths[-1].max():.0f}",
        "Once saved": f"{psutil.Process().memory_info().rss / 2**20:.0f}",
    }


class _Camera(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        jpegs = [_jpeg(number) for number in range(CYCLE)]
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        start = time.monotonic()
        for number in count():
            time.sleep(max(0, start + number / FAST_FPS - time.monotonic()))
            jpeg = jpegs[number % CYCLE]
            try:
                self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
                self.wfile.write(jpeg + b"\r\n")
            except OSError:
                return

    def log_message(self, *_: object) -> None:
        pass


def _jpeg(number: int) -> bytes:
    """Three objects that cross the picture and leave it."""
    image = np.zeros((120, 160, 3), np.uint8)
    for lane in range(3):
        left = round(((number / CYCLE + lane / 3) % 1) * 200) - 30
        cv2.rectangle(image, (left, 40 * lane + 5), (left + 20, 40 * lane + 33), (255, 100 * lane, 200), cv2.FILLED)
    return cv2.imencode(".jpg", image)[1].tobytes()
