"""`inspect`: its events, what it takes, what it writes, and the size of its page."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import lbt_harness as lbt
from helpers import (
    ROOT,
    as_detections,
    as_results,
    cli,
    cli_json,
    files,
    refused,
    sequence,
    walkers,
    write,
    write_rows,
    write_video,
)
from inspections import added_up, counts, events, faulty_results, faulty_walk
from lbt_harness.inspection import budget, page

FAULTY = ("inspect", "faulty", "--ground-truth", "data", "--out", "out/page.html")


@pytest.fixture(autouse=True)
def walk():
    faulty_walk()


def film(folder, frames=30):
    """Noise, which no codec can shrink."""
    Path(folder, "img1").mkdir()
    for number in range(1, frames + 1):
        image = np.random.default_rng(number).integers(0, 256, (90, 120, 3), np.uint8)
        cv2.imwrite(f"{folder}/img1/{number:06}.jpg", cv2.resize(image, (480, 360)))


def has_images():
    return 'id="clip-0"' in Path("out/page.html").read_text("utf-8")


def test_each_event_has_its_frames_times_and_ids():
    assert "False tracks" in cli(*FAULTY).stdout
    columns = ("event", "frame", "time", "last_frame", "duration", "boxes", "true_id", "track_id", "previous_track_id")
    assert [",".join(row[name] for name in columns) for row in events(run="faulty", sequence="walk")] == [
        "false_track,3,0.200,5,0.300,3,,9,",
        "long_miss,6,0.500,15,1.000,10,2,,",
        "id_switch,11,1.000,11,0.000,1,1,7,1",
        "fragment,16,1.500,16,0.000,1,2,2,2",
        "short_miss,20,1.900,21,0.200,2,3,,",
        "false_stretch,20,1.900,21,0.200,2,,3,",
        "fragment,22,2.100,22,0.000,1,3,3,3",
    ]


def test_a_miss_is_long_from_the_stated_time():
    assert cli_json(*FAULTY, "--long-miss", 0.2)["runs"][0]["events"]["long_miss"] == 2


def test_no_mistakes_and_no_results():
    lbt.inspect("perfect", ground_truth="data", out="out/page.html")
    assert events() == []
    write("nothing/walk.txt", "")
    lbt.inspect("nothing", "perfect", ground_truth="data", out="out/page.html", overwrite=True)
    assert [(row["event"], row["boxes"], row["in_other_run"]) for row in events()] == [("long_miss", "30", "no")] * 3


def test_events_say_whether_the_other_run_has_them():
    rows = faulty_results()
    rows[(rows[:, 1] == 7) & (rows[:, 0] < 14), 1] = 1  # The same switch, 0.3 s later.
    rows = np.vstack([rows[rows[:, 1] != 2], as_results(walkers()[1::3])])  # Walker 2 is never missed.
    rows[:, 1] += 100
    write_rows("other/walk.txt", rows)
    lbt.inspect("faulty", "other", ground_truth="data", out="out/page.html")
    own = [(row["run"], row["event"], row["true_id"]) for row in events(in_other_run="no")]
    assert own == [("faulty", "long_miss", "2"), ("faulty", "fragment", "2")]
    assert len(events(in_other_run="yes")) == 10


def test_events_where_the_other_run_is_not_scored_are_not_compared():
    lbt.run("data", tracker={"name": "stored", "folder": "faulty"}, frames="1:18", out="early")
    lbt.inspect("faulty", "early", out="out/page.html")
    assert {(int(row["frame"]) <= 18, row["in_other_run"]) for row in events()} == {(True, "yes"), (False, "")}


def test_a_saved_run_keeps_its_frames_and_rules_when_its_source_moves():
    sequence("data/other")
    detections = as_detections(walkers())
    detections[::3, 2] += 2  # A match at the usual overlap, and none at the run's.
    sequence("data/walk", detections=detections)
    options = {"dataset": "motchallenge:iou=0.95", "sequence": "walk", "stride": 2, "split": "val-half"}
    run = lbt.run("data", tracker="sort", out="run", **options)
    assert run["combined"]["FN"] > 0
    Path("data").rename("moved")
    assert "--source PATH" in refused("inspect", "run", "--out", "out/page.html")
    for option in ("--source=moved", "--ground-truth=moved", "--ground-truth=moved/walk/gt/gt.txt"):
        result = cli_json("inspect", "run", option, "--out", "out/page.html", "--overwrite")
        assert added_up(events()) == counts(run["combined"]) == counts(result["runs"][0]["combined"])


def test_changed_labels_are_noted_and_two_runs_need_the_same():
    lbt.run("data", tracker="sort", out="run")
    sequence("other/walk", walkers(count=4))
    lbt.run("other", tracker="kiou", out="second")
    assert "different labels" in refused("inspect", "run", "second", "--out", "out/page.html", code=2)
    result = lbt.inspect("run", "second", ground_truth="other", out="out/page.html")
    assert [note.partition(" IDSW")[0] for note in result["notes"]] == ["sort on walk: the run itself counted"]


def test_a_video_with_labels_that_lie_apart():
    write_video("clip.mp4", [np.full((360, 480, 3), 8 * k, np.uint8) for k in range(30)], fps=10)
    detector = {"name": "public", "file": "data/walk/det/det.txt"}
    lbt.run("clip.mp4", detector=detector, tracker="sort", out="unscored")
    assert "--ground-truth" in refused("inspect", "unscored", "--out", "out/page.html")
    run = lbt.run("clip.mp4", ground_truth="data/walk/gt/gt.txt", detector=detector, tracker="sort", out="run")
    for words in (["run"], ["unscored", "--ground-truth", "data/walk/gt/gt.txt"]):
        cli("inspect", *words, "--out", "out/page.html", "--overwrite")
        assert has_images() and added_up(events()) == counts(run["combined"])
    Path("clip.mp4").unlink()
    cli("inspect", "run", "--out", "out/page.html", "--overwrite")
    assert not has_images() and added_up(events()) == counts(run["combined"])


def test_sequences_without_labels_or_in_one_run_are_left_out():
    sequence("data/other"), sequence("data/bare")
    shutil.rmtree("data/bare/gt")
    lbt.run("data", tracker="sort", out="all")
    lbt.run("data", tracker="kiou", sequence=["bare", "walk"], out="some")
    result = lbt.inspect("all", "some", out="out/page.html")
    assert list(result["runs"][0]["sequences"]) == ["walk"]
    assert [note.rpartition(" ")[2] for note in result["notes"]] == ["bare", "other"]


def test_the_runs_of_a_study():
    study = lbt.study("data", tracker=["kiou", "sort:max_age=2,min_hits=4"], fps=[10, 2], phases=2, out="a:b", jobs=1)
    wanted = [run for run in study["runs"] if run["config"]["fps"] == 2 and run["config"]["phase"] == 0]
    for words in (["a:b:fps=2.0"], ["a:b:kiou,fps=2", "a:b:fps=2,tracker=sort:max_age=2,min_hits=4"]):
        result = cli_json("inspect", *words, "--out", "out/page.html", "--overwrite")
        assert [run["name"] for run in result["runs"]] == ["kiou, fps=2", "sort:max_age=2,min_hits=4, fps=2"]
        assert [run["combined"] for run in result["runs"]] == [run["combined"] for run in wanted]
    assert lbt.inspect("a:b:sort,fps=2,phase=2", out="b/page.html")["runs"][0]["name"].endswith("fps=2, phase=2")

    message = refused("inspect", "a:b", "--out", "c/page.html", code=2)
    assert "4 runs" in message and "fps (10, 2)" in message
    cli("inspect", message.partition("such as ")[2], "--out", "c/page.html")
    cell = next(Path("a:b/cells").glob("*.safetensors"))
    assert "a:b:run=1" in refused("inspect", cell, "--out", "d/page.html", code=2)
    assert "choose from 10, 2" in refused("inspect", "a:b:fps=3", "--out", "d/page.html", code=2)


def test_a_studys_run_is_found_by_a_label_that_looks_like_keys():
    lbt.study("data", tracker=["kiou:label==1+1", {"name": "sort", "label": "A:b=1,d=2"}], fps=10 / 3, out="s", jobs=1)
    result = lbt.inspect("s:=1+1", "s:tracker=A:b=1,d=2,fps=3.3333333333333335", out="page.html")
    assert [run["name"] for run in result["runs"]] == ["=1+1", "A:b=1,d=2"]


@pytest.mark.parametrize("name", ["run", "study:fps=5"])
def test_what_the_first_release_stored(name):
    stored = ROOT / "tests/format-1"
    result = lbt.inspect(stored / name, source=stored / "data", out="out/page.html")
    assert added_up(events()) == counts(lbt.score(stored / "data", stored / "run")["combined"])
    assert not any("itself counted" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["faulty", "--out", "page.html"], "--ground-truth PATH"),
        (["absent", "--out", "page.html"], "absent does not exist"),
        ([*FAULTY[1:4], "--out", "events.csv"], "ends in .html"),
        ([*FAULTY[1:], "--only-class", "cat"], "no 'cat' is scored"),
        ([*FAULTY[1:], "--max-images", "-1"], "greater than or equal to 0"),
        (["faulty", *FAULTY[1:]], "the same run"),
    ],
)
def test_a_wrong_call_writes_nothing(words, remedy):
    before = files(".")
    assert remedy in refused("inspect", *words, code=2)
    assert files(".") == before and not Path("out").exists()


@pytest.mark.parametrize("name", ["events.csv", "page.html"])
def test_a_file_of_the_user_is_kept(name):
    write(f"out/{name}", "mine")
    assert "--overwrite" in refused(*FAULTY, code=2)
    assert files("out") == {Path("out", name): b"mine"}
    cli(*FAULTY, "--overwrite")
    assert len(events()) == 7


def test_only_the_same_command_replaces_its_files():
    cli(*FAULTY)
    write_rows("faulty/walk.txt", as_results(walkers()[3:]))
    cli(*FAULTY)
    assert len(events()) == 3
    before = files("out")
    assert "another command" in refused(*FAULTY, "--stride", 2, code=2)
    assert "events.csv exists" in refused("inspect", "perfect", *FAULTY[2:-1], "out/second.html", code=2)
    assert files("out") == before
    write("out/events.csv", Path("out/events.csv").read_text() + "my remark\n")
    assert "events.csv exists" in refused(*FAULTY, code=2)


def test_results_called_events_are_never_replaced():
    write_rows("out/events.csv", faulty_results())
    assert "is read by this command" in refused("inspect", "out/events.csv", *FAULTY[2:], "--overwrite", code=2)


def test_names_are_no_formulas():
    Path("faulty").rename("=1+1")
    lbt.inspect("=1+1", ground_truth="data", out="out/page.html")
    assert {row["run"] for row in events()} == {"'=1+1"}


def test_images_shrink_to_the_room_that_is_left(monkeypatch):
    film("data/walk")
    cli(*FAULTY)
    limit = Path("out/page.html").stat().st_size // 4
    monkeypatch.setattr(page, "PAGE_BYTES", limit)
    assert cli_json(*FAULTY)["notes"] == []
    assert has_images() and Path("out/page.html").stat().st_size < limit

    cli(*FAULTY, "--max-images", 0, "--overwrite")
    limit = Path("out/page.html").stat().st_size + 6000
    monkeypatch.setattr(page, "PAGE_BYTES", limit)
    (note,) = cli_json(*FAULTY, "--overwrite")["notes"]
    assert "no room" in note and Path("out/page.html").stat().st_size < limit


def test_the_copies_of_a_video_share_their_images():
    for name in ("MOT17-02-DPM", "MOT17-02-SDP"):
        film(sequence(f"copies/{name}", walkers(5)), frames=5)
        write_rows(f"results/{name}.txt", as_results(walkers(5)))
    assert lbt.inspect("results", ground_truth="copies", max_images=5, out="out/page.html")["notes"] == []
    assert Path("out/page.html").read_text("utf-8").count('<script type="text/plain" id="clip-') == 1


def test_a_damaged_image_costs_no_event():
    film("data/walk")
    Path("data/walk/img1/000021.jpg").write_bytes(b"no image")
    (note,) = cli_json(*FAULTY)["notes"]
    assert note.startswith("walk: 20 of 30 frames have an image") and "000021.jpg" in note
    assert has_images() and len(events()) == 7


def test_the_worst_sequence_keeps_its_boxes(monkeypatch):
    sequence("data/easy")
    write_rows("faulty/easy.txt", as_results(walkers()[1:]))
    monkeypatch.setattr(budget, "BOX_BYTES", 1200)
    (note,) = cli_json(*FAULTY)["notes"]
    assert note.startswith("easy: the page has no room") and len(events(sequence="easy")) == 1
