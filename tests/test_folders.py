"""One rule for every verb: nothing that the same command did not write is touched without --overwrite."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import as_results, cli, files, refused, sequence, walkers, write, write_rows, write_video

RUN = "run", "data", "--tracker", "sort"
STUDY = "study", "data", "--tracker", "sort", "--jobs", 1
RENDER = "run", "clip.mp4", "--detector", "none", "--render"


@pytest.fixture(autouse=True)
def sources():
    sequence(), sequence("other/walk")
    write_video("clip.mp4", [np.zeros((64, 64, 3), np.uint8)] * 3)


def assert_refused_then_overwritten(*words):
    before = files("out")
    assert "--overwrite" in refused(*words, "--out", "out", code=2)
    assert files("out") == before
    cli(*words, "--out", "out", "--overwrite")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (RUN, (*RUN, "--split", "val-half")),
        (RUN, ("run", "other", "--tracker", "sort")),
        (RUN, STUDY),
        (STUDY, RUN),
        (STUDY, ("study", "other", *STUDY[2:])),
    ],
)
def test_another_commands_results_are_kept(first, second):
    cli(*first, "--out", "out")
    assert_refused_then_overwritten(*second)


@pytest.mark.parametrize(
    ("words", "theirs"),
    [
        (RUN, ["run.json"]),
        (RUN, ["data/walk.txt"]),
        (RENDER, ["clip-tracks.mp4"]),
        (STUDY, ["cells/notes.txt", "results.csv"]),
        (STUDY, ["cells/report.txt"]),
        (STUDY, ["figures/rate.png"]),
    ],
)
def test_a_users_files_are_kept(words, theirs):
    for name in [*theirs, "thesis.tex", "figures/mine.png"]:
        write(Path("out", name), "mine")
    assert_refused_then_overwritten(*words)
    assert Path("out/thesis.tex").read_text() == Path("out/figures/mine.png").read_text() == "mine"


@pytest.mark.parametrize("words", [RUN, RENDER, STUDY])
def test_the_same_command_can_be_repeated_beside_a_users_files(words):
    write("out/thesis.tex", "mine")
    cli(*words, "--out", "out")
    first = files("out").keys()
    cli(*words, "--out", "out")
    assert files("out").keys() == first and Path("out/thesis.tex").read_text() == "mine"


def test_a_video_that_the_run_did_not_write_is_neither_replaced_nor_deleted():
    cli(*RENDER[:-1], "--out", "out")
    video = write("out/clip-tracks.mp4", "mine")
    assert "clip-tracks.mp4" in refused(*RENDER, "--out", "out", code=2)
    cli(*RUN, "--out", "out", "--overwrite")
    assert video.read_text() == "mine" and not Path("out/data/clip.txt").exists()


def test_overwriting_removes_the_earlier_runs_own_video():
    cli(*RENDER, "--out", "out")
    cli(*RUN, "--out", "out", "--overwrite")
    assert sorted(map(str, files("out"))) == ["out/data/walk.txt", "out/run.json", "out/tracks.csv"]


def test_not_even_overwrite_replaces_the_input():
    write_rows("out/data/walk.txt", as_results(walkers()))
    words = "run", "out/data", "--detector", "truth", "--out", "out", "--overwrite"
    assert "is read by this command" in refused(*words, code=2)
    words = "run", "data", "--tracker", "stored:folder=out/data", "--out", "out", "--overwrite"
    assert "is read by this command" in refused(*words, code=2)
    cli(*RUN, "--out", "saved")
    assert "is read by this command" in refused("export", "saved", "--out", "saved/run.json", "--overwrite", code=2)


@pytest.mark.parametrize("name", ["report.html", "results.json", "figures/runs.png", "cells/report.txt"])
def test_a_truncated_report_is_rebuilt(name):
    words = *STUDY, "--tracker", "kiou", "--out", "out"
    cli(*words)
    path = Path("out", name)
    whole = path.read_bytes()
    path.write_bytes(whole[:40])
    assert "Ran 0 cells" in cli(*words).stderr
    assert len(path.read_bytes()) == len(whole)


def test_a_run_that_fails_leaves_no_folder():
    cli("run", "data", "--detector", "public:file=absent", "--out", "new/out", code=1)
    assert not Path("new").exists()


def waiting_tracker(started, go_on):
    class Waits(lbt.Tracker):
        def update(self, detections, frame):
            started.release()
            assert go_on.wait(60)
            return lbt.Tracks.of()

    return Waits


def test_a_folder_in_use_is_refused_to_every_verb():
    started, go_on = threading.Semaphore(0), threading.Event()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(lbt.run, "data", tracker=waiting_tracker(started, go_on), out="out")
        assert started.acquire(timeout=60)
        try:
            for verb in (lbt.run, lbt.study):
                with pytest.raises(lbt.UsageError, match="another command is writing"):
                    verb("data", out="out", overwrite=True)
        finally:
            go_on.set()
    assert json.loads(Path("out/run.json").read_text())["combined"] == first.result()["combined"]


def test_two_runs_at_once_take_two_fresh_folders():
    started, go_on = threading.Semaphore(0), threading.Event()
    options = {"tracker": waiting_tracker(started, go_on), "detector": "none", "keep_unscored": True}
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(lbt.run, "clip.mp4", **options) for _ in range(2)]
        both_started = started.acquire(timeout=60) and started.acquire(timeout=60)
        go_on.set()
    assert both_started and {str(run.result().out) for run in runs} == {"runs/clip", "runs/clip-2"}


@pytest.mark.parametrize("words", [("export", "saved"), ("train", "localizer")])
def test_an_existing_file_is_kept(words):
    cli(*RUN, "--out", "saved")
    assert "--overwrite" in refused(*words, "--out", write("mine.bin", "mine"), code=2)
    assert Path("mine.bin").read_text() == "mine"
