"""BDD100K's box tracking, against TrackEval's own reader and rules."""

import csv
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import trackeval

import lbt_harness as lbt
from benchmark_scenes import FRAMES, QUIET, assert_classes, assert_figures, averaged, by_class, scene, write_frames
from helpers import refused, write
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sources import open_source

VIDEOS = ("b1c66a42-6f7d68ca", "b1c81faa-3df17267")
LABELS = "bdd100k/labels/box_track_20/val"
REPORTED_AS = {kind: kind for kind in ("pedestrian", "rider", "car", "truck", "bicycle")} | {"trailer": "bus"}


def frames(video, boxes, crowds=(), index="index", crowd="Crowd", prefix=""):
    entries = [{"name": f"{video}-{f + 1:07}.jpg", "videoName": video, index: f, "labels": []} for f in range(FRAMES)]
    for box in [*boxes, *crowds]:
        label = {
            "id": f"{prefix}{box.id}",
            "category": box.kind or "car",
            "attributes": {crowd: box.kind is None},
            "box2d": dict(zip(("x1", "y1", "x2", "y2"), box.corners, strict=True)),
        }
        entries[box.frame]["labels"].append(label)
    return entries


def write_videos(seed, **spelling):
    rng = np.random.default_rng(seed)
    for video in VIDEOS:
        objects, results, crowds = scene(rng, list(REPORTED_AS), REPORTED_AS)
        write(f"{LABELS}/{video}.json", json.dumps(frames(video, objects, crowds, **spelling)))
        write(f"trackers/mine/data/{video}.json", json.dumps(frames(video, results, **spelling)[::-1]))


def trackevals(trackers="trackers"):
    return by_class(trackeval.datasets.BDD100K({"GT_FOLDER": LABELS, "TRACKERS_FOLDER": trackers} | QUIET))


@pytest.mark.parametrize("seed", range(4))
def test_figures_are_trackevals_in_either_spelling(seed):
    write_videos(seed)
    expected = trackevals()
    result = lbt.score("bdd100k", "trackers/mine")
    assert_classes(result, expected)
    assert result["sequences"][VIDEOS[0]]["removed"]["ignored_regions"] > 0
    people = {name: expected[name] for name in ("pedestrian", "rider")}
    assert_figures(result["class_groups"]["human"], averaged(people, "det"))
    write_videos(seed, index="frameIndex", crowd="crowd", prefix="a-")
    assert_classes(lbt.score(LABELS, "trackers/mine/data"), expected)


def test_the_published_figures(data):
    result = lbt.score(data / "BDD100K", data / "BDD100K-results")
    ours = result["classes"] | result["class_groups"]
    ours |= {"cls_comb_cls_av": result["class_averaged"], "cls_comb_det_av": result["detection_averaged"]}
    with (data / "BDD100K-results/expected.csv").open() as file:
        expected = {row.pop("class").lower(): row for row in csv.DictReader(file)}
    assert expected.keys() == ours.keys()
    for name, row in expected.items():
        for key, value in row.items():
            assert ours[name][key] == pytest.approx(float(value), abs=0.001), (name, key)


def test_one_file_may_hold_all_videos_and_must_then_lack_none():
    write_videos(0)
    entries = [entry for video in VIDEOS for entry in json.loads(Path(f"trackers/mine/data/{video}.json").read_text())]
    by_name_alone = [{"name": entry["name"], "labels": entry["labels"]} for entry in entries]
    write("all.json", json.dumps({"frames": by_name_alone}))
    assert_classes(lbt.score("bdd100k", "all.json"), trackevals())
    write("all.json", json.dumps(entries[:FRAMES]))
    assert f"has no frames of {VIDEOS[1]}" in refused("score", "bdd100k", "all.json")
    assert list(lbt.score("bdd100k", f"trackers/mine/data/{VIDEOS[1]}.json")["sequences"]) == [VIDEOS[1]]


def test_a_video_without_objects_still_has_false_positives():
    write_videos(0)
    write(f"{LABELS}/{VIDEOS[1]}.json", json.dumps(frames(VIDEOS[1], [])))
    assert_classes(lbt.score("bdd100k", "trackers/mine"), trackevals())


def test_a_run_its_score_and_trackeval_on_its_export_agree():
    write_videos(1)
    run = lbt.run("bdd100k", detector="truth", tracker="sort", out="run")
    assert run["config"]["sequences"][VIDEOS[0]]["fps"] == 5
    lbt.export("run", out="run.zip")
    zipfile.ZipFile("run.zip").extractall("exported/mine/data")
    expected = trackevals("exported")
    for result in (run, lbt.score("bdd100k", "run"), lbt.score("bdd100k", "exported/mine")):
        assert_classes(result, expected)


def test_the_download_with_frames_and_its_subsets():
    write_videos(0)
    write("bdd100k/labels/box_track_20/train/0000f77c-6257be58.json", json.dumps(frames("0000f77c-6257be58", [])))
    for subset, video in (("val", VIDEOS[0]), ("test", "cabc30fc-e7726578")):
        write_frames(Path(f"bdd100k/images/track/{subset}/{video}"), video + "-{:07}.jpg", range(1, FRAMES + 1))
    for source in ("bdd100k", LABELS, "bdd100k/images/track/val", "."):
        first, second = open_source(Registry(), Path(source), None)[1]
        assert [image[0, 0, 0] for image in first.images(np.array([0, 7]))] == [1, 8]
        assert not second.has_images
    (test,) = open_source(Registry(), Path("bdd100k"), "bdd100k:subset=test")[1]
    assert (test.name, test.length, test.truth()) == ("cabc30fc-e7726578", FRAMES, None)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"x1"', '"left"', '[0]["labels"][0]["box2d"]["x1"]: Field required'),
        ("}]}]", "}]", "Invalid JSON"),
        ('"index": 24', '"index": 25', "pass --first-frame 1"),
        ('"id"', '"track"', "a label has no 'id'"),
    ],
)
def test_faulty_results_are_named(old, new, said):
    write_videos(0)
    file = Path(f"trackers/mine/data/{VIDEOS[0]}.json")
    file.write_text(file.read_text().replace(old, new))
    assert said in refused("score", "bdd100k", "trackers/mine")


def test_another_word_for_a_category_stops_until_it_is_mapped():
    write_videos(0)
    expected = trackevals()
    for file in Path("trackers/mine/data").iterdir():
        file.write_text(file.read_text().replace('"rider"', '"Cyclist"'))
    assert "cyclist=" in refused("score", "bdd100k", "trackers/mine")
    assert_classes(lbt.score("bdd100k", "trackers/mine", class_map="cyclist=rider"), expected)


def test_files_in_its_layout_serve_as_stored_results_and_as_detections():
    write_videos(0)
    assert_classes(lbt.run("bdd100k", tracker="stored:folder=trackers/mine"), trackevals())
    run = lbt.run("bdd100k", tracker="sort", detector="public:file=trackers/mine")
    assert run["classes"]["rider"]["TP"] > 0
