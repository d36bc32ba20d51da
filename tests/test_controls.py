"""A study of d runs its controls unasked, and its report keeps the gains and the modes apart."""

import shlex
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import as_detections, cli, cli_json, markdown_table, refused, sequence, walkers, write
from lbt_harness.report.findings import findings
from lbt_harness.report.results import Results
from lbt_harness.report.sheets import sheets
from lbt_harness.report.wording import signed
from lbt_harness.storage.records.study import Baseline
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.plan import Plan

PLUGINS = '''
    import lbt_harness as lbt

    class Nudging(lbt.Localizer):
        """Is sure of every object, a little to the right of where it is expected. It needs no images."""

        def localize(self, priors, frame):
            found = lbt.Localizations.unseen(priors)
            found.boxes[:, ::2] += 1
            found.confidences[:] = 1
            found.sights[:] = lbt.Sight.VISIBLE
            return found

    class Hindsight(lbt.Tracker):
        offline = True

        def update(self, detections, frame):
            return lbt.Tracks.of(range(len(detections)), detections.boxes)

        def finish(self, results, frames):
            return results

    class Counting(lbt.Detector):
        needs = frozenset({"images"})

        def detect(self, frames):
            with open("calls", "a") as file:
                file.writelines(f"{frame.index}\\n" for frame in frames)
            return [lbt.Detections.of([(0, 0, 9, 9)]) for _ in frames]

    @lbt.hookimpl
    def register_trackers(register):
        register("hindsight", Hindsight)

    @lbt.hookimpl
    def register_localizers(register):
        register("nudging", Nudging)

    @lbt.hookimpl
    def register_detectors(register):
        register("counting", Counting)
'''
ALL_MODES = "d=0,3,offline=false,true,delay=0,2"


def patchy(folder):
    """The detector misses a tenth of the boxes, so that rescue has work to do."""
    rng = np.random.default_rng(0)
    truth = walkers(frames=40)
    detections = as_detections(truth)
    detections[:, 2:4] += rng.normal(0, 1.5, (len(truth), 2))
    return sequence(folder, truth, detections[rng.random(len(truth)) > 0.1])


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("lbt_harness.report.figures.pictures", lambda results: [])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("controls")
    write(folder / "plugins.py", PLUGINS)
    patchy(folder / "walk")
    return folder


@pytest.fixture(scope="module")
def options(folder):
    return {"source": folder / "walk", "plugin": folder / "plugins.py", "tracker": "sort", "localizer": "nudging"}


@pytest.fixture(scope="module")
def study(folder, options):
    return lbt.study(**options, lbt=ALL_MODES, jobs=1, out=folder / "out")


@pytest.fixture(scope="module")
def hota(options):
    """Of a run by itself."""

    def of(schedule, localizer="nudging"):
        return lbt.run(**options | {"lbt": schedule, "localizer": localizer})["combined"]["HOTA"]

    return of


@pytest.mark.parametrize(
    ("asked", "controls"),
    [
        ({"lbt": "d=0"}, []),
        ({"lbt": "d=3,7"}, ["d=3 coast", "d=7 coast"]),
        ({"lbt": "d=0,3"}, ["d=3 coast", "d=0,rescue=true nudging"]),
        ({"lbt": "d=0,auto", "control": False}, []),
        ({"lbt": "d=0,3,rescue=false"}, ["d=3,rescue=false coast"]),
        ({"lbt": "d=0,3,rescue=true"}, ["d=3 coast", "d=0 None"]),
        ({"lbt": ["d=0,rescue=false,true", "d=3"]}, ["d=3 coast"]),
        ({"lbt": "d=0,3", "localizer": "coast"}, []),
        ({"lbt": "d=0,3", "localizer": ["coast:label=mine", "nudging"]}, ["d=0,rescue=true nudging"]),
        ({"lbt": "d=3,delay=2"}, ["d=3,delay=2 coast"]),
        (
            {"lbt": [0, {"d": 3, "offline": True}]},
            [
                "d=3,offline=true coast",
                "d=0,offline=true nudging",
                "d=0,offline=true coast",
                "d=0,rescue=true,offline=true nudging",
            ],
        ),
    ],
)
def test_each_control_is_added_once_unless_it_was_named(options, asked, controls):
    runs = Grid(Plan.parse(options | asked, "study")).runs
    added = [f"{run.settings.lbt.typed} {run.settings.localizer}" for run in runs if run.role == "control"]
    assert added == controls


@pytest.mark.parametrize("schedule", ["d=3,offline=true,delay=2", "offline=true,delay=0,2", "offline=0,1,delay=2"])
def test_a_value_that_no_run_can_take_is_refused(schedule):
    assert "takes no delay" in refused("study", sequence(), "--lbt", schedule, "--out", "out", code=2)


def test_each_figure_of_the_table_is_that_of_the_run_which_its_place_names(study, folder, hota):
    expected = []
    for mode, option, control in (
        ("online", "", "coast"),
        ("delay=2", ",delay=2", "coast"),
        ("offline", ",offline=true", "interpolation"),
    ):
        localized = [f"{hota(schedule + option):.1f}" for schedule in ("d=0", "d=0,rescue=true", "d=3")]
        every_frame, skipping = (f"{hota(schedule + option, 'coast'):.1f}" for schedule in ("d=0", "d=3"))
        expected.append([mode, "sort", "nudging", *localized])
        expected.append([mode, "sort", f"{control} (control)", every_frame, "\N{EN DASH}", skipping])
    header, rows = markdown_table(folder / "out", "HOTA, by d")
    assert header == ["mode", "tracker", "localizer", "d=0", "d=0+rescue", "d=3"]
    assert [[cell.strip("*") for cell in row] for row in rows] == expected
    assert len(set(expected[0][3:])) == 3
    assert study.cells_run == len(study["runs"] + study["controls"]) == 14


def test_the_best_is_marked_within_each_mode(study):
    for block in sheets(Results(study.record))[0].blocks:
        last_column = [entry.cells[-1] for entry in block.entries]
        assert max(last_column, key=lambda cell: float(cell.value)).is_best


def test_the_findings_part_rescue_from_skipping_and_give_each_run_its_own_control(study, hota):
    said = findings(Results(study.record))
    plain, rescued, skipping = hota("d=0"), hota("d=0,rescue=true"), hota("d=3")
    offline = hota("d=3,offline=true")
    assert (
        f"Online, at d=3, compared with d=0, HOTA differs by {signed(skipping - plain)} for sort. "
        f"From rescue alone, at d=0, HOTA differs by {signed(rescued - plain)} for sort. "
        f"From skipping frames alone, d=0+rescue to d=3, HOTA differs by {signed(skipping - rescued)} for sort."
    ) in said
    assert (
        f"Offline, compared with the same runs online, HOTA differs by {signed(offline - skipping)} for sort." in said
    )
    for start, option in (
        ("Online, compared with coasting", ""),
        ("With delay=2, compared with coasting", ",delay=2"),
        ("Offline, compared with interpolation", ",offline=true"),
    ):
        (sentence,) = (each for each in said if each.startswith(start))
        assert signed(hota("d=3" + option) - hota("d=3" + option, "coast")) in sentence


def test_a_baseline_is_set_against_the_runs_of_its_own_mode(study):
    said = findings(Results(replace(study.record, baseline=Baseline("localizer", "coast"))))
    own = [sentence.partition(", HOTA")[0] for sentence in said if "for nudging" in sentence]
    assert own == [
        "Online, compared with coast",
        "With delay=2, compared with coast",
        "Offline, compared with interpolation",
    ]


def test_a_named_coast_is_the_control_and_an_offline_tracker_is_marked_where_it_meets_online_ones(options):
    grid = {"tracker": ["sort", "hindsight"], "localizer": ["nudging", "coast"], "lbt": "d=1"}
    result = lbt.study(**options | grid, jobs=1, out="out")
    leader, control, *_ = findings(Results(result.record))
    assert result["controls"] == []
    assert "hindsight (offline)" in leader and "sort (offline)" not in leader
    assert control.startswith("Compared with coasting, HOTA differs by")


def test_beside_rates_d_0_with_rescue_is_the_block_after_d_0(options):
    result = lbt.study(**options, lbt="d=0,1", stride=[1, 2], jobs=1, out="out")
    assert [block.title for block in sheets(Results(result.record))[0].blocks] == ["d=0", "d=0+rescue", "d=1"]


def test_the_controls_cost_no_detection(options):
    grid = options | {"source": None, "dataset": "demo:frames=8,width=320,height=192", "detector": "counting"}
    result = lbt.study(**grid, lbt=ALL_MODES, jobs=1, out="out")
    assert len(result["controls"]) == 8
    assert sorted(map(int, Path("calls").read_text().split())) == list(range(8))


def test_its_study_file_has_the_same_cells(study, folder):
    again = lbt.study(folder / "out/reproduce.toml", out=folder / "out")
    assert again.cells_run == 0 and again.table == study.table
    assert {row["mode"] for row in study.table} == {"online", "offline", "delay=2"}


def test_a_study_file_keeps_rescue_at_d_0(options):
    result = lbt.study(**options, lbt="d=0,rescue=true", control=False, jobs=1, out="out")
    assert [row["localizer"] for row in result.table] == ["nudging with rescue"] * 2
    assert lbt.study("out/reproduce.toml", out="out").table == result.table


def test_export_and_inspect_tell_the_modes_apart(study, folder, caplog):
    lbt.export(folder / "out", out="all.zip")
    with zipfile.ZipFile("all.zip") as archive:
        places = [name.split("/")[0] for name in archive.namelist()]
    assert len(set(places)) == 6 and "localizer=nudging,d=3,mode=offline" in places
    assert "offline LBT" in caplog.text
    lbt.inspect(f"{folder}/out:d=3,mode=offline", f"{folder}/out:d=3,mode=delay=2", out="page.html")
    page = Path("page.html").read_text()
    assert "d=3, mode=offline" in page and "d=3, mode=delay=2" in page


def test_each_command_of_a_study_without_ground_truth_repeats_its_setting(options):
    result = lbt.study(**options, lbt="d=0,3,offline=false,true,delay=0,2,rescue=true", agreement=50, jobs=1, out="out")
    runs = result["runs"] + result["controls"]
    pasted = [cli_json(*shlex.split(each["command"])[1:]) for each in result["agreement"]["settings"]]

    def schedule(run):
        return str((run["config"]["lbt"], run["config"]["localizer"]))

    assert sorted(map(schedule, pasted)) == sorted(map(schedule, runs))
    assert result["agreement"]["densest"]["localizer"] is None
    assert [run["config"]["lbt"]["d"] for run in result["controls"]] == [3, 3, 3]
    assert {each["cost"] for each in result["agreement"]["settings"]} == {1, 0.25}  # A delay saves nothing.
    header, rows = markdown_table("out", "Agreement with the densest run, and cost")
    assert header[:3] == ["d", "localizer", "mode"]
    assert ["d=3", "interpolation", "offline"] in [row[:3] for row in rows]


def test_run_score_and_inspect_say_that_a_run_is_offline(folder):
    source = folder / "walk"
    shown = cli("run", source, "--lbt", "d=3,offline=true", "--localizer", "coast", "--out", "run")
    assert "LBT d=3,offline=true with interpolation" in shown.stdout
    assert "offline LBT looked at later frames" in cli("score", source, "run").stdout
    lbt.run(source, lbt="d=3,delay=2", localizer="coast", out="late")
    assert "each detection arrived 2 frames late" in cli("score", source, "late").stdout
    lbt.inspect("run", "late", out="page.html")
    assert "d=3,offline=true" in Path("page.html").read_text()


@pytest.mark.parametrize("schedule", ["d=0,rescue=true", "d=3,offline=true", "d=3,delay=2"])
def test_tuning_honours_them(options, schedule):
    options = options | {"lbt": schedule}
    result = lbt.tune(**options, trials=3, jobs=1, out="out")
    chosen = options | {"tracker": result["tracker"], "threshold": result["threshold"]}
    assert result["validation"]["tuned"] == lbt.run(**chosen, split="val-half")["combined"]
    assert result["validation"]["conditions"][0]["lbt"] == schedule
