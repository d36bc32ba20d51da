"""KITTI tracking, against TrackEval's own reader and rules."""

import csv
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import trackeval

import lbt_harness as lbt
from benchmark_scenes import FRAMES, QUIET, assert_classes, by_class, scene, write_frames
from helpers import cli, refused, write, write_rows
from lbt_datasets.benchmarks.kitti import CLASS_NAMES
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sources import open_source
from lbt_plugins.detectors._classes import choose

NAMES = ("0000", "0001", "0002")
REPORTED_AS = {
    "Car": "Car",
    "Van": "Car",
    "Truck": "Truck",
    "Pedestrian": "Pedestrian",
    "Person": "Pedestrian",
    "Cyclist": "Cyclist",
}


def line(frame, track_id, kind, box, truncation=0, occlusion=0, score=""):
    corners = " ".join(map(str, box))
    return f"{frame} {track_id} {kind} {truncation} {occlusion} 0 {corners} 0 0 0 0 0 0 0 {score}".rstrip() + "\n"


def write_drives(seed):
    """The last has no people, though its results do."""
    rng = np.random.default_rng(seed)
    mixed = ["Car", "Pedestrian", "Car", "Van", "Pedestrian", "Person", "Truck", "Cyclist"]
    for name, kinds in zip(NAMES, (mixed, mixed, ["Car", "Car", "Van"]), strict=True):
        objects, results, regions = scene(rng, kinds, REPORTED_AS)
        labels = [
            line(box.frame, box.id, box.kind, box.corners, rng.choice(3, p=(0.85, 0.1, 0.05)), rng.integers(4))
            for box in objects
        ]
        labels += [line(box.frame, -1, "DontCare", box.corners, -1, -1) for box in regions]
        write(f"KITTI/training/label_02/{name}.txt", "".join(labels))
        write(f"trackers/mine/data/{name}.txt", "".join(line(*vars(box).values()) for box in results))
        detections = (line(box.frame, -1, box.kind, np.add(box.corners, 0.123), score=0.9) for box in results)
        write(f"KITTI/training/det_02/{name}.txt", "".join(detections))
    seqmap = "".join(f"{name} empty 000000 {FRAMES}\n" for name in NAMES)
    write("KITTI/training/evaluate_tracking.seqmap.training", seqmap)


def trackevals(trackers="trackers"):
    return by_class(trackeval.datasets.Kitti2DBox({"GT_FOLDER": "KITTI/training", "TRACKERS_FOLDER": trackers} | QUIET))


def three_objects(kinds=("Car", "Van", "Pedestrian"), first=0, ids=(0, 1, 2)):
    return "".join(
        line(first + frame, ids[place], kind, [100 * place + frame, 0, 100 * place + frame + 40, 40])
        for frame in range(30)
        for place, kind in enumerate(kinds)
    )


def counts(result):
    return {name: (figures["TP"], figures["FP"], figures["FN"]) for name, figures in result["classes"].items()}


@pytest.mark.parametrize("seed", range(5))
def test_figures_are_trackevals(seed):
    write_drives(seed)
    result = lbt.score("KITTI", "trackers/mine")
    assert_classes(result, trackevals())
    removed = result["sequences"]["0000"]["removed"]
    assert list(removed) == ["distractors", "ignored_regions", "too_small"]
    assert all(removed.values())


def test_the_published_figures(data):
    result = lbt.score(data / "KITTI", data / "KITTI-results")
    with (data / "KITTI-results/expected.csv").open() as file:
        expected = {row.pop("class"): row for row in csv.DictReader(file)}
    assert expected.keys() == result["classes"].keys()
    for name, row in expected.items():
        for key, value in row.items():
            assert result["classes"][name][key] == pytest.approx(float(value), abs=0.001), (name, key)


def test_a_run_its_score_a_study_and_trackeval_on_its_export_agree():
    write_drives(0)
    run = lbt.run("KITTI", tracker="sort", out="run")
    assert run["config"]["detector"]["name"] == "public"
    assert run["config"]["sequences"]["0000"]["fps"] == 10
    lbt.export("run", out="run.zip")
    zipfile.ZipFile("run.zip").extractall("exported/mine/data")
    expected = trackevals("exported")
    (in_study,) = lbt.study("KITTI", tracker="sort", jobs=1, out="study")["runs"]
    for result in (run, in_study, lbt.score("KITTI", "run"), lbt.score("KITTI", "exported/mine/data")):
        assert_classes(result, expected)

    lbt.export("study", out="study.zip")
    assert zipfile.ZipFile("study.zip").read("0001.txt") == zipfile.ZipFile("run.zip").read("0001.txt")
    with Path("study/results.csv").open(encoding="utf-8-sig") as file:
        *_, pooled = csv.DictReader(file)
    assert float(pooled["AssPr"]) == pytest.approx(run["combined"]["AssPr"], abs=0.001)
    assert float(pooled["mHOTA"]) == pytest.approx(run["class_averaged"]["HOTA"], abs=0.001)


def test_cars_and_pedestrians_may_share_ids():
    write("labels/0000.txt", three_objects())
    write("results/0000.txt", three_objects(ids=(7, 8, 7)))
    assert lbt.score("labels", "results")["combined"]["HOTA"] == 100
    write("results/0000.txt", three_objects(("Car", "Car"), ids=(7, 7)))
    assert "0000.txt, line 2: this id stands twice in frame 0" in refused("score", "labels", "results")


def mot_rows(classes):
    return [(f + 1, k, 100 * k + f, 0, 40, 40, 1, classes[k], -1, -1) for f in range(30) for k in range(3)]


def test_results_without_classes_count_for_the_class_that_they_match():
    write("labels/0000.txt", three_objects())
    false = [(1, 8, 500, 0, 40, 40, 1, -1, -1, -1), (1, 9, 600, 0, 40, 20, 1, -1, -1, -1)]
    write_rows("results/0000.txt", mot_rows([-1, -1, -1]) + false)
    result = lbt.score("labels", "results")
    assert counts(result) == {"car": (30, 1, 0), "pedestrian": (30, 1, 0)}
    assert result["combined"]["FP"] == 1
    assert result["sequences"]["0000"]["removed"] == {"distractors": 30, "ignored_regions": 0, "too_small": 1}


def test_cocos_numbers_need_a_class_map():
    write("labels/0000.txt", three_objects())
    write_rows("results/0000.txt", mot_rows([2, 2, 0]))
    assert "--class-map 0=pedestrian,2=car" in refused("score", "labels", "results")
    assert lbt.score("labels", "results", class_map="0=pedestrian,2=car")["combined"]["HOTA"] == 100


def test_a_detectors_people_are_pedestrians_and_its_trucks_and_buses_no_cars():
    classes = choose({0: "person", 2: "car", 5: "bus", 7: "truck", 16: "dog"}, (), CLASS_NAMES)
    names = {label: classes.names[number] for label, number in classes.ids.items()}
    assert names == {0: "pedestrian", 2: "car", 5: "bus", 7: "truck"}


def test_results_that_count_from_one_or_were_resized_can_say_so():
    write("labels/0000.txt", three_objects())
    write("results/0000.txt", three_objects(first=1))
    assert lbt.score("labels", "results", first_frame=1)["combined"]["HOTA"] == 100
    write("results/0000.txt", "".join(line(f, 0, "Car", [f / 2, 0, f / 2 + 20, 20]) for f in range(30)))
    assert lbt.score("labels", "results", scale=2)["classes"]["car"]["HOTA"] == 100


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (line(0, 0, "Car", [0, 0, 9, 9]) + line(1, 0, "Lorry", [0, 0, 9, 9]), "line 2: 'lorry' is none of KITTI's"),
        (line(0, 0, "Car", [0, 0, 9, 9]) + "1 0 Car 0 0 0 0 0", "line 2: 8 columns, where line 1 has 17"),
        (line(0, 0, "Car", [0, 0, "nan", 9]), "line 1: a number is NaN"),
    ],
)
def test_faulty_labels_are_named(text, said):
    write("KITTI/label_02/0000.txt", text)
    assert said in refused("run", "KITTI", "--detector", "truth")


def test_the_download_with_frames_and_its_test_subset():
    write("KITTI/data_tracking_label_2/training/label_02/0000.txt", three_objects())
    write_frames(Path("KITTI/data_tracking_image_2/training/image_02/0000"), "{:06}.png", range(32))
    write_frames(Path("KITTI/data_tracking_image_2/testing/image_02/0000"), "{:06}.png", range(30))
    (drive,) = open_source(Registry(), Path("KITTI"), None)[1]
    assert drive.length == 32
    assert drive.truth() is not None
    assert [image[0, 0, 0] for image in drive.images(np.array([0, 7]))] == [0, 7]

    (drive,) = open_source(Registry(), Path("KITTI"), "kitti:subset=testing")[1]
    assert (drive.length, drive.truth()) == (30, None)
    labels_alone = "KITTI/data_tracking_label_2"
    assert "no subset 'testing'" in refused("run", labels_alone, "--dataset", "kitti:subset=testing", code=2)

    shutil.move("KITTI/data_tracking_image_2/testing", "KITTI")
    write("KITTI/testing/det_02/0000.txt", three_objects())
    assert lbt.run("KITTI/testing", out="test")["combined"] == {}
    assert "28 are missing (0001, " in refused("export", "test", "--out", "a.zip", code=2)
    cli("export", "test", "--out", "a.zip", "--anyway")
    assert zipfile.ZipFile("a.zip").namelist() == ["0000.txt"]


def test_tracks_without_classes_are_exported_once_they_are_given_one():
    write_rows("mine/det/det.txt", [row[:7] for row in mot_rows([0, 0, 0])])
    lbt.run("mine", out="run")
    assert "--class-map=-1=car" in refused("export", "run", "--format", "kitti", "--out", "a.zip")
    assert not Path("a.zip").exists()
    cli("run", "mine", "--class-map=-1=car", "--out", "run", "--overwrite")
    cli("export", "run", "--format", "kitti", "--out", "a.zip")
    assert {row.split()[2] for row in zipfile.ZipFile("a.zip").read("mine.txt").splitlines()} == {b"Car"}


def test_files_in_its_layout_serve_as_stored_results_and_as_detections_from_anywhere():
    write_drives(0)
    assert_classes(lbt.run("KITTI", tracker="stored:folder=trackers/mine/data"), trackevals())
    expected = lbt.run("KITTI", tracker="sort")["classes"]
    shutil.move("KITTI/training/det_02", "elsewhere")
    assert lbt.run("KITTI", tracker="sort", detector="public:file=elsewhere")["classes"] == expected
    assert "no track ids" in refused("score", "KITTI", "elsewhere")


def test_a_bare_file_without_ids_or_beside_labels_is_a_source_of_detections():
    write("labels.txt", three_objects())
    write("found.txt", three_objects(ids=(-1, -1, -1)))
    write("tracked.txt", three_objects(kinds=["Car"]))
    assert len(set(lbt.run("found.txt", tracker="kiou").table["id"])) == 3
    assert counts(lbt.run("found.txt", ground_truth="labels.txt", tracker="kiou"))["pedestrian"] == (30, 0, 0)
    assert counts(lbt.run("tracked.txt", ground_truth="labels.txt", tracker="kiou"))["pedestrian"] == (0, 0, 30)
    assert "--detector public:file=PATH" in refused("run", "labels.txt", code=2)


def test_cocos_names_in_a_csv_meet_its_classes():
    write("labels/0000.txt", three_objects())
    names = {0: "car", 1: "dog", 2: "person"}
    rows = "".join(",".join(map(str, row[:7])) + f",{names[row[1]]}\n" for row in mot_rows([0, 0, 0]))
    write("results/0000.csv", "frame,id,left,top,width,height,score,class\n" + rows)
    result = lbt.score("labels", "results")
    assert counts(result) == {"car": (30, 0, 0), "pedestrian": (30, 0, 0)}
    assert result["config"]["sequences"]["0000"]["notes"][-1].endswith("are passed over: dog")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(" ", ","),
        lambda text: text.replace(" ", ";").replace("\n", "\r\n"),
        lambda text: "\ufeffMy results\n" + text.replace(" ", "\t").lower(),
    ],
)
def test_files_as_other_programs_save_them(saved):
    write("labels/0000.txt", three_objects())
    write("results/0000.txt", saved(three_objects()))
    assert lbt.score("labels", "results")["combined"]["HOTA"] == 100
