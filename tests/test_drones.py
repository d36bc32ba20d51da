"""VisDrone and UAVDT, against their toolkits' rules written out box by box and pixel by pixel."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

import lbt_harness as lbt
from benchmark_scenes import FRAMES, assert_classes, assert_figures, evaluated, scene, write_frames
from helpers import cli, refused, write_rows
from lbt_harness.formats.visdrone import CATEGORIES
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sources import open_source
from lbt_plugins.detectors._classes import choose

CLIPS = ("uav0000086_00000_v", "uav0000117_02622_v")
SCORED = {1: "pedestrian", 4: "car", 5: "van", 6: "truck", 9: "bus"}
WIDTH = 150
HEIGHT = 140


def row(box, *rest):
    left, top, right, bottom = box.corners
    return [box.frame + 1, box.id, left, top, right - left, bottom - top, *rest]


def iou(a, b):
    width = min(a[2] + a[4], b[2] + b[4]) - max(a[2], b[2])
    height = min(a[3] + a[5], b[3] + b[5]) - max(a[3], b[3])
    shared = max(width, 0) * max(height, 0)
    return shared / (a[4] * a[5] + b[4] * b[5] - shared)


def for_trackeval(objects, results):
    data = {"num_timesteps": FRAMES, "similarity_scores": []}
    for side, rows in (("gt", objects), ("tracker", results)):
        ids = sorted({each[1] for each in rows})
        data[f"num_{side}_ids"] = len(ids)
        data[f"num_{side}_dets"] = len(rows)
        data[f"{side}_ids"] = [
            np.array([ids.index(each[1]) for each in rows if each[0] == frame + 1], int) for frame in range(FRAMES)
        ]
    for frame in range(1, FRAMES + 1):
        true = [each for each in objects if each[0] == frame]
        found = [each for each in results if each[0] == frame]
        ious = np.array([[iou(a, b) for b in found] for a in true])
        data["similarity_scores"].append(ious.reshape(len(true), len(found)))
    return data


def outside_regions(rows, labels):
    """Pixels count from 1. A region covers both of its edges, and a box all but its left and top ones."""
    masks = np.zeros((FRAMES + 1, HEIGHT + 1, WIDTH + 1), bool)
    for label in labels:
        if label[7] in (0, 11):
            x, y, width, height = (max(1, int(value + 0.5)) for value in label[2:6])
            masks[label[0], y : y + height + 1, x : x + width + 1] = True
    kept = []
    for each in rows:
        x, y, width, height = (max(1, int(value + 0.5)) for value in each[2:6])
        if masks[each[0], y + 1 : y + height + 1, x + 1 : x + width + 1].sum() < 0.5 * width * height:
            kept.append(each)
    return kept


def write_visdrone(seed):
    """Returns the figures by class. No clip has a truck, only the first has vans, and their labels end early."""
    rng = np.random.default_rng(seed)
    data = {}
    for clip, kinds in zip(CLIPS, ([1, 4, 5, 2, 9, 11], [1, 4, 10, 9]), strict=True):
        objects, found, regions = scene(rng, kinds, {1: 1, 2: 2, 4: 4, 5: 5, 9: 9, 10: 10, 11: 6})
        labels = [row(box, int(rng.random() < 0.95), box.kind, 0, 2) for box in objects]
        labels += [row(box, 0, 0, 0, 0) for box in regions]
        labels = [label for label in labels if label[0] < FRAMES]
        results = [row(box, 0.9, box.kind, 1, 1) for box in found]
        for each in results:
            each[2:6] += rng.choice([0, 0.25, 0.5], 4)
        write_rows(f"VisDrone2019-MOT-val/annotations/{clip}.txt", labels)
        write_rows(f"results/{clip}.txt", results)
        write_frames(Path(f"VisDrone2019-MOT-val/sequences/{clip}"), "{:07}.jpg", range(1, FRAMES + 1), (WIDTH, HEIGHT))

        kept_labels = outside_regions(labels, labels)
        last = max(label[0] for label in kept_labels)
        kept_results = [each for each in outside_regions(results, labels) if each[0] <= last]
        for number, name in SCORED.items():
            if true := [label for label in kept_labels if label[7] == number and label[6]]:
                own = [each for each in kept_results if each[7] == number]
                data.setdefault(name, []).append(for_trackeval(true, own))
    return {name: evaluated(clips) for name, clips in data.items()}


@pytest.mark.parametrize("seed", range(4))
def test_visdrone_is_scored_by_its_toolkits_rules(seed):
    expected = write_visdrone(seed)
    result = lbt.score("VisDrone2019-MOT-val", "results")
    assert_classes(result, expected)
    assert "truck" not in result["classes"]
    assert result["sequences"][CLIPS[0]]["removed"]["ignored_regions"] > 0
    assert result["sequences"][CLIPS[0]]["removed"]["after_last_label"] > 0


def test_visdrone_is_known_under_other_names_by_its_regions_or_its_folders():
    write_visdrone(0)
    expected = lbt.score("VisDrone2019-MOT-val", "results", sequence=CLIPS[0])["classes"]
    for path in list(Path().rglob(f"{CLIPS[0]}*")):
        path.rename(path.with_stem("harbour"))
    for path in list(Path().rglob(f"{CLIPS[1]}*")):
        path.rename(path.with_stem("square"))
    assert lbt.score("VisDrone2019-MOT-val", "results", sequence="harbour")["classes"] == expected

    labels = np.loadtxt("VisDrone2019-MOT-val/annotations/harbour.txt", delimiter=",")
    write_rows("bare/harbour.txt", labels)
    assert open_source(Registry(), Path("bare"), None)[0].entry.name == "visdrone"
    for name in ("harbour", "square"):
        write_rows(f"VisDrone2019-MOT-val/annotations/{name}.txt", labels[labels[:, 7] > 0])
    assert open_source(Registry(), Path("VisDrone2019-MOT-val"), None)[0].entry.name == "visdrone"


def test_own_labels_with_a_class_0_in_ten_columns_are_not_taken_for_visdrones():
    write_rows("annotations/yard.txt", [[1, 1, 5, 5, 20, 40, 1, 0, 0, 0], [1, 2, 50, 5, 20, 40, 1, 1, 0, 0]])
    assert lbt.score("annotations", "annotations")["combined"]["TP"] == 2


def write_uavdt(seed):
    """Returns the figures of all vehicles together."""
    rng = np.random.default_rng(seed)
    data = []
    for name in ("M0101", "M0203"):
        objects, found, regions = scene(rng, [1, 1, 2, 3], {1: 1, 2: 1, 3: 1})
        objects = [box for box in objects if box.frame < FRAMES - 1]
        labels = [row(box, int(rng.random() < 0.95), 1, -1) for box in objects]
        ignored = [row(box, 1, -1, -1) for box in regions]
        for region in ignored:
            region[4:6] = [70, 70]
        results = [row(box, 0.9, 1, -1) for box in found]
        write_rows(f"UAVDT/UAV-benchmark-MOTD_v1.0/GT/{name}_gt.txt", labels)
        write_rows(f"UAVDT/UAV-benchmark-MOTD_v1.0/GT/{name}_gt_ignore.txt", ignored)
        write_rows(f"UAVDT/UAV-benchmark-MOTD_v1.0/GT/{name}_gt_whole.txt", [row(b, 1, 1, b.kind) for b in objects])
        write_rows(f"UAVDT/UAV-benchmark-MOTD_v1.0/RES_DET/det_FRCNN/{name}.txt", results)
        write_rows(f"results/{name}.txt", results)

        def is_ignored(each, ignored=ignored):
            frame, _, x, y, width, height = each[:6]
            return any(
                frame == at and left < x and x + width < left + across and top < y and y + height < top + down
                for at, _, left, top, across, down, *_ in ignored
            )

        kept = [each for each in results if each[0] < FRAMES and not is_ignored(each)]
        data.append(for_trackeval([label for label in labels if label[6]], kept))
    return evaluated(data)


@pytest.mark.parametrize("seed", range(4))
def test_uavdt_is_scored_by_its_toolkits_rules(seed):
    expected = write_uavdt(seed)
    result = lbt.score("UAVDT", "results")
    assert_figures(result["combined"], expected)
    assert result["sequences"]["M0203"]["removed"]["ignored_regions"] > 0
    assert list(result["classes"]) == ["car", "truck", "bus"]
    assert all(figures["TP"] > 0 for figures in result["classes"].values())


@pytest.mark.parametrize(
    ("folder", "labels", "classes"),
    [
        ("visdrone-ignored-regions", "annotations", {"pedestrian", "car", "van"}),
        ("uavdt-ignore-file", "GT", {"car", "truck"}),
    ],
)
def test_boxes_in_ignored_regions_cost_nothing(data, folder, labels, classes):
    result = lbt.score(data / "faults" / folder / labels, data / "faults" / folder / "results")
    assert result["combined"]["HOTA"] == 100
    assert {name: figures["HOTA"] for name, figures in result["classes"].items()} == dict.fromkeys(classes, 100)


@pytest.mark.parametrize(
    ("make", "source", "detector", "columns"),
    [(write_visdrone, "VisDrone2019-MOT-val", "truth", 10), (write_uavdt, "UAVDT", None, 9)],
)
def test_a_run_its_score_and_its_export_agree(make, source, detector, columns):
    make(0)
    run = lbt.run(source, detector=detector, tracker="sort", out="run")
    cli("export", "run", "--out", "run.zip")
    zipfile.ZipFile("run.zip").extractall("exported")
    assert {np.loadtxt(file, delimiter=",").shape[1] for file in Path("exported").iterdir()} == {columns}
    for results in ("run", "exported"):
        scored = lbt.score(source, results)
        assert scored["combined"] == pytest.approx(run["combined"])
        assert scored["class_averaged"] == pytest.approx(run["class_averaged"])


def test_visdrone_results_that_number_classes_from_zero_are_stopped():
    write_visdrone(0)
    for file in Path("results").iterdir():
        labels = np.loadtxt(f"VisDrone2019-MOT-val/annotations/{file.name}", delimiter=",")
        labels = labels[np.isin(labels[:, 7], list(SCORED))]
        labels[:, 7] -= 1
        write_rows(file, labels)
    assert "3=car" in refused("score", "VisDrone2019-MOT-val", "results")


def test_a_detectors_people_are_visdrones_pedestrians():
    classes = choose({0: "person", 2: "car", 3: "motorcycle", 5: "bus", 7: "truck"}, (), CATEGORIES)
    assert classes.ids == {0: 1, 2: 4, 3: 10, 5: 9, 7: 6}


def test_uavdts_frames_and_its_test_subset():
    write_uavdt(0)
    write_frames(Path("UAVDT/UAV-benchmark-M/M0203"), "img{:06}.jpg", range(1, FRAMES + 1))
    (sequence,) = open_source(Registry(), Path("UAVDT"), "uavdt:subset=test")[1]
    assert (sequence.name, sequence.length, sequence.fps) == ("M0203", FRAMES, 30)
    assert [image[0, 0, 0] for image in sequence.images(np.array([0, 7]))] == [1, 8]


def test_uavdts_frames_alone_are_recognised():
    write_frames(Path("UAV-benchmark-M/M0203"), "img{:06}.jpg", range(1, 4))
    reader, (sequence,) = open_source(Registry(), Path("UAV-benchmark-M"), None)
    assert (reader.entry.name, sequence.length, sequence.fps) == ("uavdt", 3, 30)
