"""Submissions: what each benchmark's server wants, and what is said of runs that fall short of it."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import as_detections, cli, sequence, walkers, write, write_rows

TRAIN = ("02", "04", "05", "09", "10", "11", "13")
TEST = ("01", "03", "06", "07", "08", "12", "14")
DETECTORS = ("DPM", "FRCNN", "SDP")
MOT17 = {f"MOT17-{number}-{detector}.txt" for number in TRAIN + TEST for detector in DETECTORS}


def tracked(out, names, **options):
    """A run on unlabelled sequences. Each has its objects in another place."""
    for name in names:
        rows = as_detections(walkers(6, 1))
        rows[:, 2] += sum(name.encode())
        for file in ("det.txt", "mine.txt"):
            write_rows(f"{out}-data/{name}/det/{file}", rows)
        write(f"{out}-data/{name}/seqinfo.ini", "[Sequence]\nframeRate=10\nseqLength=6\n")
    lbt.run(f"{out}-data", out=out, **{"tracker": "sort"} | options)
    return out


def mot17(numbers, detectors=("FRCNN",)):
    return [f"MOT17-{number}-{detector}" for number in numbers for detector in detectors]


def packed(path="a.zip"):
    with zipfile.ZipFile(path) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name).decode() for name in archive.namelist()}


def refusal(*words, code=2):
    message = cli("export", *words, "--out", "a.zip", code=code).stderr
    assert message.count("\n") == 1
    assert not list(Path().glob("*.zip"))
    return message


def test_dancetrack_goes_in_a_folder_named_tracker():
    said = cli("export", tracked("val", ["dancetrack0004", "dancetrack0010"]), "--out", "a.zip").stderr
    assert packed().keys() == {"tracker/dancetrack0004.txt", "tracker/dancetrack0010.txt"}
    assert "35 are missing (dancetrack0003, " in said


def test_mot17_train_and_test_with_public_detections():
    train, test = tracked("train", mot17(TRAIN, DETECTORS)), tracked("test", mot17(TEST, DETECTORS))
    assert "21 are missing (MOT17-02, MOT17-04, MOT17-05, MOT17-09, MOT17-10, MOT17-11, MOT17-13)" in refusal(test)
    assert cli("export", train, test, "--out", "a.zip").stderr == "Saved a.zip\n"
    files = packed()
    assert files.keys() == MOT17
    assert files["MOT17-01-DPM.txt"] != files["MOT17-01-SDP.txt"]


@pytest.mark.parametrize("suffix", ["-FRCNN", ""])
def test_private_detections_serve_all_three_copies(suffix):
    run = tracked("run", [f"MOT17-{number}{suffix}" for number in TRAIN + TEST], detector="public:file=mine.txt")
    assert "copies" in cli("export", run, "--out", "a.zip").stderr
    files = packed()
    assert files.keys() == MOT17
    assert files["MOT17-01-DPM.txt"] == files["MOT17-01-FRCNN.txt"] == files["MOT17-01-SDP.txt"]
    assert files["MOT17-01-DPM.txt"] != files["MOT17-03-DPM.txt"]


def test_results_on_one_public_detector_are_not_passed_off_as_the_others():
    run = tracked("run", mot17(TRAIN + TEST))
    message = refusal(run)
    assert all(part in message for part in ("28 are missing (MOT17-01-DPM, MOT17-01-SDP", "--private", "--anyway"))
    lbt.export(run, out="private.zip", private=True)
    assert packed("private.zip").keys() == MOT17
    assert "28 are missing" in cli("export", run, "--anyway", "--out", "a.zip").stderr
    assert len(packed()) == 14


def test_a_server_that_counts_files_gets_no_others():
    run = tracked("run", [*(f"MOT20-0{number}" for number in range(1, 9)), "yard"])
    assert "wants 8 files, for train and test, and no others (yard)" in refusal(run)


def test_training_sequences_alone_are_packed_as_they_are():
    run = tracked("run", mot17(["02"]), detector="public:file=mine.txt", fps=5)
    said = cli("export", run, "--out", "a.zip").stderr
    assert packed().keys() == {"MOT17-02-FRCNN.txt"}
    assert "41 are missing (MOT17-01, MOT17-02-DPM" in said and "3 of 6 frames" in said


def test_folders_that_clash_or_differ_are_named():
    first, again, other = tracked("first", ["a"]), tracked("again", ["a"]), tracked("other", ["b"], tracker="kiou")
    assert "first and again both hold a" in refusal(first, again)
    assert "different trackers: kiou, sort" in cli("export", first, other, "--out", "a.zip").stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fps": 5}, "(--fps): it tracked only 3 of 6 frames"),
        ({"stride": 3}, "(--stride): it tracked only 2 of 6 frames"),
        ({"frames": "2:5"}, "(--frames): it tracked only 4 of 6 frames"),
        ({"split": "val-half"}, "(--split): it tracked only 2 of 6 frames"),
        ({"sequence": ["a"]}, "only the sequences that --sequence chose: a"),
    ],
)
def test_thinned_and_partial_runs_are_packed_with_a_warning(options, words, caplog):
    lbt.export(tracked("run", ["a"], **options), out="a.zip")
    assert words in caplog.text
    assert packed().keys() == {"a.txt"}


def test_options_that_drop_no_frame_get_no_warning():
    assert cli("export", tracked("run", ["a"], fps=10, frames="1:6"), "--out", "a.zip").stderr == "Saved a.zip\n"


def test_a_study_with_failed_and_thinned_cells():
    sequence("data/a"), sequence("data/b")
    write("theirs/a.txt", "1,1,22.5,10.25,30,60,1,-1,-1,-1\n30,1,80.5,10.25,30,60,1,-1,-1,-1\n")
    lbt.study("data", tracker="stored:folder=theirs,label=theirs", stride=[1, 2], out="study", jobs=1)
    said = cli("export", "study", "--out", "a.zip").stderr
    assert "cells that failed (theirs on b)" in said and "1 of its 2 runs tracked only some" in said
    assert packed().keys() == {"stride=1/a.txt", "stride=2/a.txt"}


DETRAC = """
    <sequence name="MVI_1"><ignored_region><box left="0" top="100" width="45" height="100"/></ignored_region>
    <frame num="10"><target_list><target id="1"><box left="40.5" top="10.25" width="30" height="60"/></target>
    </target_list></frame></sequence>
"""


def test_boxes_in_ignored_regions_are_dropped_for_ua_detrac():
    write("detrac/MVI_1.xml", DETRAC)
    write_rows("detrac/MVI_1_Det_mine.txt", as_detections(walkers(10, 2)))
    lbt.run("detrac", tracker="kiou", out="run")
    lbt.export("run", format="detrac", out="first.zip")
    widths = np.loadtxt(packed("first.zip")["0.0/MVI_1_W.txt"].splitlines(), delimiter=",")
    # The second object starts at x = 22.5 and moves by 2. Half of it or more is left of x = 45 in four frames.
    assert widths.T.tolist() == [[30] * 10, [0] * 4 + [30] * 6]

    expected = packed("first.zip")
    Path("first.zip").unlink()
    shutil.move("detrac", "moved")
    assert "--source" in refusal("run", "--format", "detrac", code=1)
    lbt.export("run", format="detrac", source="moved", out="moved.zip")
    assert packed("moved.zip") == expected
    assert "ignored regions" in cli("export", "run", "--format", "detrac", "--anyway", "--out", "a.zip").stderr
    assert packed()["0.0/MVI_1_W.txt"] == "30,30\n" * 10


def test_ua_detrac_matrices_hold_the_boxes_that_were_scored(data):
    result = lbt.run(data / "UA-DETRAC", detector="public:file=R-CNN", tracker="kiou", out="run")
    lbt.export("run", format="detrac", out="a.zip")
    widths = np.loadtxt(packed()["0.0/MVI_20011_W.txt"].splitlines(), delimiter=",")
    assert np.count_nonzero(widths) == result["combined"]["TP"] + result["combined"]["FP"]
    assert np.count_nonzero(widths) < len(result.tracks["MVI_20011"])


def without_lengths(text):
    saved = json.loads(text)
    del saved["config"]["sequences"]["a"]["length"]
    return json.dumps(saved)


@pytest.mark.parametrize(
    "damage",
    [lambda text: text[:200], lambda _: "[]", lambda _: '{"format": 1, "runs": []}', without_lengths],
    ids=["truncated", "foreign", "no runs", "a key lost"],
)
def test_an_unreadable_run_is_named(damage):
    path = Path(tracked("run", ["a"]), "run.json")
    path.write_text(damage(path.read_text()))
    assert refusal("run", code=1).startswith(f"Error: {path} ")


def test_lost_tracks_are_named():
    Path(tracked("run", ["a"]), "data/a.txt").unlink()
    assert "lost the tracks of a" in refusal("run", code=1)


def test_a_runs_own_boxes_are_never_taken_for_corners():
    truth = walkers(6, 1)
    lbt.run(sequence(truth=truth), tracker="kiou", out="run")
    # A box that grows as it moves right and down, as the two far edges of a moving box would.
    rows = [
        (frame, 1, 30 * frame, 30 * frame, 30 * frame + 10, 30 * frame + 10, 1, -1, -1, -1) for frame in range(1, 7)
    ]
    expected = write_rows("run/data/walk.txt", rows).read_text()
    lbt.export("run", out="a.zip")
    assert packed()["walk.txt"] == expected


def test_sportsmot_goes_at_the_top_and_its_test_sequences_are_counted():
    names = ["v_-9kabh1K8UA_c008", "v_1UDUODIBSsc_c001"]
    said = cli("export", tracked("test", names), "--out", "a.zip").stderr
    assert packed().keys() == {f"{name}.txt" for name in names}
    assert "wants its 150 test sequences and no others, and the zip has 2" in said
    result = lbt.run(sequence(f"train/{names[0]}"), tracker="sort")
    assert result["config"]["sequences"][names[0]]["protocol"]["name"] == "SportsMOT"
