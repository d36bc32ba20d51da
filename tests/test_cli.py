"""The command line's own promises: streams, exit codes, start-up, and earlier results."""

import errno
import json
import sys
from pathlib import Path

import pytest

import lbt_harness as lbt
from helpers import HARNESS, cli, cli_json, files, process, sequence


def test_json_is_alone_on_standard_output_and_equals_run_json():
    result = json.loads(process(*HARNESS, "run", sequence(fps=None), "--json", "--out", "out").stdout)
    assert result == json.loads(Path("out/run.json").read_text())
    assert result["format"] == 1 and result["combined"]["MOTA"] > 90 and result["timing"]["frames"] == 30


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["--tracker", "bytetrak"], "did you mean 'bytetrack'"),
        (["--tracker", "sort:max_ag=3"], "did you mean 'max_age'"),
        (["--tracker", "sort:max_age=-1"], "max_age=-1"),
        (["--tracker", "sort:3"], "key=value"),
        (["--lbt", "d=x"], "whole number"),
        (["--lbt", "d=3"], "--localizer coast"),
        (["--tracker", "deepsort"], "needs images"),
        (["--fps", "5", "--stride", "2"], "not both"),
        (["--fps", "nan"], "finite"),
        (["--frames", "0:5"], "count from 1"),
        (["--frames", "99:"], "leave none"),
        (["--sequence", "wolk"], "did you mean 'walk'"),
        (["--render"], "needs images"),
    ],
)
def test_a_wrong_call_exits_with_two_and_one_line(words, remedy):
    done = cli("run", sequence(), *words, code=2)
    assert remedy in done.stderr and len(done.stderr.splitlines()) == 1 and not done.stdout


def test_a_traceback_comes_only_with_debug():
    Path("empty").mkdir()
    assert "Traceback" not in process(*HARNESS, "run", "empty", code=1).stderr
    assert "Traceback" in process(*HARNESS, "run", "empty", "--debug", code=1).stderr


@pytest.mark.parametrize(
    ("words", "heavy"),
    [
        (["--help"], "numpy pydantic rich"),
        (["run", "data", "--tracker", "sort"], "torch cv2 av onnxruntime matplotlib"),
    ],
)
def test_heavy_imports_wait_until_they_are_needed(words, heavy):
    sequence()
    imported = {
        line.split("|")[-1].strip()
        for line in process(sys.executable, "-X", "importtime", *HARNESS[1:], *words).stderr.splitlines()
    }
    assert "click" in imported and not imported & set(heavy.split())


def test_other_results_are_not_overwritten_unasked():
    sequence("data/a"), sequence("data/b")
    cli("run", "data", "--out", "out")
    before = files("out")
    assert "--overwrite" in cli("run", "data", "--tracker", "sort", "--out", "out", code=2).stderr
    assert files("out") == before
    cli("run", "data", "--sequence", "a", "--out", "out", "--overwrite")
    assert sorted(map(str, files("out"))) == ["out/data/a.txt", "out/run.json", "out/tracks.csv"]


def test_a_full_disk_leaves_earlier_results_whole(monkeypatch):
    sequence("data/a"), sequence("data/b")
    lbt.run("data", out="out")
    before, write_text, written = files("out"), Path.write_text, []

    def fills_up(path, text, *arguments, **options):
        written.append(write_text(path, text[:9] if len(written) == 2 else text, *arguments, **options))
        if len(written) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", fills_up)
    assert "No space left" in cli("run", "data", "--tracker", "sort", "--out", "out", "--overwrite", code=1).stderr
    assert files("out") == before


def test_an_unwritable_folder_is_refused_before_tracking():
    Path("file").touch()
    assert "cannot write to file/out" in cli("run", sequence(), "--out", "file/out", code=1).stderr


def test_names_are_not_read_as_markup():
    assert "[bold]x" in cli("run", sequence("data/[bold]x")).stdout


def test_plugins_lists_and_documents_every_built_in():
    listed = [each for each in cli_json("plugins")["plugins"] if each["package"] == "lbt-harness"]
    assert {(each["kind"], each["name"]) for each in listed if each["default"]} >= {
        ("tracker", "lapse"),
        ("localizer", "siamese"),
        ("detector", "hf"),
    }
    assert all(
        each["summary"].endswith(".") and all(option["help"] for option in each["options"].values()) for each in listed
    )
    assert "sigma_p" in cli("plugins", "kiou").stdout
