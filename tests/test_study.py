import csv
import json
import random
import re
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import HARNESS, ROOT, as_detections, cli, cli_json, sequence, walkers, write
from lbt_harness.setup.registry import Registry
from lbt_harness.studies.plan import Plan, read_plan

PLUGINS = """
    import os, pathlib, time, lbt_harness as lbt

    class Slow(lbt.Tracker):
        class Options(lbt.Options):
            fate: str = ""
            pause: float = 0
        def update(self, detections, frame):
            time.sleep(self.options.pause)
            if self.context.sequence.name == "a" and self.options.fate:
                os._exit(9) if self.options.fate == "die" else 1 / 0
            return lbt.Tracks.of(range(len(detections)), detections.boxes)

    class Counting(lbt.Detector):
        needs = frozenset({"images"})
        def detect(self, frames):
            with open("calls", "a") as file:
                file.writelines(f"{frame.index}\\n" for frame in frames)
            return [lbt.Detections.of([(0, 0, 9, 9)]) for _ in frames]

    @lbt.hookimpl
    def register_trackers(register):
        register("slow", Slow)

    @lbt.hookimpl
    def register_detectors(register):
        register("counting", Counting)
"""


@pytest.fixture(autouse=True)
def noisy(own_folder):
    rng = np.random.default_rng(0)
    for name in "ab":
        detections = as_detections(walkers(), rng.uniform(0.3, 1, 90))
        detections[:, 2:4] += rng.normal(0, 3, (90, 2))
        sequence(f"data/{name}", detections=detections)
    write("mine.py", PLUGINS)


def scores(result):
    return [(run["sequences"], run["combined"]) for run in result["runs"]]


def test_a_cell_equals_a_run_whatever_the_jobs_and_only_new_cells_run():
    grid = {"tracker": ["sort", "lapse:birth=0.5"], "fps": "10,2", "lbt": "d=0,2", "localizer": "coast"}
    one, two = (lbt.study("data", out=f"out{jobs}", jobs=jobs, **grid) for jobs in (1, 2))
    singles = [
        lbt.run("data", tracker=t, lbt=d, localizer="coast", fps=fps)
        for t in grid["tracker"]
        for d in (0, 2)
        for fps in (10, 2)
    ]
    assert scores(one) == scores(two) == scores({"runs": singles})
    assert (one["runs"][0]["timing"]["contended"], two["runs"][0]["timing"]["contended"]) == (False, True)
    assert (one.cells_run, lbt.study("data", out="out1", **grid).cells_run) == (16, 0)
    again = lbt.study("out1/reproduce.toml", out="out1", fps=[10, 5, 2])
    assert again.cells_run == 8 and len(again.table) == 36


def test_editing_a_plugin_or_the_data_reruns_just_its_cells():
    def cells_run():
        return lbt.study("data", tracker=["slow", "sort"], plugin="mine.py", out="out").cells_run

    assert cells_run() == 4
    write("mine.py", PLUGINS + "    # edited\n")
    assert cells_run() == 2
    sequence("data/b")
    assert cells_run() == 2


def test_cells_that_raise_or_die_are_reported_and_the_rest_finish():
    trackers = [f"--tracker={spec}" for spec in ("slow:fate=die", "slow:fate=raise", "sort")]
    done = cli("study", "data", "--plugin", "mine.py", *trackers, "--jobs", 1, "--out", "out", "--json", code=1)
    result = json.loads(done.stdout)
    assert [(list(run["sequences"]), bool(run["combined"])) for run in result["runs"]] == [
        (["b"], False),
        (["b"], False),
        (["a", "b"], True),
    ]
    assert "exit code 9" in done.stderr and "ZeroDivisionError" in done.stderr
    assert any("Traceback" in Path(failure["log"]).read_text() for failure in result["failures"])


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (["--tracker", "sort", "--tracker", "sort:max_ag=2"], 2, "max_age"),
        (["--lbt", "d=0,3"], 2, "needs images"),
        (["--detector", "truth", "--detector", "public:file=yolo"], 1, "has no yolo"),
        (
            ["--fps", ",".join(map(str, range(1, 400))), "--lbt", "d=" + ",".join(map(str, range(400)))],
            1,
            "past the limit",
        ),
    ],
    ids=["option", "images", "detections", "size"],
)
def test_the_whole_grid_is_checked_before_it_starts(words, code, cause):
    assert cause in cli("study", "data", *words, "--out", "out", code=code).stderr
    assert not Path("out").exists()


def wait_for_cells(count, study):
    while len(list(Path("out/cells").glob("[!.]*.safetensors"))) < count and study.poll() is None:
        time.sleep(0.01)


SLOW = [
    "study",
    "data",
    "--plugin",
    "mine.py",
    "--tracker",
    "slow:pause=0.01",
    "--stride",
    "1,2,3,4",
    "--phases",
    "all",
]


def test_a_killed_study_resumes_to_the_same_results():
    for cells in (1, 6, 12, 20):
        with subprocess.Popen([*HARNESS, *SLOW, "--out", "out"], stdout=subprocess.DEVNULL) as study:
            wait_for_cells(cells, study)
            time.sleep(random.Random(cells).uniform(0, 0.1))
            study.kill()
    assert scores(cli_json(*SLOW, "--out", "out")) == scores(cli_json(*SLOW, "--out", "unbroken"))


def test_dask_gives_the_same_results_though_a_worker_is_killed():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs={"dashboard": False}
    ) as cluster:
        options = (
            "--host 127.0.0.1 --nthreads 1 --no-nanny --no-dashboard --dashboard-address 127.0.0.1:0 --death-timeout 30"
        )
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, *options.split()]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=60)
            with subprocess.Popen([*HARNESS, *SLOW, "--out", "out", "--scheduler", cluster.scheduler_address]) as study:
                wait_for_cells(4, study)
                workers[0].kill()
                assert study.wait(180) == 0
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert scores(json.loads(Path("out/results.json").read_text())) == scores(cli_json(*SLOW, "--out", "local"))


def test_a_detector_sees_each_frame_once_and_coasting_comes_beside_lbt():
    result = lbt.study(
        dataset="demo:frames=12",
        plugin="mine.py",
        detector="counting",
        tracker=["sort", "kiou"],
        stride=[1, 2],
        lbt=[0, 2],
        jobs=2,
        out="out",
    )
    assert sorted(map(int, Path("calls").read_text().split())) == list(range(12))
    controls = [(run["config"]["localizer"]["name"], run["config"]["lbt"]["d"]) for run in result["controls"]]
    assert len(result["runs"]) == 8 and sorted(controls) == [("coast", 2)] * 4 + [("siamese", 0)] * 4
    assert {path.stem.split("-")[0] for path in Path("out/figures").glob("*.pdf")} == {"rate", "period", "late"}


def test_phases_and_the_full_rate_reference():
    result = lbt.study("data", tracker="sort", fps=2, phases="all", reference=True, out="out")
    lbt.run("data", tracker="sort", out="full")
    assert [run["config"]["phase"] for run in result["runs"]] == list(range(5))
    assert [run["combined"] for run in result["controls"]] == [
        lbt.score("data", "full", fps=2, phase=phase)["combined"] for phase in range(5)
    ]
    spread = np.std([run["combined"]["HOTA"] for run in result["runs"]], ddof=1)
    assert f" ± {spread:.1f} |" in Path("out/tables.md").read_text()


def test_expected_misses_are_the_mean_wait_for_the_next_detection():
    truth = walkers(80, 2)
    sequence("late/walk", truth[(truth[:, 1] == 1) | (truth[:, 0] > 20)])
    share = lbt.study("late", out="out")["runs"][0]["late_share"]["3"]
    assert share == pytest.approx(100 * np.mean([0, 1, 2, 3]) / 140)


def test_pr_metrics_by_hand_and_the_exports():
    truth = walkers(10, 2)
    false = as_detections(walkers(10, 3)[2::3], 0.3)
    sequence("pr/walk", truth, np.vstack([as_detections(truth, np.tile((0.9, 0.6), 10)), false]))
    result = lbt.study("pr", tracker="kiou:min_score=0", threshold=[0, 0.5, 0.8, 1], out="out")
    # Precision and recall: (2/3, 1), (1, 1), (1, 1/2), (1, 0). MOTA: 50, 100, 50, 0.
    assert {row["sense"]: row["PR-MOTA"] for row in result["pr"]} == pytest.approx(
        {"integral": (75 / 3 + 75 / 2 + 25 / 2) / 2, "mean": 200 / 3}
    )
    cli("export", "out", "--format", "detrac", "--out", "detrac.zip")
    with zipfile.ZipFile("detrac.zip") as archive:
        assert {name.split("/")[0] for name in archive.namelist()} == {"0.0", "0.5", "0.8", "1.0"}
        assert np.array_equal(np.loadtxt(archive.open("0.5/walk_LX.txt"), delimiter=","), truth[:, 2].reshape(10, 2))
    expected = lbt.run("data", out="run")["combined"]
    lbt.export("run", out="mot.zip")
    zipfile.ZipFile("mot.zip").extractall("unpacked")
    assert lbt.score("data", "unpacked")["combined"] == pytest.approx(expected)


def test_hostile_names_stay_text_and_inside_the_folder():
    names = ["<script>alert(1)</script>", "=1+1", "../x", "$\\x{$_"]
    Path("data/a").rename("data/=SUM(A1)<b>")
    before = set(Path().rglob("*"))
    lbt.study("data", tracker=[{"name": "sort", "label": name} for name in names], stride=[1, 2], out="deep/out")
    lbt.export("deep/out", out="deep/out/all.zip")
    assert all(path.is_relative_to("deep/out") for path in set(Path().rglob("*")) - before - {Path("deep")})
    assert not any(".." in Path(name).parts for name in zipfile.ZipFile("deep/out/all.zip").namelist())
    page, latex = (Path("deep/out", name).read_text() for name in ("report.html", "tables.tex"))
    assert "<script>alert" not in page and "<b>" not in page and "&lt;script&gt;alert" in page
    assert r"\$\textbackslash{}x\{\$\_" in latex
    cells = {cell for row in csv.reader(Path("deep/out/results.csv").read_text().splitlines()) for cell in row}
    assert {"'=1+1", "'=SUM(A1)<b>"} <= cells and not any(re.match("[=@+]", cell) for cell in cells)


@pytest.mark.parametrize("file", sorted((ROOT / "studies").glob("*.toml")), ids=lambda path: path.stem)
def test_the_papers_study_files_name_real_plugins_and_options(file):
    write("retinanet.safetensors", ""), write("crops.safetensors", "")
    plan, registry = Plan.parse(read_plan(file), file.name), Registry()
    assert [
        registry.choose(kind, spec) for kind in ("tracker", "detector", "localizer") for spec in getattr(plan, kind)
    ]


def test_a_cause_that_fails_several_cells_of_a_sequence_is_given_once():
    source = sequence()
    write("results/walk.txt", "no results\n")
    errors = cli(
        "study", source, "--tracker", "stored:folder=results", "--stride", "1,2", "--out", "out", code=1
    ).stderr
    assert errors.count("Failed:") == 1 and "2 cells failed" in errors
