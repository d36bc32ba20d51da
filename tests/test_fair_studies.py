"""A study's runs differ in its axes alone, and each has a place of its own."""

import shlex
from pathlib import Path

import cv2
import numpy as np
import pytest

import lbt_harness as lbt
from helpers import cli_json, sequence, walkers, write
from lbt_harness.setup.settings import Lbt
from lbt_harness.storage.records.study import lbt_variant
from lbt_harness.studies.cues import with_same_cues
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.plan import Plan

PLUGINS = '''
    import numpy as np
    import lbt_harness as lbt

    class Looking(lbt.Tracker):
        """Without embeddings it reports one box alone."""

        uses = frozenset({"embedding"})
        embedder = "colour"

        class Options(lbt.Options):
            spare: bool = False

        def update(self, detections, frame):
            boxes = detections.boxes if "embedding" in detections.cues else detections.boxes[:1]
            return lbt.Tracks.of(1 + np.arange(len(boxes)), boxes)

    class Peering(lbt.Localizer):
        needs = frozenset({"images"})

        def localize(self, priors, frame):
            return lbt.Localizations.unseen(priors)

    class Embedded(lbt.Detector):
        def __init__(self, options, context):
            super().__init__(options, context)
            self.supplies = frozenset({"embedding"})

    @lbt.hookimpl
    def register_trackers(register):
        register("looking", Looking)

    @lbt.hookimpl
    def register_localizers(register):
        register("peering", Peering)

    @lbt.hookimpl
    def register_detectors(register):
        register("embedded", Embedded)
'''
GRID = {"plugin": "plugins.py", "tracker": "looking", "lbt": "d=0,1", "localizer": "peering"}


@pytest.fixture
def filmed():
    write("plugins.py", PLUGINS)
    folder = sequence(truth=walkers(frames=8, count=2), size=(320, 240))
    (folder / "img1").mkdir()
    for number in range(1, 9):
        cv2.imwrite(f"{folder}/img1/{number:06}.jpg", np.full((240, 320, 3), 90, np.uint8))
    return folder


def embedders(study):
    return [run["config"]["sequences"]["walk"]["cues"].get("embedding") for run in study["runs"] + study["controls"]]


def test_d_0_and_the_control_get_the_embedder_that_a_localizer_brings(filmed):
    alone = lbt.study(filmed, **GRID | {"lbt": 0}, out="out")
    assert embedders(alone) == [None]
    widened = lbt.study(filmed, **GRID, out="out")
    assert embedders(widened) == ["colour"] * 4 and widened.cells_run == 4
    named = lbt.run(filmed, plugin="plugins.py", tracker="looking", embedder="colour")
    assert widened["runs"][0]["combined"] == named["combined"] != alone["runs"][0]["combined"]
    assert lbt.study("out/reproduce.toml", out="out").cells_run == 0


def test_so_they_do_under_tuning(filmed):
    assert embedders(lbt.study(filmed, **GRID, tune=2, search="spare=false,true", out="out")) == ["colour"] * 4


def test_so_does_the_densest_run_and_its_command_says_so(filmed):
    study = lbt.study(filmed, **GRID | {"lbt": 1}, agreement=80, out="out")
    assert embedders(study) == ["colour"] * 3
    for setting in study["agreement"]["settings"]:
        pasted = cli_json(*shlex.split(setting["command"])[1:])
        assert pasted["config"]["sequences"]["walk"]["cues"]["embedding"] == "colour"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({}, [("colour",), (), ("colour",), ()]),
        ({"localizer": "coast"}, [(), ()]),
        ({"embedder": "none"}, [("none",)] * 4),
        ({"tracker": "sort"}, [()] * 4),
        ({"detector": ["public", "embedded"], "control": False}, [("colour",), (), (), ()]),
    ],
)
def test_it_is_named_only_where_it_alone_would_differ(filmed, options, named):
    grid = Grid(Plan.parse({"source": filmed, **GRID, **options}, "study"))
    assert [run.settings.embedder for run in with_same_cues(grid, grid.runs)] == named


def test_d_0_under_two_schedules_is_one_run_and_not_two_phases():
    schedules = ["d=0,3", "d=0,3,rescue=false"]
    study = lbt.study(sequence(), tracker="sort", localizer="coast", lbt=schedules, jobs=1, out="out")
    places = [(row["d"], row["localizer"]) for row in study.table if row["pooled"]]
    assert places == [(0, None), (3, "coast"), (3, "coast without rescue")]
    report = Path("out/tables.md").read_text()
    assert "±" not in report and "may be chance" in report


def test_each_option_of_lbt_tells_runs_apart():
    class Wider(Lbt):
        backward: bool = False
        lag: int = 0

    assert lbt_variant(Wider(d=3)) == ""
    assert lbt_variant(Wider(d=3, rescue=False, backward=True, lag=2)) == " without rescue with backward with lag=2"
