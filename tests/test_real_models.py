"""YOLOX-nano and OSNet with their real weights, on real footage."""

import sys

import cv2
import numpy as np

import lbt_harness as lbt
from helpers import build, process
from lbt_harness.kit.matching import match_boxes

YOLOX = "models/yolox_nano.onnx"
OSNET = "models/osnet_x0_25_msmt17.onnx"


def labelled(folder, number):
    """A frame, and the ids and corners of its people."""
    rows = np.loadtxt(folder / "gt/gt.txt", delimiter=",")
    rows = rows[rows[:, 0] == number]
    image = cv2.imread(str(sorted((folder / "img1").iterdir())[number - 1]))
    return lbt.Frame(number, number, image), rows[:, 1], np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])


def test_yolox_finds_the_labelled_people(data):
    detector = build("detector", f"yolox:model={data / YOLOX},classes=person,min_score=0.5,max_iou=0.45")
    people = hits = boxes = 0
    for number in range(1, 179, 20):
        frame, _, truth = labelled(data / "filmed/TUD-Stadtmitte", number)
        (found,) = detector.detect([frame])
        people += len(truth)
        hits += (match_boxes(truth, found.boxes, 0.5) >= 0).sum()
        boxes += len(found)
    assert hits >= 0.7 * people and hits >= 0.85 * boxes


def test_osnet_knows_people_again_after_three_seconds(data):
    embedder = build("embedder", f"timm:weights={data / OSNET}")
    right = []
    for first in range(20, 780, 100):
        ids = []
        vectors = []
        for number in (first, first + 21):
            frame, people, boxes = labelled(data / "filmed/PETS09-S2L1", number)
            embeddings = embedder.embed(lbt.Detections.of(boxes), frame)["embedding"]
            ids.append(people)
            vectors.append(embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True))
        nearest = ids[1][(vectors[0] @ vectors[1].T).argmax(1)]
        right.extend((nearest == ids[0])[np.isin(ids[0], ids[1])])
    assert len(right) > 30 and np.mean(right) > 0.7  # Chance gives about 0.2.


def test_deepsort_tracks_with_both_and_imports_no_torch(data):
    script = """
import sys
import lbt_harness as lbt
folder, yolox, osnet = sys.argv[1:]
networks = {"detector": {"name": "yolox", "model": yolox}, "embedder": {"name": "timm", "weights": osnet}}
result = lbt.run(folder, tracker="deepsort", frames="1:60", stride=2, device="cpu", **networks)
assert "torch" not in sys.modules
print(result["combined"]["IDF1"])
"""
    done = process(sys.executable, "-c", script, data / "filmed/TUD-Stadtmitte", data / YOLOX, data / OSNET)
    assert float(done.stdout) > 65
