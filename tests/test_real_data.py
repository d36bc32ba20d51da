"""Published and promised figures, on real data."""

import csv
from statistics import mean

import pytest

import lbt_harness as lbt
import peer
from helpers import ROOT

YOLOX = "public:file=yolox.txt"


def hotas(data, **options):
    return [each["HOTA"] for each in lbt.run(data / "filmed", **options)["sequences"].values()]


def test_sort_gives_its_published_counts(data):
    found = lbt.run(data / "MOT15", tracker="sort")["sequences"]
    assert {name: (each["FP"], each["FN"], each["IDSW"]) for name, each in found.items()} == {
        "TUD-Campus": (15, 113, 6),
        "TUD-Stadtmitte": (22, 295, 10),
    }


def test_bytetrack_gives_the_figures_of_its_authors_code(data):
    figures = lbt.run(data / "MOT17", tracker="bytetrack", detector=YOLOX, fps=1)["combined"]
    assert [figures[key] for key in ("HOTA", "MOTA", "IDSW")] == pytest.approx([49.14, 55.62, 279], abs=0.005)


@pytest.mark.parametrize("name", ["MOT17", "MOT20"])
def test_bytetrack_agrees_with_another_implementation(data, name):
    theirs = 100 * peer.track(data / name, "yolox.txt", name, "bytetrack", 1)["COMBINED_SEQ"]["HOTA"]
    assert lbt.run(data / name, tracker="bytetrack", detector=YOLOX)["combined"]["HOTA"] == pytest.approx(
        theirs, abs=0.5
    )


def test_scores_equal_those_that_another_team_got_from_trackeval(data):
    result = lbt.score(data / "scored/gt", data / "scored/results")
    expected = {row["seq"]: row for row in csv.DictReader((data / "scored/expected.csv").read_text().splitlines())}
    assert len(result["sequences"]) == 4
    for name, ours in result["sequences"].items():
        theirs = [100 * float(expected[name][key]) for key in ("HOTA___AUC", "MOTA", "IDF1")] + [
            int(expected[name]["IDSW"])
        ]
        assert [ours[key] for key in ("HOTA", "MOTA", "IDF1", "IDSW")] == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize(
    ("tracker", "folder", "detector", "fps", "least"),
    [
        ("bytetrack", "MOT17", YOLOX, None, {"HOTA": 69.6}),
        ("bytetrack", "MOT20", YOLOX, None, {"HOTA": 73.4}),
        ("bytetrack", "MOT20", "public", None, {"HOTA": 49}),
        ("bytetrack", "MOT17/MOT17-09-FRCNN", "public:file=dpm.txt", None, {"HOTA": 33}),
        ("lapse", "MOT20", "truth", 1, {"HOTA": 91, "MOTA": 96}),
        ("lapse", "MOT20", "truth", None, {"MOTA": 99.5}),
        ("lapse", "MOT20", YOLOX, 1, {"HOTA": 75}),
        ("lapse", "MOT20", YOLOX, None, {"HOTA": 76.5}),
        ("lapse", "MOT17", YOLOX, 1, {"HOTA": 69}),
        ("lapse", "MOT17", YOLOX, None, {"HOTA": 71.5}),
        ("lapse", "DanceTrack", "public", 1, {"HOTA": 48}),
        ("lapse", "DanceTrack", "public", None, {"HOTA": 64.5}),
        ("lapse", "SportsMOT", "truth", 5, {"HOTA": 83, "DetA": 97}),
        ("lapse", "KITTI", "public", 1, {"HOTA": 74.5}),
    ],
)
def test_accuracy(data, tracker, folder, detector, fps, least):
    figures = lbt.run(data / folder, tracker=tracker, detector=detector, fps=fps)["combined"]
    assert all(figures[key] >= floor for key, floor in least.items()), figures


@pytest.mark.parametrize(("fps", "margin"), [(1, 10), (5, 0), (None, 0)])
def test_lapse_leads_on_vehicles(data, fps, margin):
    ours, *others = (
        lbt.run(data / "vehicles", tracker=name, fps=fps)["combined"]["HOTA"]
        for name in ("lapse", "sort", "kiou", "bytetrack")
    )
    assert ours >= max(others) + margin


def test_colour_helps_lapse_at_one_frame_a_second(data):
    with_colour, without = (mean(hotas(data, detector="truth", fps=1, embedder=name)) for name in ("colour", "none"))
    assert with_colour >= max(without + 2, 93)


def test_lbt_keeps_bytetracks_accuracy(data):
    plain = mean(hotas(data, tracker="bytetrack"))
    for d, margin in ((3, 0.5), (7, -0.5), (15, -3)):
        assert mean(hotas(data, tracker="bytetrack", lbt=d)) >= plain + margin


@pytest.mark.parametrize(
    ("options", "floor", "margin"), [("d=7", 71.5, 1), ("d=7,delay=8", 65, 3), ("d=31,offline=true", 65, 4)]
)
def test_lbt_beats_its_control_with_a_strong_detector(data, options, floor, margin):
    def hota(localizer):
        result = lbt.run(data / "strong", lbt=options, localizer=localizer, embedder="colour")
        return mean(each["HOTA"] for each in result["sequences"].values())

    assert hota("siamese") >= max(floor, hota("coast") + margin)


@pytest.mark.parametrize(("tracker", "margin"), [("sort", 0), ("kiou", 0), ("ocsort", -1.5)])
def test_lbt_extends_other_trackers(data, tracker, margin):
    plain, skipping = (
        mean(hotas(data, tracker=tracker, lbt=d, plugin=ROOT / "plugins/roboflow/lbt_harness_roboflow.py"))
        for d in (0, 3)
    )
    assert skipping >= plain + margin


def test_detrac_in_its_native_layout(data):
    result = lbt.run(data / "UA-DETRAC", detector="public:file=R-CNN")
    assert result["config"]["sequences"]["MVI_20011"]["protocol"]["iou"] == 0.7 and result["combined"]["HOTA"] > 45


def test_pretrained_models_from_the_hub(data):
    folder = data / "filmed/TUD-Stadtmitte"
    figures = lbt.run(folder, detector="hf", lbt=7, frames="1:24")["combined"]
    assert figures["TP"] > 3 * figures["FN"] and figures["MOTA"] > 40  # DETR also finds people who are not labelled.
    assert lbt.run(folder, tracker="deepsort", lbt=3)["combined"]["HOTA"] > 48
