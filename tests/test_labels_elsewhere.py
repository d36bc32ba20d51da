"""A video with its labels beside it, `--ground-truth`, and `public:file=PATH`."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import lbt_harness as lbt
from helpers import as_detections, as_results, cli_json, refused, sequence, walkers, write, write_rows, write_video
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sources import open_source

ROWS = walkers(12, count=2)


def video(path, count=12):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, [np.full((192, 128, 3), 10 * number, np.uint8) for number in range(count)], fps=10)


@pytest.fixture
def expected():
    """The figures of the same boxes in MOTChallenge's folders. They also lie loose, as labels.txt and boxes.txt."""
    write_rows("labels.txt", ROWS)
    write_rows("boxes.txt", as_detections(ROWS[2:]))
    return lbt.run(sequence("plain/walk", ROWS, as_detections(ROWS[2:])), tracker="sort")["combined"]


def test_a_video_beside_gt_and_det_gives_the_frames_and_the_rate(expected):
    folder = sequence("S01/c001", ROWS, as_detections(ROWS[2:]), fps=None)
    video(folder / "vdo.mp4", count=14)
    cv2.imwrite(str(folder / "roi.jpg"), np.zeros((8, 8), np.uint8))
    for source in ("S01", folder / "vdo.mp4"):
        run = lbt.run(source, tracker="sort")
        (record,) = run["config"]["sequences"].values()
        assert (run["combined"], record["fps"], record["length"]) == (expected, 10, 14)
    assert lbt.run("S01", lbt="d=3", localizer="flow")["timing"]["detected_share"] < 0.5

    write(folder / "seqinfo.ini", "imWidth=1280\nimHeight=1920")
    assert lbt.run("S01", tracker="sort")["combined"] == expected
    assert "14 frames of 128x192" in refused("run", "S01", "--lbt", "d=3", "--localizer", "flow")


@pytest.mark.parametrize(
    "words",
    [
        ["walk.mp4", "--ground-truth", "labels.txt", "--detector", "public:file=boxes.txt"],
        ["walk.mp4", "--ground-truth", "plain/walk"],
        ["labels.txt", "--detector", "public:file=boxes.txt"],
        ["boxes.txt", "--ground-truth", "labels.txt"],
        ["--ground-truth", "labels.txt", "--detector", "public:file=boxes.txt"],
    ],
    ids=" ".join,
)
def test_any_source_takes_labels_and_detections_from_any_path(expected, words):
    video("walk.mp4")
    assert cli_json("run", *words, "--tracker", "sort", "--out", "run")["combined"] == expected
    source = "labels.txt" if words[0].startswith("-") else words[0]
    for ground_truth, results in ((source, "run"), ("labels.txt", "run"), ("labels.txt", "run/tracks.csv")):
        assert lbt.score(ground_truth, results)["combined"] == expected


def test_bare_detections_are_tracked(expected):
    for run in (lbt.run("boxes.txt", tracker="sort"), lbt.run(detector="public:file=boxes.txt", tracker="sort")):
        assert len(run.tracks["boxes"]) == expected["TP"]


def test_a_saved_run_remembers_its_labels_and_how_they_are_read(expected, monkeypatch):
    write_rows("labels.txt", ROWS - np.eye(9)[0])
    options = {"ground_truth": "labels.txt", "detector": "public:file=boxes.txt", "tracker": "sort"}
    with pytest.raises(lbt.InputError, match="--dataset motchallenge:first_frame=0"):
        lbt.run(video("walk.mp4"), **options)
    lbt.run("walk.mp4", dataset="motchallenge:first_frame=0", out="run", **options)
    Path("other").mkdir()
    monkeypatch.chdir("other")
    assert lbt.score("../walk.mp4", "../run")["combined"] == expected
    assert lbt.score(shutil.move("../walk.mp4", "walk.mp4"), "../run")["combined"] == expected


def test_score_takes_footage_and_labels_apart():
    write_rows("labels.txt", ROWS)
    write_rows("results.txt", as_results(ROWS))
    assert cli_json("score", video("walk.mp4"), "results.txt", "--ground-truth", "labels.txt")["combined"]["TP"] == 24
    assert lbt.score(ground_truth="labels.txt", results="results.txt")["combined"]["TP"] == 24
    assert "the labels run to frame 12, but the sequence has 9" in refused(
        "run", video("short.mp4", count=9), "--ground-truth", "labels.txt"
    )


def test_several_videos_meet_their_labels_and_detections_by_name():
    for name, rows in (("a", ROWS), ("b", ROWS[::2])):
        video(f"videos/{name}.mp4")
        write_rows(f"labels/{name}.txt", rows)
        write_rows(f"boxes/{name}.txt", as_detections(rows))
    run = lbt.run("videos", ground_truth="labels", detector="public:file=boxes", tracker="sort")
    assert {name: figures["TP"] for name, figures in run["sequences"].items()} == {"a": 24, "b": 12}
    assert "and none for b" in refused("run", "videos", "--ground-truth", "labels/a.txt")
    assert "has detections for one" in refused("run", "videos", "--detector", "public:file=boxes/a.txt", code=2)
    assert "boxes/c.txt does not exist" in refused("run", "videos", "--detector", "public:file=boxes/c.txt", code=2)


def test_images_meet_their_labels_by_number_or_by_name():
    Path("images").mkdir()
    for number in range(6, 12):
        cv2.imwrite(f"images/{number:04d}.png", np.full((100, 100, 3), number, np.uint8))
    for number in range(7, 11):
        write(f"named/{number:04d}.txt", f"0 {(number + 5) / 100} 0.5 0.1 0.2 1\n")
    write_rows("numbered.txt", [(number, 1, number, 40, 10, 20) for number in range(7, 11)])
    for labels in ("named", "numbered.txt"):
        (images,) = open_source(Registry(), Path("images"), None, ground_truth=Path(labels))[1]
        table = images.truth().table
        assert [image[0, 0, 0] for image in images.images(table.frames)] == pytest.approx([7, 8, 9, 10])
        assert table.boxes[:, 0] == pytest.approx([7, 8, 9, 10])


def test_a_study_notices_a_change_to_either_file(expected):
    video("walk.mp4")
    options = {"ground_truth": "labels.txt", "detector": "public:file=boxes.txt", "tracker": "sort", "jobs": 1}
    first = lbt.study("walk.mp4", out="study", **options)
    assert first["runs"][0]["combined"] == expected
    assert lbt.study(file="study/reproduce.toml", out="study").cells_run == 0
    write_rows("labels.txt", ROWS[2:])
    assert lbt.study("walk.mp4", out="study", **options)["runs"][0]["combined"]["FN"] == expected["FN"] - 2
    write_rows("boxes.txt", as_detections(ROWS[2:-2]))
    assert lbt.study("walk.mp4", out="study", **options)["runs"][0]["combined"]["FN"] == expected["FN"]
