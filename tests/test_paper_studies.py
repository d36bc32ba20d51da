"""The low-framerate paper's study files with a folder of checkpoints, on the reference clip with made-up labels."""

import csv
import shutil
import tomllib
from pathlib import Path

import pytest

from helpers import ROOT, cli, refused, sequence, walkers, write
from lbt_harness.setup.registry import Registry
from lbt_harness.studies.checkpoints import with_checkpoints
from lbt_harness.studies.plan import Plan, read_plan

FIGURE_1, TABLE_1, TABLE_2 = sorted((ROOT / "studies").glob("low-framerate-*.toml"))
SMALL = dict.fromkeys(("centertrack", "fairmot", "trades", "gsdt"), "width=160,height=96") | {"transtrack": "size=64"}


def published(file):
    return tomllib.loads(file.read_text())["weights"]


@pytest.fixture
def mot20(references):
    folder = sequence("MOT20/MOT20-01", walkers(frames=6, count=1), fps=25, size=(200, 150))
    shutil.copytree(references.clip, folder / "img1")
    return folder.parent


@pytest.fixture
def checkpoints(references):
    Path("checkpoints").mkdir()
    for name, file in published(TABLE_1).items():
        Path("checkpoints", file).symlink_to(references.checkpoint(name))
    return "checkpoints"


def rows_of(folder):
    with Path(folder, "results.csv").open(encoding="utf-8-sig") as table:
        return list(csv.DictReader(table))


def test_in_table_1_the_networks_detect_for_themselves_and_the_others_take_the_detector(mot20, checkpoints):
    trackers = [word for name, size in SMALL.items() for word in ("--tracker", f"{name}:{size},label={name}")]
    options = ("--checkpoints", checkpoints, "--tracker", "sort", *trackers, "--detector", "truth", "--frames", "1:2")
    cli("study", mot20, "--file", TABLE_1, *options, "--fps", 25, "--out", "table")
    pairs = {(row["tracker"], row["detector"]) for row in rows_of("table")}
    assert pairs == {("sort", "truth"), *((name, name) for name in SMALL)}
    assert "Ran 0 cells" in cli("study", "table/reproduce.toml", "--out", "table").stderr


def test_in_table_2_the_networks_track_the_true_boxes(mot20, checkpoints):
    names = published(TABLE_2)
    trackers = [word for name in names for word in ("--tracker", f"{name}:{SMALL[name]}")]
    options = ("--checkpoints", checkpoints, *trackers, "--fps", 25, "--frames", "1:3")
    cli("study", mot20, "--file", TABLE_2, *options, "--out", "table")
    assert {(row["tracker"], row["detector"], float(row["DetA"]) > 80) for row in rows_of("table")} == {
        (f"{name} network ({SMALL[name]})", "truth", True) for name in names
    }


@pytest.mark.parametrize("file", [FIGURE_1, TABLE_1, TABLE_2], ids=lambda file: file.stem)
def test_every_missing_file_is_named_before_anything_runs(file):
    present, *missing = published(file).values()
    write(f"checkpoints/{present}", "")
    message = refused("study", sequence("MOT20-01"), "--file", file, "--checkpoints", "checkpoints", "--out", "table")
    assert all(name in message for name in missing) and present not in message
    assert not Path("table").exists()


def test_without_the_folder_the_rules_run_and_the_study_says_so(caplog):
    plan = Plan.parse(read_plan(TABLE_2), "study")
    assert with_checkpoints(plan, Registry()) == plan
    assert "run with no network: centertrack, fairmot, gsdt." in caplog.text


def test_a_tracker_keeps_its_own_weights_and_options_and_the_folder_counts_from_the_file():
    text = """
        checkpoints = "models"
        tracker = ["transtrack", "transtrack:size=400", "transtrack:weights=mine.pth", "sort"]
        weights = { transtrack = "theirs.pth", fairmot = "absent.pth" }
    """
    theirs = str(write("paper/models/theirs.pth", "").absolute())
    plan = Plan.parse(read_plan(write("paper/study.toml", text)), "study")
    assert with_checkpoints(plan, Registry()).tracker == (
        {"name": "transtrack", "label": "transtrack network", "weights": theirs},
        {"name": "transtrack", "label": "transtrack network (size=400)", "size": "400", "weights": theirs},
        "transtrack:weights=mine.pth",
        "sort",
    )


@pytest.mark.parametrize(
    ("text", "cause", "code"),
    [
        ('weights = { fairmott = "a.pth" }', "did you mean 'fairmot'?", 2),
        ('weights = { fairmot = "a.pth" }', "absent is not a folder", 1),
        ('weights = "a.pth"', "study.toml, line 1", 1),
        ("", "needs a study file whose [weights] names the files", 2),
    ],
)
def test_mistakes_are_named(text, cause, code):
    file = write("study.toml", text)
    assert cause in refused("study", sequence(), "--file", file, "--checkpoints", "absent", "--out", "out", code=code)
