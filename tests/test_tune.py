"""`tune` and `study --tune`: what is searched, what is held out, and that the figures are those of `run`."""

import csv
import json
import shlex
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest
from pydantic import Field

import lbt_harness as lbt
from helpers import as_detections, cli, refused, sequence, walkers, write
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.settings import Recipe, Settings
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.plan import Plan, read_plan
from lbt_harness.studies.tuning.holdout import divided
from lbt_harness.studies.tuning.space import space_of

SEARCH = {"tracker": "sort", "trials": 15}


def noisy(folder, seed, frames=40):
    """Objects that are often missed, among false boxes that score low. SORT's defaults do badly on both."""
    random = np.random.default_rng(seed)
    truth = walkers(frames, 4)
    found = truth[random.random(len(truth)) > 0.25]
    found[:, 2:4] += random.normal(0, 1.5, (len(found), 2))
    false = walkers(frames, 2)
    false[:, 2] += 500
    true_rows = as_detections(found, random.uniform(0.6, 1, len(found)))
    return sequence(folder, truth, np.vstack([true_rows, as_detections(false, random.uniform(0.1, 0.4, len(false)))]))


def videos(folder="data", names=("a", "b", "c")):
    for seed, name in enumerate(names):
        noisy(f"{folder}/{name}", seed)
    return Path(folder)


def trials(out):
    return list(csv.DictReader(Path(out, "trials.csv").read_text().splitlines()))


def space(tracker, *search, fix=(), **options):
    found = space_of(Recipe(Registry(), Settings(tracker=tracker, **options)), search, fix)
    return {each.name: each for each in found.dimensions}, found.is_threshold_open


def sides(*sources, hold_out=(), **options):
    grids = [Grid(Plan.parse({"source": source, **options}, "study"), place) for place, source in enumerate(sources)]
    division = divided(grids, hold_out)
    return [
        {name: grid.runs[0].settings.span(each) for grid in side for name, each in grid.sequences.items()}
        for side in (division.training, division.held_out)
    ]


def test_the_printed_setting_gives_the_held_out_figures_in_a_run():
    source = videos()
    printed = cli("tune", source, "--tracker", "sort", "--trials", 15, "--jobs", 1, "--out", "out").stdout
    result = json.loads(Path("out/tune.json").read_text())
    setting = shlex.split(printed.splitlines()[-1])
    assert setting == ["--tracker", result["tracker"], "--threshold", str(result["threshold"])]

    validation = result["validation"]
    assert validation["default"] == lbt.run(source, tracker="sort", sequence="c")["combined"]
    assert (
        validation["tuned"] == json.loads(cli("run", source, *setting, "--sequence", "c", "--json").stdout)["combined"]
    )
    assert validation["tuned"]["HOTA"] > validation["default"]["HOTA"] + 15
    chosen_on = lbt.run(source, tracker=result["tracker"], threshold=result["threshold"], sequence=["a", "b"])
    assert result["training"]["tuned"] == pytest.approx(chosen_on["combined"]["HOTA"], abs=1e-9)
    assert float(trials("out")[0]["HOTA"]) == pytest.approx(result["training"]["default"], abs=1e-9)

    assert "holds a tuning of sort" in refused("tune", source, "--tracker", "kiou", "--out", "out", code=2)


def test_a_seed_gives_one_search_with_any_workers_after_any_loss_and_whatever_is_held_out():
    from distributed import LocalCluster

    source = videos()
    whole = lbt.tune(source, **SEARCH, jobs=2, out="whole")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, protocol="tcp://", **options) as cluster:
        lbt.tune(source, tracker="sort", trials=7, scheduler=cluster.scheduler_address, out="parts")
    assert trials("parts") == trials("whole")[:7]

    lost, damaged, *_ = (path for path in sorted(Path("parts/trials").iterdir()) if "[" not in path.read_text())
    lost.unlink()
    damaged.write_text(damaged.read_text()[:10])
    noisy("data/c", seed=9)
    resumed = lbt.tune(source, **SEARCH, jobs=1, out="parts")
    assert resumed.trials_run == 15 - 7 + 2
    assert trials("parts") == trials("whole")
    assert resumed["validation"]["tuned"] != whole["validation"]["tuned"]

    noisy("data/a", seed=9)
    assert lbt.tune(source, tracker="sort", trials=2, jobs=1, out="parts").trials_run == 2


def test_several_sources_and_rates_weigh_alike_and_share_their_videos():
    videos("sets/one", ("MOT17-02-DPM", "MOT17-09-DPM"))
    videos("sets/two", ("MOT17-09-SDP", "street"))
    file = """
        tracker = "bytetrack"
        trials = 9
        sampler = "cmaes"
        batch = 4
        metric = "IDF1"
        phases = 2
        hold-out = ["*-09-DPM"]
        [[sources]]
        source = "one"
        fps = [10, 2]
        [[sources]]
        source = "two"
        detector = "truth"
        stride = 4
    """
    result = lbt.tune("sets", file=write("fit.toml", file), jobs=1, out="out")

    def idf1(source, name, phases, **options):
        setting = {"tracker": result["tracker"], "threshold": result["threshold"], "sequence": name}
        return np.mean([lbt.run(source, **setting, phase=phase, **options)["combined"]["IDF1"] for phase in phases])

    def conditions(first, second):
        return [
            idf1("sets/one", first, [0]),
            idf1("sets/one", first, [0, 2], fps=2),
            idf1("sets/two", second, [0, 2], stride=4, detector="truth"),
        ]

    held_out = conditions("MOT17-09-DPM", "MOT17-09-SDP")
    assert [each["tuned"]["IDF1"] for each in result["validation"]["conditions"]] == pytest.approx(held_out)
    assert result["validation"]["tuned"]["IDF1"] == pytest.approx(np.mean(held_out))
    assert result["training"]["tuned"] == pytest.approx(np.mean(conditions("MOT17-02-DPM", "street")))
    assert result["training"]["tuned"] > result["training"]["default"]


def test_a_third_partys_tracker_gets_its_cues_computed_once_and_may_fail(tmp_path):
    calls = tmp_path / "calls"

    class Counting(lbt.Embedder):
        def embed(self, detections, frame):
            with calls.open("a") as file:
                print(frame.index, file=file)
            return {"embedding": np.ones((len(detections), 2))}

    class ByRow(lbt.Tracker):
        uses = frozenset({"embedding"})
        fitted_on = ("w*",)

        class Options(lbt.Options):
            shift: float = Field(9, ge=-10, le=30)

        def update(self, detections, frame):
            if self.options.shift > 20:
                raise ValueError("too far")
            detections.boxes[:, ::2] += self.options.shift * detections.cues["embedding"][:, :1]
            return lbt.Tracks.of(detections.boxes[:, 1] // 100, detections.boxes)

    result = lbt.tune(sequence(), tracker=ByRow, embedder=Counting, trials=24, jobs=1, cache=False, out="out")
    assert abs(result["options"]["shift"]) < 2 and result["threshold"] is None
    assert result["validation"]["fitted"] == [{"name": "ByRow", "sequences": ["walk"]}]
    failed = [trial for trial in trials("out") if trial["error"]]
    assert failed and all(float(trial["shift"]) > 20 and "too far" in trial["error"] for trial in failed)
    assert result["search"]["failed"] == len(failed)
    assert calls.read_text().split().count("0") == 2  # For the default's ordinary run, and for all the trials.


def test_tuning_under_lbt():
    source = noisy("data/a", 0)
    options = {"lbt": "d=1", "localizer": "coast"}
    result = lbt.tune(source, tracker="sort", trials=6, metric="MOTA", jobs=1, out="out", **options)
    setting = {"tracker": result["tracker"], "threshold": result["threshold"], **options}
    assert result["validation"]["tuned"] == lbt.run(source, split="val-half", **setting)["combined"]
    assert result["training"]["tuned"] == pytest.approx(
        lbt.run(source, split="train-half", **setting)["combined"]["MOTA"]
    )


def test_a_study_tunes_each_tracker_at_each_rate_and_reports_the_held_out_videos():
    source = videos()
    grid = {"tracker": ["sort", "kiou"], "fps": [10, 5], "tune": 6, "seed": 3, "hold_out": "a", "jobs": 1}
    result = lbt.study(source, **grid, reference=True, out="out")
    assert {(row["tracker"], row["fps"], row["threshold"]) for row in result.table} == {
        (tracker, fps, None) for tracker in ("sort", "kiou") for fps in (10, 5)
    }
    for run in result["runs"]:
        tuned = run["config"]["tuned"]
        assert (tuned["trials"], tuned["sequences"], list(run["sequences"])) == (6, ["b", "c"], ["a"])
        setting = {"tracker": tuned["tracker"], "threshold": tuned["threshold"], "fps": run["config"]["fps"]}
        assert run["combined"] == lbt.run(source, sequence="a", **setting)["combined"]

    assert "tuned for HOTA with 6 trials on b and c" in Path("out/tables.tex").read_text()

    settings = {(run["config"]["fps"], run["config"]["tuned"]["tracker"]) for run in result["runs"]}
    assert [(10, run["config"]["tuned"]["tracker"]) in settings for run in result["controls"]] == [True, True]

    alone = lbt.tune(source, tracker="kiou", fps=5, trials=6, seed=3, hold_out="a", out="out", overwrite=True)
    assert alone.trials_run == 0
    assert alone["tracker"] == result["runs"][-1]["config"]["tuned"]["tracker"]
    assert Plan.parse(read_plan(Path("out/reproduce.toml")), "study").tune == 6
    assert "add --tune" in refused("study", source, "--hold-out", "a", "--out", "other", code=2)


def test_a_joint_trackers_runs_share_a_row_whatever_each_was_tuned_to():
    class Joint(lbt.JointTracker):
        """It is right only where `shift` is the stride."""

        needs = frozenset()

        class Options(lbt.Options):
            shift: Annotated[int, lbt.Search(0, 2)] = 0

        def observe(self, frame, given):
            left = 22.5 + 2 * frame.index + 20 * (self.options.shift - round(10 / self.context.fps))
            return lbt.Observation.of(frame, lbt.Detections.of([(left, 10.25, left + 30, 70.25)]))

        def update(self, detections, frame):
            return lbt.Tracks.of(np.ones(len(detections)), detections.boxes)

    options = {"stride": [1, 2], "tune": 6, "fix": "threshold", "as_is": True, "jobs": 1}
    result = lbt.study(sequence(), tracker=Joint, **options, out="out")
    assert len({run["config"]["tuned"]["tracker"] for run in result["runs"]}) == 2
    assert {(row["tracker"], row["detector"]) for row in result.table} == {("Joint", "Joint")}


def test_a_tuned_table_names_both_sides():
    lbt.study(videos(), tracker="sort", tune=1, hold_out="[ab]", jobs=1, out="out")
    assert "on c, which these figures leave out. They are of a and b." in Path("out/tables.md").read_text()


def test_a_threshold_that_heads_a_column_is_not_searched():
    options = ("--tracker", "sort", "--tune", 3, "--threshold", "0.3,0.5", "--search", "threshold=0.1:0.9")
    assert "an axis of this study" in refused("study", videos(), *options, "--out", "out", code=2)


def test_a_mistake_in_a_file_is_named_by_its_line():
    write("fit.toml", 'tracker = "sort"\ntrails = 3\n')
    assert "line 2: tune has no option 'trails'; did you mean 'trials'?" in refused("tune", "fit.toml", "--out", "out")


def test_tuning_needs_ground_truth():
    source = videos()
    for labels in source.glob("*/gt/gt.txt"):
        labels.unlink()
    for command in (["tune"], ["study", "--tune", 5, "--fps", "10,5"]):
        assert "needs ground truth" in refused(*command, source, "--out", "out", code=2)


def test_copies_of_a_video_stay_together():
    names = [f"MOT17-{video}-{detector}" for video in ("02", "04", "05", "09") for detector in ("DPM", "SDP")]
    source = videos(names=names)
    assert list(sides(source)[1]) == ["MOT17-05-DPM", "MOT17-05-SDP"]
    assert list(sides(source, hold_out=["MOT17-02-SDP"])[1]) == ["MOT17-02-DPM", "MOT17-02-SDP"]
    with pytest.raises(lbt.UsageError, match="leaves no video"):
        sides(source, hold_out=["MOT17-*"])

    halves = [dict.fromkeys(names[:2], range(21)), dict.fromkeys(names[:2], range(21, 40))]
    assert sides(source, sequence="MOT17-02-*") == halves
    for split in ("train-half", "val-half"):
        assert sides(source, split=split) == [dict.fromkeys(names, range(21)), dict.fromkeys(names, range(21, 40))]


def test_part_of_one_video_is_halved():
    assert sides(sequence(), frames="11:30") == [{"walk": range(10, 20)}, {"walk": range(20, 30)}]
    assert sides(sequence(truth=walkers(10), length=60)) == [{"walk": range(5)}, {"walk": range(5, 60)}]


def test_the_space_comes_from_the_options_class_and_the_command_line():
    class Marked(lbt.Tracker):
        class Options(lbt.Options):
            age: Annotated[int, lbt.Search(1, 100, log=True)] = 0
            mode: Annotated[Literal["a", "b"], lbt.Search()] = "b"
            threshold: Annotated[float, lbt.Search(0, 1)] = 0.5
            bounded: float = Field(0.5, ge=0, le=1)

    class Unmarked(lbt.Tracker):
        class Options(lbt.Options):
            count: int = Field(3, gt=0, lt=9)
            unbounded: float = Field(1, ge=0)

    def ranges(*arguments, **options):
        dimensions, is_threshold_open = space(*arguments, **options)
        return list(map(str, dimensions.values())), is_threshold_open

    assert ranges(Marked) == (["age=1:100:log", "mode=a,b", "tracker.threshold=0:1"], True)
    assert ranges({"name": Marked, "mode": "a"}, fix=["age", "threshold"]) == (["tracker.threshold=0:1"], False)
    assert ranges(Unmarked, "unbounded=0.1:10:log", threshold=0.5) == (["count=1:8", "unbounded=0.1:10:log"], False)

    assert "max_age=1:100:log" in cli("plugins", "sort").stdout

    dimensions, _ = space(Marked, "age=4,8", "threshold=0.2:0.6")
    assert (dimensions["age"].start, dimensions["threshold"].start) == (4, 0.2)
    age = space(Marked)[0]["age"]
    assert age.start == 0  # The default is trial 0, though it lies outside the range.
    assert [age.range.value(position) for position in (0, 0.5, 1)] == [1, 7, 100]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--search max_aeg=1:5", "did you mean 'max_age'"),
        ("--search min_iou=0:2", "greater than 0"),
        ("--search max_age=9:3", "the lower one first"),
        ("--search max_age=0:9:log", "above 0"),
        ("--search max_age=1:inf", "finite"),
        ("--search max_age", "write NAME=LOW:HIGH"),
        ("--search max_age=1,x", "valid integer"),
        ("--search max_age=1:5 --fix max_age", "named twice"),
        ("--hold-out d", "no sequence is called 'd'"),
        ("--hold-out a --split val-half", "--split holds out"),
        ("--trials 0", "trials=0"),
    ],
)
def test_a_wrong_call_is_refused_in_one_line(words, message):
    assert message in refused("tune", videos(), "--tracker", "sort", *words.split(), "--out", "out", code=2)
    assert not Path("out").exists()
